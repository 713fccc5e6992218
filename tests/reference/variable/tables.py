"""The tables that indices are read by."""

from functools import cache
from math import sqrt

from ..audio.arithmetic import bits_of, clamp32, f32
from ..fields import signed

STEP_ROW = 72
ESCAPE = None


@cache
def first_counts(row, width, outliers):
    def within(x):
        t = x / width
        u = t / sqrt(8 + t * t)
        v = 1 - u * u
        usual = u * (((0.3125 * v + 0.375) * v + 0.5) * v + 1)
        return usual + (t / sqrt(2 + t * t) - usual) * outliers

    ratio = 0.5 if row == STEP_ROW else (17 + 2 * (row % 8)) * 2.0 ** (min(row // 8, 7) - 10)
    counts = []
    for s in range(30):
        m = (s + 1) // 2
        if 64 <= row < 72:
            low, high, share = s / 2, (s + 1) / 2, 2**20
        else:
            low, high, share = max(m - 0.5, 0), m + 0.5, 2**19 if s > 0 else 2**20
        counts.append(int((within(high / ratio) - within(low / ratio)) * share))
    return (*counts, 2**20 - sum(counts), 0)


class Row:
    def __init__(self, counts):
        self.counts = list(counts)
        self.rebuild()

    def rebuild(self):
        total = sum(self.counts)
        factor = (32736 << 32) // total
        later = [1 + (count * factor >> 32) for count in self.counts[1:]]
        self.widths, self.seen = [2**15 - sum(later), *later], 0
        if total > 2**23:
            self.counts = [count - (count >> 4) for count in self.counts]

    def learn(self, s):
        self.counts[s] += 1024
        self.seen += 1
        if self.seen == 128:
            self.rebuild()


class Tables:
    def __init__(self, model):
        self.learning = model.learning
        self.rows = [Row(first_counts(row, model.width, model.outliers)) for row in range(73)]

    def read_index(self, source, row, raw_bits):
        s = source.symbol(self.rows[row].widths)
        if self.learning:
            self.rows[row].learn(s)
        if s == 31:
            return ESCAPE
        if s == 30:
            s = min(30 + source.exp_golomb(3), 2 ** (60 - raw_bits))
        return signed(s << raw_bits | source.raw(raw_bits))

    def read_number(self, source, row, raw_bits):
        index = self.read_index(source, row, raw_bits)
        return 0 if index is ESCAPE else index


def context(scale, step):
    """A row, and a number of raw bits."""
    place = bits_of(clamp32(scale * f32(1 / step), 2**-6, 2**48)) - bits_of(2**-6) >> 20
    return (place, 0) if place < 64 else (64 + place % 8, place // 8 - 7)
