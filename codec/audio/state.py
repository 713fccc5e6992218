"""A coder's state is plain bytes, so that it can be copied whole, or live in memory that C provides.

In order: a record that all channels share, a record for each channel, each channel's memory, and whatever
else the rate needs. Each part fills whole cache lines.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from zerodelay.audio import predictor
from zerodelay.audio.parameters import PARAMETERS
from zerodelay.audio.records import Memory, Record, Records
from zerodelay.bitstream.packing import Bytes
from zerodelay.intrinsics import rows, size_of, view
from zerodelay.jit import inline

SHARED_FIELDS: dict[str, Any] = {
    "parameters": PARAMETERS,
    "channels": "i8",  # with any spare ones
    "memory_length": "i8",  # of each
    "position": "i8",  # of the next frame
}
"""What the shared record of each rate ends with."""


@inline
def size(parameters: Record, shared: Any, channel: Any, count: int) -> int:
    """In bytes, for `count` channels, given the records' dtypes."""
    return size_of(shared) + count * (size_of(channel) + 4 * predictor.memory_length(parameters))


@inline
def clear(state: Bytes, shared: Any, parameters: Record, count: int, position: int) -> None:
    state[:] = 0
    common: Record = view(state, shared)[0]
    common.parameters, common.channels, common.position = parameters, count, position
    common.memory_length = predictor.memory_length(parameters)


@inline
def parts(state: Bytes, shared: Any, channel: Any) -> tuple[Records, Memory, NDArray[np.float64]]:
    """All but the shared record, which Numba would return as a copy."""
    common: Record = view(state, shared)[0]
    memory = size_of(shared) + common.channels * size_of(channel)
    rest = memory + common.channels * 4 * common.memory_length
    channels = view(state[size_of(shared) : memory], channel)
    floats = view(state[memory:rest], np.float32)
    return channels, rows(floats, common.channels, common.memory_length), view(state[rest:], np.float64)
