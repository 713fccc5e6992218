"""The seeded generator that both ends share: SplitMix64 (Steele, Lea and Flood, 2014).

It is used by counter, so any draw can be made without the ones before it.
"""

import numpy as np

from zerodelay.jit import inline


@inline
def random_bits(seed: np.uint64, counter: int) -> np.uint64:
    """Output number `counter`, from 0, of SplitMix64 started at `seed`. It also serves as a new seed."""
    z = np.uint64(seed) + np.uint64(counter + 1) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@inline
def random_uniform(seed: np.uint64, counter: int) -> float:
    """The top 53 of those bits, as a number in [0, 1)."""
    return float(random_bits(seed, counter) >> np.uint64(11)) * 2.0**-53
