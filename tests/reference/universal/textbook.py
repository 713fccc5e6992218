"""The textbook code: each block names its code points, then uses them."""

from itertools import count
from math import comb

from ..fields import require


class TextbookCode:
    def __init__(self, M, low, high, K, block):
        require(M < K <= 4096, "K is out of range")
        self.M, self.low, self.high, self.K, self.block = M, low, high, K, block
        self.digits = next(s for s in count() if M**s >= comb(K, M))
        require(block > self.digits, "the block is too short")
        self.offset = self.rank = 0

    def decode(self, symbol):
        if self.offset < self.digits:
            self.read_digit(symbol)
            value = self.low + (self.high - self.low) / 2
        else:
            value = self.low + (self.high - self.low) * ((self.chosen[symbol] + 0.5) / self.K)
        self.offset = (self.offset + 1) % self.block
        return value

    def read_digit(self, digit):
        self.rank = digit if self.offset == 0 else self.rank * self.M + digit
        if self.offset == self.digits - 1:
            self.chosen = combination(self.rank, self.K, self.M)

    def restore(self, offset, fields):
        require(offset < self.block, "the state's offset is out of range")
        for digit in fields.take(min(offset, self.digits)):
            require(digit < self.M, "the state's digit is out of range")
            self.decode(digit)
        self.offset = offset


def combination(rank, K, M):
    require(rank < comb(K, M), "a rank is out of range")
    chosen = []
    for j in reversed(range(K)):
        wanted = M - len(chosen)
        if wanted and comb(j, wanted) <= rank:
            rank -= comb(j, wanted)
            chosen.insert(0, j)
    return chosen
