"""The scalar arithmetic and the kind of record that all stages share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from zerodelay.jit import inline

CACHE_LINE = 64
F32 = np.float32
ZERO, ONE = F32(0), F32(1)

Record = Any
"""A stage's numbers and state: an element of a structured array, whose fields kernels read by name."""
Records = NDArray[np.void]
Memory = NDArray[np.float32]
"""The long arrays of a channel, or a row of them for each. Their lengths depend on the model."""


def record(**fields: Any) -> np.dtype[np.void]:
    """A structured type that fills whole cache lines, so that the vectors listed first in it do too."""
    size = np.dtype(list(fields.items()), align=True).itemsize
    return np.dtype([*fields.items(), ("padding", "u1", (CACHE_LINE - size % CACHE_LINE,))], align=True)


def floats(count: int) -> tuple[str, tuple[int]]:
    return "f4", (count,)


@inline
def power_of_two(exponent: int) -> float:
    return float(np.int64(exponent + 1023 << 52).view(np.float64))


@inline
def exponent_of(value: float) -> int:
    """log2 of a normal number's size, rounded down. `math.frexp` would call into Numba's runtime."""
    return int(np.float64(value).view(np.int64) >> 52 & 2047) - 1023


@inline
def smaller(value: F32, limit: F32) -> F32:
    """A NaN, which only a forged stream can cause, becomes `limit`."""
    return value if value < limit else limit


@inline
def larger(value: F32, limit: F32) -> F32:
    return value if value > limit else limit


@inline
def clamp(value: F32, low: F32, high: F32) -> F32:
    return smaller(larger(value, low), high)
