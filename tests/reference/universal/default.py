"""The default code: code points that messages replace, and a fallback quantizer for when they fail."""

from math import frexp

from ..fields import bits_from_the_top, clamp, require, signed


class Message:
    """Collects Exp-Golomb numbers of order 2, a bit at a time."""

    def __init__(self):
        self.numbers, self.zeros, self.value = [], 0, 0

    def add(self, bit):
        if self.value:
            self.value = 2 * self.value + bit
        elif bit or self.zeros == 48:
            self.value = 1
        else:
            self.zeros += 1
        if self.value.bit_length() == self.zeros + 3:
            self.numbers.append(self.value - 4)
            self.zeros = self.value = 0


class DefaultCode:
    def __init__(self, M, low, high, source_bits):
        self.M, self.low, self.high = M, low, high
        self.magnitude = frexp(max(-low, high))[1]
        self.octaves = min(32, source_bits + 1) if source_bits else 32
        self.min_scale = (high - low) / 2 / 2**self.octaves
        self.overload_run, self.expansion, self.loading = (
            (3, 1.5, 0.75) if M == 2 else (2, 2, 1.25) if M <= 5 else (1, 4, 2)
        )
        self.clock = self.last = self.run = 0
        self.fallback, self.receiving, self.escape_run, self.flag_period = True, False, 3, 16
        self.centre, self.scale = low + (high - low) / 2, (high - low) / 2
        self.message = Message()

    def decode(self, symbol):
        interval = 16 if self.fallback else self.flag_period
        flag = not self.receiving and self.clock > 0 and self.clock % interval == 0
        value = self.decode_fallback(symbol) if self.fallback else self.decode_codebook(symbol, flag)
        if self.receiving:
            self.read_bit(symbol % 2)
        elif flag:
            self.receiving = symbol % 2 == 1
            if self.clock % (4 * self.flag_period) == 0:
                self.flag_period = min(2 * self.flag_period, 16384)
        self.last = symbol
        self.clock += 1
        return value

    def outermost(self, symbol):
        return symbol in (0, self.M - 1)

    def adapt(self, centre, scale):
        self.centre, self.scale = centre, clamp(scale, self.min_scale, self.high - self.low)

    def decode_codebook(self, symbol, flag):
        at_the_edge = self.outermost(symbol) or self.outermost(self.last)
        toggle = at_the_edge and abs(symbol - self.last) == min(3, self.M - 1)
        if self.receiving:
            escape = self.M >= 16 and self.outermost(symbol)
        else:
            escape = toggle and self.run >= self.escape_run and not flag
        if escape:
            self.fallback, self.run = True, 1
            self.adapt(self.points[symbol], 2 * (self.points[-1] - self.points[0]))
        elif not self.receiving:
            if self.run >= self.escape_run:
                self.escape_run = min(self.escape_run + 1 + self.escape_run // 8, 16384)
            elif self.clock % self.decay_period == 0:
                self.escape_run = max(self.escape_run - 1 - self.escape_run // 8, 1)
            self.run = min(self.run + 1, 16384) if toggle else 0
        return self.points[symbol]

    def decode_fallback(self, symbol):
        M, centre, scale = self.M, self.centre, self.scale
        if self.receiving and M < 4:
            return centre
        z = (2 * symbol + 1 - M) / M
        if self.clock > 0:
            level = centre + scale * (z / (1 - z * z))
        else:
            depth = 1 + 1 / M - abs(z)
            drop = self.octaves * (depth * depth)
            whole, sign = int(drop), (z > 0) - (z < 0)
            level = centre + scale * sign * ((1 - (drop - whole) / 2) / 2**whole)
        value = clamp(level, self.low, self.high)
        self.run = 0 if not self.outermost(symbol) else min(self.run + 1, 6) if symbol == self.last else 1
        offset = value - centre
        if self.clock == 0:
            self.adapt(value, abs(offset))
        elif M >= 16 or not self.receiving:
            if self.run >= self.overload_run:
                self.adapt(value, scale * (self.expansion if self.run < 6 else 2 * self.expansion))
            else:
                self.adapt(centre + offset / 2, scale + (self.loading * abs(offset) - scale) / 4)
        return value

    def read_bit(self, bit):
        """Whether that bit ended a message."""
        self.message.add(bit)
        complete = len(self.message.numbers) == self.M + 3
        if complete:
            self.load_codebook(*self.message.numbers)
            self.message = Message()
        return complete

    def load_codebook(self, exponent, mantissa, decay, *differences):
        step = (mantissa + 1) * 2.0 ** (self.magnitude - min(exponent, 64))
        self.decay_period = 64 * 2 ** min(decay, 24)
        self.points, position, gap = [], 0.0, 0.0
        for k, difference in enumerate(map(signed, differences)):
            gap = gap + difference if k > 1 else float(difference)
            position += gap
            self.points.append(clamp(position * step, self.low, self.high))
        self.fallback = self.receiving = False
        self.run, self.flag_period = 0, 16
        while self.flag_period * self.flag_period <= 4 * self.clock and self.flag_period < 16384:
            self.flag_period *= 2

    def restore(self, clock, fields):
        fallback, receiving, last = (fields.unsigned(8) for _ in range(3))
        run, escape_run, flag_period = (fields.unsigned(16) for _ in range(3))
        require(last < self.M and 1 <= escape_run <= 16384, "the state is out of range")
        require(flag_period in [2**n for n in range(4, 15)], "the state's flag_period is out of range")
        if fallback:
            self.centre, self.scale = fields.f64(), fields.f64()
            require(abs(self.centre) <= 2**40 and 0 < self.scale <= 2**41, "the state is out of range")
        else:
            ends = [self.read_bit(bit) for bit in read_bits(fields)]
            require(sum(ends) == 1 and ends[-1], "the state must hold exactly one message")
        if receiving:
            require(
                not any(map(self.read_bit, read_bits(fields))), "the state's incoming message is complete"
            )
        self.clock, self.fallback, self.receiving = clock, bool(fallback), bool(receiving)
        self.last, self.run, self.escape_run, self.flag_period = last, run, escape_run, flag_period


def read_bits(fields):
    count = fields.unsigned(16)
    return bits_from_the_top(fields.take((count + 7) // 8))[:count]
