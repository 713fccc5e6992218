"""The audio mode's encoder and decoder."""

from typing import Any

import numpy as np

from zerodelay.audio import blend, gate, kernels, lattice, learner, quantizer, scale, taps
from zerodelay.audio.channel import CHANNEL
from zerodelay.audio.kernels import Records
from zerodelay.audio.tape import MAX_BYTES, TAPE
from zerodelay.bitstream.audio_model import AudioModel
from zerodelay.bitstream.config import Config
from zerodelay.coder import MAX_SAMPLE, Samples, Symbols
from zerodelay.errors import StreamError
from zerodelay.vector import LANES

QUIETEST_FLOAT = 2.0**-40
RESTART_SHARE = 0.008


def _aligned(dtype: np.dtype[np.void], count: int) -> Records:
    """Zeroed records that start on a cache line."""
    space = np.zeros(count * dtype.itemsize + 64, np.uint8)
    return np.ndarray(count, dtype, space, -space.ctypes.data % 64)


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
    gate.prepare(channel["gate"], config.levels, config.samplerate, config.step or QUIETEST_FLOAT, config.full_scale)
    channel["pitch"]["lags"] = LANES * model.pitch_lags
    channel["quantizer"]["count"], channel["quantizer"]["shape"] = config.levels, 1
    channel["quantizer"]["thresholds"] = channel["quantizer"]["coarse"] = quantizer.FAR
    channel["blended"] = any((model.quick_stages, model.long_taps, model.short_taps, cross_taps, model.coupled))
    channel["limit"], channel["seed"] = limit, config.seed


class AudioDecoder:
    def __init__(self, config: Config, position: int = 0, state: bytes = b"") -> None:
        self.model, self.position = AudioModel.from_bytes(config.model), position
        self.channels, self.learner = _aligned(CHANNEL, config.channels), _aligned(learner.LEARNER, 1)
        learner.prepare(self.learner[0], self.model, config.levels, config.seed)
        _prepare(self.channels[0], config, self.model)
        self.channels[1:] = self.channels[0]
        self.channels["coupled"][1:] = self.model.coupled
        tape = np.zeros(1, TAPE)
        for number in range(config.channels):
            tape["data"][0, : len(state)] = np.frombuffer(state[:MAX_BYTES], np.uint8)
            state = state[self._carry(number, tape, self.model.detail if state else -1) :]
        self.decode(np.empty((0, config.channels), np.uint8), np.empty((0, config.channels)))

    def _carry(self, number: int, tape: Records, detail: int) -> int:
        tape["position"] = 0
        kernels.carry(self.channels, number, self.learner, self.position, tape, detail)
        return -(-int(tape["position"][0]) // 8)

    def decode(self, symbols: Symbols, decoded: Samples) -> None:
        kernels.run(self.channels, self.learner, self.position, False, decoded, symbols, decoded)
        self.position += len(symbols)


class AudioEncoder(AudioDecoder):
    clipped = 0

    def encode(self, samples: Samples, symbols: Symbols, decoded: Samples) -> None:
        kernels.run(self.channels, self.learner, self.position, True, samples, symbols, decoded)
        self.position += len(symbols)

    def restart(self) -> bytes:
        state = b""
        for number in range(len(self.channels)):
            tape = np.zeros(1, TAPE)
            tape["writing"] = True
            state += tape["data"][0, : self._carry(number, tape, self.model.detail)].tobytes()
        return state
