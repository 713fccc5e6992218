"""What the coders of both rates share: holding the records that kernels work on, and restart points."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from zerodelay.audio import predictor, shaper
from zerodelay.audio.records import Records
from zerodelay.audio.state_io import MAX_CODE_BYTES, StateIO
from zerodelay.bitstream.audio_model import AudioModel
from zerodelay.bitstream.config import Config
from zerodelay.errors import StreamError

RESTART_CHUNK_BITS = 500
OTHER_NUMBERS = 64  # at most, in a channel's state beside its predictor's


class State(NamedTuple):
    channels: Records
    shared: Records  # one record


def _aligned(records: Records) -> Records:
    """A copy that starts on a cache line. NumPy would copy it field by field, which is slow."""
    space = np.empty(records.nbytes + 64, np.uint8)
    start = -space.__array_interface__["data"][0] % 64
    space[start : start + records.nbytes] = records.view(np.uint8)
    return np.ndarray(len(records), records.dtype, space, start)


@lru_cache(maxsize=4)
def _blank(prepare: Callable[[Config, AudioModel], State], config: Config) -> tuple[AudioModel, State]:
    """What every coder of a configuration starts from. Restart points make many of them."""
    model = AudioModel.of(config)
    channel, shared = prepare(config, model)
    channels = channel.repeat(config.channels)
    channels["predictor"]["coupled"][1:] = model.coupled
    return model, State(channels, shared)


class Coder:
    def __init__(self, config: Config, position: int = 0, state: bytes = b"") -> None:
        self._config, self._position = config, position
        self._model, blank = _blank(self._prepare, config)
        self._channels, self._shared = map(_aligned, blank)
        if not state:
            self._begin()
        elif self._transfer(np.frombuffer(state, np.uint8).copy(), writing=False) != len(state):
            raise StreamError("a restart point's state has the wrong length")

    @staticmethod
    def _prepare(config: Config, model: AudioModel) -> State:
        """With one channel."""
        raise NotImplementedError

    def _begin(self) -> None:
        """What a blank state needs, where there is none to read."""

    def _serialize(self, io: StateIO) -> None:
        raise NotImplementedError

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {
            "_channels": self._channels.tobytes(),
            "_shared": self._shared.tobytes(),
            "_model": None,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._model, blank = _blank(self._prepare, self._config)
        self._channels = _aligned(np.frombuffer(state["_channels"], blank.channels.dtype))
        self._shared = _aligned(np.frombuffer(state["_shared"], blank.shared.dtype))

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
