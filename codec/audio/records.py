"""The scalar arithmetic and the kind of record that all stages share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from zerodelay.jit import inline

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
    return np.dtype([*fields.items(), ("padding", "u1", (64 - size % 64,))], align=True)


def floats(count: int) -> tuple[str, tuple[int]]:
    return "f4", (count,)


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
