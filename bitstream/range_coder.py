"""A range coder (Martin, 1979), for kernels.

As in Opus, coded symbols fill a payload from its front, and bits that need no model fill it from its back.
Each function both writes and reads: it takes the value to write, and returns the value in the payload.
Bytes outside the payload read as zeros, so any payload decodes.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from zerodelay.bitstream import golomb
from zerodelay.intrinsics import load_word, rarely, store_word
from zerodelay.jit import helper, inline
from zerodelay.vector import count_at_most

SYMBOLS, PRECISION = 32, 15
TOTAL = 1 << PRECISION
RANGE_BITS, WORD = 56, 32  # The range gains a word whenever it has room for one.
MAX_ZEROS = 20  # before an Exp-Golomb word
MARGIN = 16  # bytes of zeros on each side of a reader's payload, and to spare in a writer's room

STATE = np.dtype(
    [
        ("low", "i8"),  # or, when reading, the code less that
        ("range", "i8"),
        ("front", "i8"),  # bytes passed
        ("back", "i8"),  # bits passed
        ("window", "i8"),  # those of them in a byte that is not yet whole
        ("cost", "i8"),  # whole bits of ideal code length, which is the same however payloads are cut
        ("fraction", "i8"),  # and the probability left over, from TOTAL to twice that
    ],
    align=True,
)


class Distribution(NamedTuple):
    """Symbol s has `widths[start + s]` parts in `TOTAL`, from `edges[start + s]` on."""

    edges: NDArray[np.uint16]
    widths: NDArray[np.uint16]
    start: int


class RangeCoder(NamedTuple):
    """Whole words are moved whether or not they are due, since a branch would often be mispredicted."""

    state: Any
    data: NDArray[np.uint8]  # the payload between its margins, or room for it
    writing: bool


def with_margins(payload: bytes) -> NDArray[np.uint8]:
    return np.frombuffer(bytearray().join((_ZEROS, payload, _ZEROS)), np.uint8)


_ZEROS = bytes(MARGIN)


@helper
def begin(coder: RangeCoder) -> None:
    state = coder.state
    state.low = state.front = state.back = state.window = 0
    state.range, state.fraction = 1 << RANGE_BITS, max(state.fraction, TOTAL)
    if not coder.writing:
        state.low, state.front = load_word(coder.data, MARGIN - 1), MARGIN + RANGE_BITS // 8


@helper
def _carry(data: NDArray[np.uint8], at: int) -> None:
    while data[at - 1] == 255:
        data[at - 1], at = 0, at - 1
    data[at - 1] += 1


@inline
def symbol(coder: RangeCoder, table: Distribution, value: int) -> int:
    state, data = coder.state, coder.data
    low, unit = state.low, state.range >> PRECISION
    if not coder.writing:
        low = min(low, (unit << PRECISION) - 1)  # which only a forged payload needs
        # Shifted, since LLVM branches to a shorter division for numbers under 2**32, unpredictably.
        value = count_at_most(table.edges, table.start, np.uint64(low << 8) // np.uint64(unit << 8)) - 1
    place = np.uint64(table.start + value)
    edge, width = np.int64(table.edges[place]), np.int64(table.widths[place])
    shift = (unit * width - (1 << RANGE_BITS - WORD)) >> 63 & WORD
    if coder.writing:
        product = np.float32(state.fraction * width).view(np.int32)
        state.cost += 127 + 2 * PRECISION - (product >> 23)
        state.fraction = product >> 23 - PRECISION & TOTAL - 1 | TOTAL
        low += unit * edge
        if rarely(low >= 1 << RANGE_BITS):
            _carry(data, state.front)
        store_word(data, state.front, low << 64 - RANGE_BITS)
        state.low = low << shift & (1 << RANGE_BITS) - 1
    else:
        word = load_word(data, min(state.front, len(data) - 8)) >> WORD & (1 << WORD) - 1
        state.low = low - unit * edge << shift | word >> WORD - shift
    state.range, state.front = unit * width << shift, state.front + (shift >> 3)
    return value


@inline
def bits(coder: RangeCoder, value: int, count: int) -> int:
    """The lowest `count` bits of a number, at most 56."""
    state, data, mask = coder.state, coder.data, (1 << count) - 1
    at, skipped = len(data) - 8 - (state.back >> 3), state.back & 7
    state.back += count
    if not coder.writing:
        return int(load_word(data, max(at - MARGIN, 0)) >> skipped & mask)
    window = state.window | (value & mask) << skipped
    store_word(data, at, window)
    state.window, state.cost = window >> (skipped + count & -8), state.cost + count
    return int(value & mask)


@helper
def many_bits(coder: RangeCoder, value: int, count: int) -> int:
    """The same for up to 64, and out of line."""
    low = bits(coder, value, min(count, WORD))
    return low | bits(coder, value >> WORD, max(count - WORD, 0)) << WORD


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
    return int(coder.state.front + (WORD + 1 + coder.state.back + 7) // 8)


@helper
def finish(coder: RangeCoder, least: int) -> int:
    """Join the two ends at the front of the data, in at least so many bytes. Returns their number.

    The code is the shortest that stays in the range whatever follows it.
    """
    state, data, free = coder.state, coder.data, RANGE_BITS
    while (state.low + (1 << free) - 1 & -1 << free) + (1 << free) > state.low + state.range:
        free -= 1
    code, whole = state.low + (1 << free) - 1 & -1 << free, state.back >> 3
    if code >> RANGE_BITS:
        _carry(data, state.front)
    store_word(data, state.front, code << 64 - RANGE_BITS)
    size = max(state.front + (RANGE_BITS - free + state.back + 7) // 8, least)
    for at in range(state.front + 8, size - whole):
        data[at] = 0
    for at in range(whole, 0, -1):
        data[size - at] = data[len(data) - at]
    if state.back & 7:
        data[size - whole - 1] |= state.window
    return int(size)
