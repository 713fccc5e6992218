"""What the coders of both rates share: holding the records that kernels work on, and restart points."""

from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from zerodelay.audio import predictor, shaper
from zerodelay.audio.records import Memory, Records
from zerodelay.audio.state_io import MAX_CODE_BYTES, StateIO
from zerodelay.bitstream.audio_model import AudioModel
from zerodelay.bitstream.config import Config
from zerodelay.errors import StreamError

RESTART_CHUNK_BITS = 500
OTHER_NUMBERS = 64  # at most, in a channel's state beside its predictor's


class State(NamedTuple):
    channels: Records
    memory: Memory
    shared: Records  # one record


def _aligned(array: NDArray[Any]) -> NDArray[Any]:
    """A copy that starts on a cache line. NumPy would copy records field by field, which is slow."""
    space = np.empty(array.nbytes + 64, np.uint8)
    start = -space.__array_interface__["data"][0] % 64
    space[start : start + array.nbytes] = array.reshape(-1).view(np.uint8)
    return np.ndarray(array.shape, array.dtype, space, start)


@lru_cache(maxsize=8)
def _blank(
    prepare: Callable[[Config, AudioModel], State], config: Config, spare: int
) -> tuple[AudioModel, State]:
    """What every coder of a configuration starts from. Restart points make many of them."""
    model = AudioModel.of(config)
    channel, memory, shared = prepare(config, model)
    channels = channel.repeat(config.channels + spare)
    channels["predictor"]["coupled"][1:] = model.coupled
    return model, State(channels, memory.repeat(len(channels), axis=0), shared)


class Coder:
    _spare = 0  # channels, after those of the configuration

    def __init__(self, config: Config, position: int = 0, state: bytes = b"") -> None:
        self._config, self._position = config, position
        self._adopt(_blank(self._prepare, config, self._spare)[1])
        if self._transfer(np.frombuffer(state, np.uint8).copy(), writing=False) != len(state):
            raise StreamError("a restart point's state has the wrong length")

    @staticmethod
    def _prepare(config: Config, model: AudioModel) -> State:
        """With one channel."""
        raise NotImplementedError

    def _serialize(self, io: StateIO) -> None:
        """With no data, do what a blank state needs."""
        raise NotImplementedError

    def _choose_kernel(self) -> Callable[..., Any]:
        raise NotImplementedError

    def _adopt(self, state: Iterable[NDArray[Any]]) -> None:
        self._channels, self._memory, self._shared = map(_aligned, state)
        self._model = _blank(self._prepare, self._config, self._spare)[0]
        self._kernel = self._choose_kernel()

    def __getstate__(self) -> tuple[dict[str, Any], list[NDArray[np.uint8]]]:
        """Records go as their bytes, and a kernel is chosen anew."""
        state = dict(vars(self))
        del state["_model"], state["_kernel"]
        return state, [state.pop(name).view(np.uint8) for name in ("_channels", "_memory", "_shared")]

    def __setstate__(self, state: tuple[dict[str, Any], list[NDArray[np.uint8]]]) -> None:
        vars(self).update(state[0])
        blank = _blank(self._prepare, self._config, self._spare)[1]
        self._adopt(data.view(like.dtype) for data, like in zip(state[1], blank, strict=True))

    def __deepcopy__(self, _: object) -> Self:
        copy = object.__new__(type(self))
        copy.__setstate__(self.__getstate__())
        return copy

    def _transfer(self, data: NDArray[np.uint8], writing: bool) -> int:
        """Returns the bytes that the state takes."""
        self._serialize(io := StateIO(data, np.zeros(1, np.int64), writing))
        return -(-int(io.position[0]) // 8)

    def restart(self) -> bytes:
        numbers = self._config.channels * (predictor.state_numbers(self._model) + OTHER_NUMBERS)
        data = np.zeros(numbers * MAX_CODE_BYTES, np.uint8)
        return data[: self._transfer(data, writing=True)].tobytes()

    def shape_noise(self, shape: shaper.Shape, amount: float) -> None:
        for channel in self._channels:
            shaper.prepare(channel["shaper"], shape, amount)

    def _restart_interval(self, other_numbers: int, bits: float) -> int:
        """The frames that pay for a restart point, at so many bits a sample."""
        numbers = predictor.state_numbers(self._model) + other_numbers
        affordable = int((numbers * (self._model.state_precision + 2.5) + RESTART_CHUNK_BITS) / bits)
        return max(affordable, min(2 * self._config.samplerate, 1 << 17))  # Closer ones cost time too.
