"""What the coders of both rates share: holding the state that kernels work on, and restart points."""

from collections.abc import Callable
from typing import Any, Protocol, Self

import numpy as np

from zerodelay.audio import predictor
from zerodelay.audio.parameters import Shape, model_of, parameters_of
from zerodelay.audio.plan import Plan
from zerodelay.audio.records import CACHE_LINE
from zerodelay.audio.state_io import MAX_CODE_BYTES
from zerodelay.bitstream.config import Config
from zerodelay.bitstream.packing import Bytes
from zerodelay.errors import StreamError

RESTART_CHUNK_BITS = 500
OTHER_NUMBERS = 64  # at most, in a channel's state beside its predictor's


class Kernels(Protocol):
    """Each rate's module of them."""

    def state_size(self, parameters: Bytes) -> int: ...
    def prepare(self, parameters: Bytes, state: Bytes, position: int) -> None: ...
    def serialize(self, state: Bytes, data: Bytes, writing: bool) -> int: ...
    @property
    def encoder(self) -> Callable[[Plan], Callable[..., Any]]: ...
    @property
    def decoder(self) -> Callable[[Plan], Callable[..., Any]]: ...


def _aligned(size: int) -> Bytes:
    space = np.empty(size + CACHE_LINE, np.uint8)
    start = -space.__array_interface__["data"][0] % CACHE_LINE
    return space[start : start + size]


def most_state_bytes(config: Config) -> int:
    """At a restart point."""
    return config.channels * (predictor.state_numbers(model_of(config)) + OTHER_NUMBERS) * MAX_CODE_BYTES


class Coder:
    """An encoder if it has a `shape`."""

    _kernels: Kernels

    def __init__(self, config: Config, position: int, state: bytes = b"", shape: Shape | None = None) -> None:
        self._config, self._encoding, parameters = config, shape is not None, parameters_of(config, shape)
        self._adopt(_aligned(self._kernels.state_size(parameters)))
        self._kernels.prepare(parameters, self._state, position)
        if self._kernels.serialize(self._state, np.frombuffer(state, np.uint8).copy(), False) != len(state):
            raise StreamError("a restart point's state has the wrong length")

    @property
    def plan(self) -> Plan:
        """That of its kernel."""
        raise NotImplementedError

    def _adopt(self, state: Bytes) -> None:
        self._state = state
        self._kernel = (self._kernels.encoder if self._encoding else self._kernels.decoder)(self.plan)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_kernel"}

    def __setstate__(self, fields: dict[str, Any]) -> None:
        vars(self).update(fields)
        self._adopt(_aligned(len(self._state)))
        self._state[:] = fields["_state"]

    def __deepcopy__(self, _: object) -> Self:
        copy = object.__new__(type(self))
        copy.__setstate__(self.__getstate__())
        return copy

    def restart(self) -> bytes:
        data = np.zeros(most_state_bytes(self._config), np.uint8)
        return data[: self._kernels.serialize(self._state, data, True)].tobytes()

    def _restart_interval(self, other_numbers: int, bits: float) -> int:
        """The frames that pay for a restart point, at so many bits a sample."""
        model = model_of(self._config)
        numbers = predictor.state_numbers(model) + other_numbers
        affordable = int((numbers * (model.state_precision + 2.5) + RESTART_CHUNK_BITS) / bits)
        return max(affordable, min(2 * self._config.samplerate, 1 << 17))  # Closer ones cost time too.
