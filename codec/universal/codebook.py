"""Nearest-neighbour scalar quantization.

Two vector comparisons stand in for the usual binary search, whose branches noise would make unpredictable.
"""

from collections.abc import Callable
from typing import Any, cast

import numpy as np

from zerodelay.core.mode import Array, Samples
from zerodelay.jit import inline, kernel
from zerodelay.vector import LANES, count_below, load

# A codebook is one array: every 16th threshold, all the thresholds, and the code points.
THRESHOLDS, POINTS, SIZE = LANES, LANES + 256, LANES + 512


signed = cast(Callable[[Any], int], np.int64)
"""A symbol as an integer. In a kernel, `int` would leave it unsigned."""


def codebook(points: Samples) -> Samples:
    """The codebook of these rising code points."""
    book = np.full(SIZE, np.inf)
    book[POINTS : POINTS + len(points)] = points
    book[THRESHOLDS : THRESHOLDS + len(points) - 1] = (points[:-1] + points[1:]) / 2
    book[:THRESHOLDS] = book[THRESHOLDS + LANES - 1 : POINTS : LANES]
    return book


@inline
def nearest(book: Samples, sample: float) -> int:
    """The number of the nearest code point. Ties go down."""
    group = LANES * count_below(load(book, 0), sample) if book[0] < np.inf else 0
    return group + count_below(load(book, THRESHOLDS + group), sample)


@kernel
def squared_error(book: Samples, samples: Array) -> float:
    """The quantizer's loss on these samples."""
    loss = 0.0
    for index in range(len(samples)):
        sample = np.float64(samples[index])
        error = sample - book[POINTS + nearest(book, sample)]
        loss += error * error
    return loss
