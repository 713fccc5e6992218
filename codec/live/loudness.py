"""The loudness that each packet states, and the limiter that holds doubtful audio to it."""

import math

import numpy as np

from zerodelay.bitstream.config import Config
from zerodelay.core.mode import Samples

LOUDEST = 31  # full scale; each code below is 3 dB less, and 0 is silence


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


def limit(samples: Samples, loudness: int, gain: float, config: Config) -> float:
    """Turn the samples down to a loudness, gliding from the last gain. Returns the new one."""
    ceiling = 2.0 ** (loudness - LOUDEST) * config.full_scale**2 if loudness else 0.0
    for block in _blocks(samples, config):
        power = _power(block)
        wanted = math.sqrt(ceiling / power) if power > ceiling else 1.0
        block *= (gain + (wanted - gain) / len(block) * np.arange(1, len(block) + 1))[:, None]
        if (power := _power(block)) > ceiling:
            block *= math.sqrt(ceiling / power)
        gain = wanted
    return gain
