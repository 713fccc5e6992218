"""Rounds state and codes it in bits, for restart points.

Each stage lists its state once, as calls that take a value and return it rounded. On a tape that
is being written the value goes onto the tape. On one that is being read it is ignored, and the
writer's comes back. Either way both ends are left holding the same.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from zerodelay.audio.records import F32, clamp
from zerodelay.jit import helper

MAX_WHOLE = 2**54
MAX_CODE_BYTES = 15
SMALLEST, LARGEST = F32(2.0**-100), F32(2.0**100)


class Tape(NamedTuple):
    data: NDArray[np.uint8]  # zeroed, if it is to be written
    position: NDArray[np.int64]  # one count of bits, which may run past the data's end
    writing: bool


@helper
def _bits(tape: Tape, value: int, count: int) -> int:
    """Past the data's end the bits are ones, so that every code still ends."""
    result = 0
    for place in range(count - 1, -1, -1):
        byte, shift = tape.position[0] >> 3, 7 - (tape.position[0] & 7)
        inside = byte < len(tape.data)
        if tape.writing and inside:
            tape.data[byte] |= (value >> place & 1) << shift
        result = result << 1 | (tape.data[byte] >> shift & 1 if inside else 1)
        tape.position[0] += 1
    return result


@helper
def whole(tape: Tape, value: int, order: int) -> int:
    """A signed integer of about `order` bits, as an exponential Golomb code."""
    value = max(-MAX_WHOLE, min(value, MAX_WHOLE))
    code = (2 * value if value >= 0 else -2 * value - 1) + (1 << order)
    length = order
    while length < 56 and not _bits(tape, int(code >> length == 1), 1):
        length += 1
    folded = (1 << length | _bits(tape, code, length)) - (1 << order)
    return -(folded + 1 >> 1) if folded & 1 else folded >> 1


@helper
def multiple(tape: Tape, value: float, unit: float, typical: float) -> float:
    """The nearest multiple of `unit`. Values of about the `typical` size take the fewest bits."""
    order = max(0, min(math.frexp(typical / unit)[1], 54))
    count = np.floor(value / unit + 0.5)
    return whole(tape, int(count) if abs(count) < MAX_WHOLE else 0, order) * unit


@helper
def positive(tape: Tape, value: F32, previous: F32, precision: int) -> F32:
    """A number rounded to `precision` bits of mantissa, coded by its distance from a `previous` one."""
    shift = 23 - precision
    base = int(F32(previous).view(np.int32)) >> shift
    code = int(F32(clamp(value, SMALLEST, LARGEST)).view(np.int32)) + (1 << shift - 1) >> shift
    code = max(0, min(base + whole(tape, code - base, max(precision - 1, 0)), 254 << precision))
    return clamp(np.int32(code << shift).view(F32), SMALLEST, LARGEST)
