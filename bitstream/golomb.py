"""Exp-Golomb codes, for kernels.

In the code of order k, a number n is the word n + 2**k, highest bit first, after as many zeros as
the word has bits beyond k + 1. Signed numbers are first folded as 0, -1, 1, -2 and so on.
"""

from zerodelay.jit import inline


@inline
def fold(value: int) -> int:
    return 2 * value ^ value >> 63


@inline
def unfold(number: int) -> int:
    return (number >> 1) ^ -(number & 1)


@inline
def encode(number: int, order: int) -> tuple[int, int]:
    """The word, and the code's length in bits with the zeros. That can pass 64."""
    word, zeros = number + (1 << order), 0
    while word >> order + zeros > 1:
        zeros += 1
    return word, 2 * zeros + order + 1


@inline
def read_bit(word: int, pending: int, bit: int, order: int) -> tuple[int, int]:
    """A reader's next state, from (0, 0). The word is whole once it is not 0 and nothing is pending."""
    return (2 * word + bit, pending - 1) if word else (bit, pending + (order if bit else 1))
