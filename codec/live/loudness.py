"""The loudness that each packet states, and the limiter that holds doubtful audio to it."""

import math

import numpy as np

from zerodelay.bitstream.config import Config
from zerodelay.core.mode import Samples
from zerodelay.jit import kernel

LOUDEST = 31  # full scale; each code below is 3 dB less, and 0 is silence
MAX_EXCESS = 1.02  # of power, while the gain glides down


def _blocks(samples: Samples, config: Config) -> list[Samples]:
    """Equal parts of at most 10 ms, or 32 frames."""
    count = -(-len(samples) // max(config.samplerate // 100, 32))
    return np.array_split(samples, count) if count > 1 else [samples]


def _power(block: Samples) -> float:
    return float(np.vdot(block, block)) / block.size


def measure(samples: Samples, config: Config) -> int:
    """The code for a packet's quietest part."""
    power = min(map(_power, _blocks(samples, config))) / config.full_scale**2
    return max(0, min(round(LOUDEST + math.log2(power)), LOUDEST)) if power else 0


def limit(samples: Samples, loudness: int, gain: float | None, config: Config) -> float:
    """Turn the samples down to a loudness, gliding from the last gain if any. Returns the new one."""
    ceiling = 2.0 ** (loudness - LOUDEST) * config.full_scale**2 if loudness else 0.0
    for block in _blocks(samples, config):
        power = _power(block)
        wanted = math.sqrt(ceiling / power) if power > ceiling else 1.0
        glide(block, wanted if gain is None else gain, wanted, ceiling * MAX_EXCESS * block.size)
        gain = wanted
    return wanted


@kernel
def glide(block: Samples, gain: float, wanted: float, most_energy: float) -> None:
    """As slowly as the energy allows."""
    frames, energy = 2 * len(block), math.inf
    while energy > most_energy and frames > 1:
        frames, energy = frames // 2, 0.0
        for frame in range(len(block)):
            level = gain + (wanted - gain) * min(frame / frames, 1.0)
            for channel in range(block.shape[1]):
                energy += (block[frame, channel] * level) ** 2
    for frame in range(len(block)):
        for channel in range(block.shape[1]):
            block[frame, channel] *= gain + (wanted - gain) * min(frame / frames, 1.0)
