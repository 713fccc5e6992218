"""The audio mode's encoder and decoder."""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from zerodelay.audio import (
    blend,
    gate,
    guard,
    kernels,
    lattice,
    learner,
    pitch,
    quantizer,
    scale,
    shaper,
    taps,
)
from zerodelay.audio.channel import CHANNEL
from zerodelay.audio.kernels import Records
from zerodelay.audio.tape import MAX_CODE_BYTES, Tape
from zerodelay.bitstream.audio_model import AudioModel
from zerodelay.bitstream.config import Config
from zerodelay.core.mode import MAX_SAMPLE, Samples, Symbols
from zerodelay.errors import StreamError
from zerodelay.vector import LANES

QUIETEST_FLOAT = 2.0**-40
RESTART_SHARE, RESTART_CHUNK_BITS = 0.008, 500


def _aligned(data: Records, dtype: np.dtype[np.void]) -> Records:
    """A copy of some bytes, as records that start on a cache line."""
    space = np.empty(len(data) + 64, np.uint8)
    start = -space.__array_interface__["data"][0] % 64
    space[start : start + len(data)] = data
    return np.ndarray(len(data) // dtype.itemsize, dtype, space, start)


def _prepare(channel: Any, config: Config, model: AudioModel) -> None:
    limit = 2 * (config.full_scale if config.step else MAX_SAMPLE)
    cross_taps = model.cross_taps if config.channels > 1 else 0
    lattice.prepare(channel["lattice"], model.stages, model.forgetting, model)
    lattice.prepare(channel["quick"], model.quick_stages, model.quick_forgetting, model)
    taps.prepare(channel["long"], LANES * model.long_taps, model.long_step)
    taps.prepare(channel["short"], LANES * model.short_taps, model.short_step)
    taps.prepare(channel["cross"], LANES * cross_taps, taps.CROSS_STEP)
    blend.prepare(channel["blend"])
    # At the floor the inner levels are under half a step apart, so a quiet source comes back exactly.
    scale.prepare(channel["scale"], model, config.step * config.levels / 16 or QUIETEST_FLOAT, limit)
    gate.prepare(
        channel["gate"], config.levels, config.samplerate, config.step or QUIETEST_FLOAT, config.full_scale
    )
    pitch.prepare(channel["pitch"], LANES * model.pitch_lags, model.pitch_rate)
    pitch.prepare(channel["pulse"], LANES * model.pitch_lags, model.pitch_rate / 2)
    channel["cues"]["step"] = model.cued * model.cue_step / 64
    outermost = float(learner.expand(model, 1 - 1 / config.levels))
    quantizer.prepare(channel["quantizer"], model, config.levels, outermost)
    channel["elaborate"] = any((model.quick_stages, model.short_taps, cross_taps, model.pitch_lags))
    channel["blended"] = any((channel["elaborate"], model.long_taps, model.coupled))
    guard.prepare(channel["guard"], config.levels, config.seed, channel["blended"])


@lru_cache(maxsize=4)
def _blank(config: Config) -> tuple[AudioModel, Records, Records]:
    """What every coder of a configuration starts from. Restart points make many of them."""
    model = AudioModel.from_bytes(config.model)
    channel, learning = np.zeros(1, CHANNEL), np.zeros(1, learner.LEARNER)
    _prepare(channel[0], config, model)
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
        elif self._carry(np.frombuffer(state, np.uint8).copy(), writing=False) != len(state):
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

    def _carry(self, data: Symbols, writing: bool) -> int:
        tape = Tape(data, np.zeros(1, np.int64), writing)
        kernels.carry(
            self._channels, self._learner, self._position, tape, self._model.detail, self._model.pooling
        )
        return -(-int(tape.position[0]) // 8)

    def decode(self, symbols: Symbols, decoded: Samples) -> None:
        self._run(False, decoded, symbols, decoded)

    def bridge(self, guess: Samples) -> None:
        self._run(True, guess, np.empty(guess.shape, np.uint8), np.empty_like(guess))

    def restart(self) -> bytes:
        data = np.zeros(self._config.channels * MAX_CODE_BYTES * _carried_numbers(self._model), np.uint8)
        return data[: self._carry(data, writing=True)].tobytes()


class AudioEncoder(AudioDecoder):
    """See `zerodelay.core.mode.Encoding`."""

    clipped = 0

    @property
    def restart_interval(self) -> int:
        state_bits = _carried_numbers(self._model) * (self._model.detail + 2.5) + RESTART_CHUNK_BITS
        affordable = int(state_bits / (RESTART_SHARE * math.log2(self._config.levels)))
        return max(affordable, min(2 * self._config.samplerate, 1 << 17))  # Closer ones cost time too.

    def shape_noise(self, shape: shaper.Shape, amount: float) -> None:
        for channel in self._channels:
            shaper.prepare(channel["shaper"], shape, amount)

    def encode(self, samples: Samples, symbols: Symbols, decoded: Samples) -> None:
        self._run(True, samples, symbols, decoded)


def _carried_numbers(model: AudioModel) -> int:
    """A little more than the numbers in one channel's state."""
    taps = model.long_taps + model.short_taps + model.cross_taps
    sixteens = 3 * (model.stages + model.quick_stages) + 2 * (taps + model.cued) + 3
    return LANES * sixteens + (quantizer.KNOTS >> model.pooling)
