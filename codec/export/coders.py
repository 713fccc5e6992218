"""The kernels of both rates, as helpers. The parameters choose between them."""

import inspect

from zerodelay.audio.fixed import kernels as fixed
from zerodelay.audio.records import Record
from zerodelay.audio.variable import kernels as variable
from zerodelay.bitstream.packing import Bytes
from zerodelay.export.interface import bytes_of
from zerodelay.jit import helper, inline

(_fixed_size, _prepare_fixed, _serialize_fixed), (_variable_size, _prepare_variable, _serialize_variable) = (
    [helper(inspect.unwrap(kernel)) for kernel in (rate.state_size, rate.prepare, rate.serialize)]
    for rate in (fixed, variable)
)


@inline
def state_size(parameters: Record) -> int:
    given = bytes_of(parameters)
    return int(_fixed_size(given) if parameters.levels else _variable_size(given))


@inline
def serialize(parameters: Record, state: Bytes, data: Bytes, writing: bool) -> int:
    if parameters.levels:
        return int(_serialize_fixed(state, data, writing))
    return int(_serialize_variable(state, data, writing))


@inline
def start(parameters: Record, state: Bytes, position: int, data: Bytes) -> bool:
    """From a restart point's data, or from none. Returns whether they had the right length."""
    if parameters.levels:
        _prepare_fixed(bytes_of(parameters), state, position)
    else:
        _prepare_variable(bytes_of(parameters), state, position)
    return serialize(parameters, state, data, False) == len(data)
