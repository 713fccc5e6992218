"""One payload: symbols from its front, and raw bits from its back."""

from bisect import bisect_right
from itertools import accumulate, chain, islice, repeat

from ..fields import signed


class RangeDecoder:
    def __init__(self, payload):
        self.front = chain(payload, repeat(0))
        self.back = chain((byte >> place & 1 for byte in reversed(payload) for place in range(8)), repeat(0))
        self.code, self.range = self.take(7), 2**56

    def take(self, size):
        return int.from_bytes(bytes(islice(self.front, size)), "big")

    def symbol(self, widths):
        unit, starts = self.range >> 15, [0, *accumulate(widths)]
        self.code = min(self.code, (unit << 15) - 1)
        s = bisect_right(starts, self.code // unit) - 1
        self.code, self.range = self.code - unit * starts[s], unit * widths[s]
        if self.range < 2**24:
            self.code, self.range = self.code << 32 | self.take(4), self.range << 32
        return s

    def raw(self, n):
        return sum(next(self.back) << place for place in range(n))

    def exp_golomb(self, order):
        zeros = 0
        while zeros < 20 and self.raw(1) == 0:
            zeros += 1
        return 2 ** (order + zeros) + self.raw(order + zeros) - 2**order

    def signed(self, order):
        return signed(self.exp_golomb(order))
