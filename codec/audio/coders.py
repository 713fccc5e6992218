"""The audio mode's encoder and decoder."""

import math
from functools import lru_cache

import numpy as np

from zerodelay.audio import channel as stages
from zerodelay.audio import kernels, learner, presets, quantizer, shaper
from zerodelay.audio.channel import CHANNEL
from zerodelay.audio.kernels import Records
from zerodelay.audio.state_io import MAX_CODE_BYTES, StateIO
from zerodelay.bitstream.audio_model import AudioModel
from zerodelay.bitstream.config import Config
from zerodelay.core.mode import Samples, Symbols
from zerodelay.errors import StreamError

RESTART_CHUNK_BITS = 500


def _aligned(data: Records, dtype: np.dtype[np.void]) -> Records:
    """A copy of some bytes, as records that start on a cache line."""
    space = np.empty(len(data) + 64, np.uint8)
    start = -space.__array_interface__["data"][0] % 64
    space[start : start + len(data)] = data
    return np.ndarray(len(data) // dtype.itemsize, dtype, space, start)


@lru_cache(maxsize=4)
def _blank(config: Config) -> tuple[AudioModel, Records, Records]:
    """What every coder of a configuration starts from. Restart points make many of them."""
    model = AudioModel.from_bytes(config.model)
    channel, learning = np.zeros(1, CHANNEL), np.zeros(1, learner.LEARNER)
    stages.prepare(channel[0], config, model)
    learner.prepare(learning[0], model, config.levels, config.seed)
    channels = channel.repeat(config.channels)
    channels["coupled"][1:] = model.coupled
    return model, channels.view(np.uint8), learning.view(np.uint8)


class AudioDecoder:
    """See `zerodelay.core.mode.Decoding`."""

    def __init__(self, config: Config, position: int = 0, state: bytes = b"") -> None:
        self.__setstate__((config, position, _blank(config)[1]))
        if not state:
            kernels.begin(self._channels, self._learner, position)
        elif self._serialize(np.frombuffer(state, np.uint8).copy(), writing=False) != len(state):
            raise StreamError("a restart point's state has the wrong length")

    def __getstate__(self) -> tuple[Config, int, Records]:
        return self._config, self._position, self._channels.view(np.uint8)

    def __setstate__(self, state: tuple[Config, int, Records]) -> None:
        self._config, self._position, channels = state
        self._model, _, learning = _blank(self._config)
        self._channels, self._learner = _aligned(channels, CHANNEL), _aligned(learning, learner.LEARNER)

    def _run(self, encoding: bool, samples: Samples, symbols: Symbols, decoded: Samples) -> None:
        kernels.run(self._channels, self._learner, self._position, encoding, samples, symbols, decoded)
        self._position += len(symbols)

    def _serialize(self, data: Symbols, writing: bool) -> int:
        io, model = StateIO(data, np.zeros(1, np.int64), writing), self._model
        kernels.serialize(
            self._channels, self._learner, self._position, io, model.state_precision, model.pooling
        )
        return -(-int(io.position[0]) // 8)

    def decode(self, symbols: Symbols, decoded: Samples) -> None:
        self._run(False, decoded, symbols, decoded)

    def bridge(self, guess: Samples) -> None:
        self._run(True, guess, np.empty(guess.shape, np.uint8), np.empty_like(guess))

    def restart(self) -> bytes:
        data = np.zeros(self._config.channels * MAX_CODE_BYTES * _state_numbers(self._model), np.uint8)
        return data[: self._serialize(data, writing=True)].tobytes()


class AudioEncoder(AudioDecoder):
    """See `zerodelay.core.mode.Encoding`."""

    clipped = 0

    @property
    def restart_interval(self) -> int:
        state_bits = _state_numbers(self._model) * (self._model.state_precision + 2.5) + RESTART_CHUNK_BITS
        affordable = int(state_bits / (presets.RESTART_SHARE * math.log2(self._config.levels)))
        return max(affordable, min(2 * self._config.samplerate, 1 << 17))  # Closer ones cost time too.

    def shape_noise(self, shape: shaper.Shape, amount: float) -> None:
        for channel in self._channels:
            shaper.prepare(channel["shaper"], shape, amount)

    def encode(self, samples: Samples, symbols: Symbols, decoded: Samples) -> None:
        self._run(True, samples, symbols, decoded)


def _state_numbers(model: AudioModel) -> int:
    """A little more than the numbers in one channel's state."""
    taps = model.long_taps + model.short_taps + model.cross_taps
    others = 32 * model.modulated + 48 + quantizer.KNOTS // model.pooling
    return 3 * (model.stages + model.quick_stages) + 2 * taps + others
