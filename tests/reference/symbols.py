"""Symbols in bytes."""

from functools import cache
from itertools import count

from .fields import require


def group_bits(n, M):
    return (M**n - 1).bit_length()


@cache
def group_size(M):
    return next(n for n in count(1) if 2 ** (256 * group_bits(n, M)) <= M ** (257 * n))


def packed_size(symbols, M):
    """How many bytes hold that many symbols."""
    groups, rest = divmod(symbols, group_size(M))
    return (groups * group_bits(group_size(M), M) + group_bits(rest, M) + 7) // 8


def unpack(data, frames, channels, M):
    """A list of frames, each a list of symbols."""
    bits, symbols = int.from_bytes(data, "little"), []
    while n := min(group_size(M), frames * channels - len(symbols)):
        width = group_bits(n, M)
        group, bits = bits & 2**width - 1, bits >> width
        require(group < M**n, "a group of symbols is out of range")
        symbols += [group // M**place % M for place in range(n)]
    return [symbols[at : at + channels] for at in range(0, len(symbols), channels)]
