"""The loudness that each packet states, and the limiter that holds doubtful audio to it."""

import math

import numpy as np

from zerodelay.bitstream.config import Config
from zerodelay.core.mode import Samples
from zerodelay.intrinsics import flat
from zerodelay.jit import realtime_kernel

LOUDEST = 31  # full scale; each code below is 3 dB less, and 0 is silence
MAX_EXCESS = 1.02  # of power, while the gain glides down


def _part_length(config: Config) -> int:
    """Loudness is of equal parts of at most 10 ms, or 32 frames."""
    return max(config.samplerate // 100, 32)


def measure(samples: Samples, config: Config) -> int:
    """The code for a packet's quietest part."""
    power = least_power(samples, _part_length(config)) / config.full_scale**2
    return max(0, min(round(LOUDEST + math.log2(power)), LOUDEST)) if power else 0


@realtime_kernel
def least_power(samples: Samples, longest: int) -> float:
    parts, least = -(-len(samples) // longest), math.inf
    for part in range(parts):
        values, energy = flat(samples[len(samples) * part // parts : len(samples) * (part + 1) // parts]), 0.0
        for value in values:
            energy += value * value
        least = min(least, energy / len(values))
    return least


def limit(samples: Samples, loudness: int, gain: float | None, config: Config) -> float:
    """Turn the samples down to a loudness, gliding from the last gain if any. Returns the new one."""
    ceiling = 2.0 ** (loudness - LOUDEST) * config.full_scale**2 if loudness else 0.0
    parts = -(-len(samples) // _part_length(config))
    for block in np.array_split(samples, parts) if parts > 1 else [samples]:
        power = least_power(block, len(block))
        wanted = math.sqrt(ceiling / power) if power > ceiling else 1.0
        glide(block, wanted if gain is None else gain, wanted, ceiling * MAX_EXCESS * block.size)
        gain = wanted
    return wanted


@realtime_kernel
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
