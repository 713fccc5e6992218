"""How base-M symbols are grouped into whole numbers of bits, and so how many bytes they take."""

from bisect import bisect_right
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import count


@cache
def group_bits(levels: int) -> tuple[int, ...]:
    """The bits that hold 0, 1, 2, ... symbols, up to a whole group: the shortest that wastes under 0.4%."""
    bits = [0]
    for digits in count(1):
        bits.append((levels**digits - 1).bit_length())
        # bits * 256 <= log2(levels ** digits) * 257, in integers, so that every machine agrees
        if 1 << 256 * bits[-1] <= levels ** (257 * digits):
            break
    return tuple(bits)


def size_in_groups(symbols: int, bits: Sequence[int]) -> int:
    groups, rest = divmod(symbols, len(bits) - 1)
    return (groups * bits[-1] + bits[rest] + 7) // 8


@lru_cache(maxsize=256)  # Most calls repeat a few sizes.
def packed_size(symbols: int, levels: int) -> int:
    return size_in_groups(symbols, group_bits(levels))


@lru_cache(maxsize=256)
def capacity(size: int, levels: int) -> int:
    """The most symbols that fit in `size` bytes."""
    bits = group_bits(levels)
    groups, rest = divmod(8 * size, bits[-1])
    return groups * (len(bits) - 1) + bisect_right(bits, rest) - 1
