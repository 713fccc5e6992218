"""Checks of the arguments that only this package takes. Each returns the value as the kernels take it."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from zerodelay.checks import is_real
from zerodelay.errors import InputError

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

HUGE = 1e100
TINY = 1 / HUGE
"""Numbers stay between these, so that no product of two, summed over all rounds, overflows."""


def fraction(name: str, value: Any, least: float = TINY) -> float:
    if not (is_real(value) and least <= value < 1):
        raise InputError(f"{name} must be a number from {least:g} to below 1, not {value!r}")
    return float(value)


def interval(name: str, value: Any) -> tuple[float, float]:
    ends = floats(name, value)
    if ends.shape != (2,) or not (abs(ends).max() <= HUGE and ends[1] - ends[0] >= TINY):
        raise InputError(f"{name} must be (low, high) with low < high, both within ±{HUGE:g}, not {value!r}")
    return float(ends[0]), float(ends[1])


def floats(name: str, values: object, shape: tuple[int, ...] | None = None) -> Floats:
    try:
        array = np.asarray(values)
        if array.dtype.kind not in "fiubO":
            raise TypeError(f"its type is {array.dtype}")
        array = np.asarray(array, np.float64, "C")
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} must be an array of real numbers: {error}") from None
    if shape is not None and array.shape != shape:
        raise InputError(f"{name} must have shape {shape}, not {array.shape}")
    return array


def within(name: str, values: Floats, low: float, high: float) -> Floats:
    outside = ~((values >= low) & (values <= high))
    if outside.any():
        where = np.unravel_index(outside.argmax(), values.shape)
        cause = (
            "NaN" if np.isnan(values[where]) else f"{values[where]}, outside the range [{low:g}, {high:g}]"
        )
        raise InputError(f"{name}{list(map(int, where)) or ''} is {cause}")
    return values


def links(name: str, values: Iterable[Iterable[Hashable]]) -> list[tuple[Any, ...]]:
    """Edges or pairs: tuples that begin with two nodes."""
    try:
        listed = [tuple(link) for link in values]
        for link in listed:
            hash((link[0], link[1]))
    except (TypeError, IndexError):
        raise InputError(f"{name} must be a list of tuples that each begin with two hashable nodes") from None
    return listed
