"""Rounds state and codes it in bits, for restart points.

Each stage's `serialize` lists its state once, as calls that take a value and return it rounded. A writer
codes the value. A reader ignores it, and returns the writer's. Either way both ends then hold the same.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from zerodelay.audio.records import F32, clamp, exponent_of
from zerodelay.bitstream import golomb
from zerodelay.jit import helper, inline

MAX_INTEGER = 2**54
MAX_LENGTH, MAX_CODE_BYTES = 56, 15  # A word of the greatest length has no marker bit.
SMALLEST, LARGEST = F32(2.0**-100), F32(2.0**100)


class StateIO(NamedTuple):
    data: NDArray[np.uint8]  # zeroed, if it is to be written
    position: NDArray[np.int64]  # one count of bits, which may run past the data's end
    writing: bool


@inline
def size_so_far(io: StateIO) -> int:
    """In bytes."""
    return int(io.position[0] + 7 >> 3)


@helper
def _bit(io: StateIO, value: int) -> int:
    """Past the data's end the bits are ones, so that every code still ends."""
    byte, shift = io.position[0] >> 3, 7 - (io.position[0] & 7)
    io.position[0] += 1
    if io.writing and byte < len(io.data):
        io.data[byte] |= value << shift
    return int(io.data[byte] >> shift & 1) if byte < len(io.data) else 1


@helper
def integer(io: StateIO, value: int, order: int) -> int:
    """A signed integer of about `order` bits, as an Exp-Golomb code."""
    written, left = golomb.encode(golomb.fold(max(-MAX_INTEGER, min(value, MAX_INTEGER))), order)
    word = pending = 0
    while pending or not word:
        left -= 1
        bit = _bit(io, written >> max(0, min(left, 63)) & 1) if word or pending + order < MAX_LENGTH else 1
        word, pending = golomb.read_bit(word, pending, bit, order)
    return golomb.unfold(word - (1 << order))


@helper
def multiple(io: StateIO, value: float, unit: float, typical: float) -> float:
    """The nearest multiple of `unit`. Values of about the `typical` size take the fewest bits."""
    order = max(0, min(exponent_of(typical / unit) + 1, 54)) if abs(typical / unit) < np.inf else 0
    count = np.floor(value / unit + 0.5)
    return integer(io, int(count) if abs(count) < MAX_INTEGER else 0, order) * unit


@helper
def positive(io: StateIO, value: F32, previous: F32, precision: int) -> F32:
    """A number rounded to `precision` bits of mantissa, coded by its distance from a `previous` one."""
    shift = 23 - precision
    base = int(F32(previous).view(np.int32)) >> shift
    code = int(F32(clamp(value, SMALLEST, LARGEST)).view(np.int32)) + (1 << shift - 1) >> shift
    code = max(0, min(base + integer(io, code - base, max(precision - 1, 0)), 254 << precision))
    return clamp(np.int32(code << shift).view(F32), SMALLEST, LARGEST)
