"""A range coder (Martin, 1979), for kernels.

As in Opus, coded symbols fill a payload from its front, and bits that need no model fill it from its back.
Each function both writes and reads: it takes the value to write, and returns the value in the payload.
Bytes outside the payload read as zeros, so any payload decodes.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from zerodelay.bitstream import golomb
from zerodelay.jit import helper, inline
from zerodelay.vector import count_at_most

SYMBOLS, PRECISION = 32, 15
TOTAL = 1 << PRECISION
RANGE_BITS, WORD = 56, 32  # The range gains a word whenever it has room for one.
MAX_ZEROS = 20  # before an Exp-Golomb word
SLACK = 16  # bytes that a writer needs beyond its payload

STATE = np.dtype(
    [
        ("low", "i8"),  # or, when reading, the code less that
        ("range", "i8"),
        ("front", "i8"),  # bytes passed
        ("back", "i8"),
        ("window", "i8"),  # raw bits not yet written or taken, the next one lowest
        ("count", "i8"),
        ("cost", "i8"),  # whole bits of ideal code length, which is the same however payloads are cut
        ("fraction", "i8"),  # and the probability left over, from TOTAL to twice that
    ]
)


class Distribution(NamedTuple):
    """Symbol s has `widths[start + s]` parts in `TOTAL`, from `edges[start + s]` on."""

    edges: NDArray[np.uint16]
    widths: NDArray[np.uint16]
    start: int


class RangeCoder(NamedTuple):
    state: Any
    data: NDArray[np.uint8]  # the payload, or room for it
    writing: bool


@inline
def _byte(coder: RangeCoder, at: int) -> int:
    return int(coder.data[np.uint64(at)]) if 0 <= at < len(coder.data) else 0


@helper
def begin(coder: RangeCoder) -> None:
    state = coder.state
    state.low = state.front = state.back = state.window = state.count = 0
    state.range, state.fraction = 1 << RANGE_BITS, max(state.fraction, TOTAL)
    while not coder.writing and state.front < RANGE_BITS // 8:
        state.low, state.front = state.low << 8 | _byte(coder, state.front), state.front + 1


@inline
def _emit(coder: RangeCoder, low: int, size: int) -> None:
    """Write the first bytes of `low`, and carry into those before."""
    data, front = coder.data, coder.state.front
    at, carry = front, low >> RANGE_BITS
    while carry:
        at, carry = at - 1, data[at - 1] + 1 >> 8
        data[at] += 1
    for at in range(size):
        data[np.uint64(front + at)] = low >> RANGE_BITS - 8 * (at + 1)


@inline
def symbol(coder: RangeCoder, table: Distribution, value: int) -> int:
    state, unit = coder.state, coder.state.range >> PRECISION
    if not coder.writing:
        state.low = min(state.low, (unit << PRECISION) - 1)  # which only a forged payload needs
        value = count_at_most(table.edges, table.start, np.uint64(state.low) // np.uint64(unit)) - 1
    place = np.uint64(table.start + value)
    edge, width = np.int64(table.edges[place]), np.int64(table.widths[place])
    state.low += unit * edge if coder.writing else -unit * edge
    state.range = unit * width
    if coder.writing:
        product = np.float32(state.fraction * width).view(np.int32)
        state.cost += 127 + 2 * PRECISION - (product >> 23)
        state.fraction = product >> 23 - PRECISION & TOTAL - 1 | TOTAL
    if state.range < 1 << RANGE_BITS - WORD:
        if coder.writing:
            _emit(coder, state.low, WORD // 8)
            state.low = (state.low & (1 << RANGE_BITS - WORD) - 1) << WORD
        else:
            for at in range(WORD // 8):
                state.low = state.low << 8 | _byte(coder, state.front + at)
        state.range, state.front = state.range << WORD, state.front + WORD // 8
    return value


@inline
def bits(coder: RangeCoder, value: int, count: int) -> int:
    """The lowest `count` bits of a number, at most 31."""
    state, mask = coder.state, (1 << count) - 1
    if coder.writing:
        state.window |= (value & mask) << state.count
        state.count, state.cost = state.count + count, state.cost + count
        if state.count >= WORD:
            for at in range(WORD // 8):
                coder.data[np.uint64(len(coder.data) - 1 - state.back - at)] = state.window >> 8 * at
            state.window, state.count, state.back = state.window >> WORD, state.count - WORD, state.back + 4
        return int(value & mask)
    if state.count < count:
        for at in range(WORD // 8):
            state.window |= _byte(coder, len(coder.data) - 1 - state.back - at) << state.count + 8 * at
        state.count, state.back = state.count + WORD, state.back + WORD // 8
    value, state.window, state.count = state.window & mask, state.window >> count, state.count - count
    return int(value)


@helper
def many_bits(coder: RangeCoder, value: int, count: int) -> int:
    """The same for up to 64."""
    found = 0
    for done in range(0, count, 16):
        found |= bits(coder, value >> done, min(count - done, 16)) << done
    return found


@helper
def exp_golomb(coder: RangeCoder, number: int, order: int) -> int:
    """Zeros, a one, and the rest of the word as one number."""
    word, zeros = number + (1 << order), 0
    while zeros < MAX_ZEROS and not many_bits(coder, int(word >> order + zeros == 1), 1):
        zeros += 1
    return (1 << order + zeros) + many_bits(coder, word, order + zeros) - (1 << order)


@helper
def integer(coder: RangeCoder, value: int, order: int) -> int:
    return golomb.unfold(exp_golomb(coder, golomb.fold(value), order))


@inline
def size_so_far(coder: RangeCoder) -> int:
    """The most bytes that `finish` could return."""
    return int(coder.state.front + coder.state.back + (WORD + 1 + coder.state.count + 7) // 8)


@helper
def finish(coder: RangeCoder, least: int) -> int:
    """Join the two ends at the front of the data, in at least so many bytes. Returns their number.

    The code is the shortest that stays in the range whatever follows it.
    """
    state, data, free = coder.state, coder.data, RANGE_BITS
    while (state.low + (1 << free) - 1 & -1 << free) + (1 << free) > state.low + state.range:
        free -= 1
    _emit(coder, state.low + (1 << free) - 1 & -1 << free, RANGE_BITS // 8)
    size = max(state.front + state.back + (RANGE_BITS - free + state.count + 7) // 8, least)
    for at in range(state.front + RANGE_BITS // 8, size - state.back):
        data[at] = 0
    for at in range(state.back, 0, -1):
        data[size - at] = data[len(data) - at]
    for at in range((state.count + 7) // 8):
        data[size - state.back - 1 - at] |= state.window >> 8 * at & 255
    return int(size)
