"""The audio restart state.

One walk through a channel serves both ways of restarting. At each number it offers the old channel's
value: a `StateReader` ignores that and reads the sender's, and a `StateRounder` rounds it as a writer does.
"""

from math import floor, frexp, sqrt

from ..fields import bits_from_the_top, clamp, require, signed
from .arithmetic import ONE, ZERO, bits_of, clamp32, f32, from_bits
from .channel import ASLEEP
from .learner import sum_in_order
from .predictors import CROSS, LONG, SHORT


def positive_from(code, precision):
    return clamp32(from_bits(clamp(code, 0, 254 << precision) << 23 - precision), 2**-100, 2**100)


class StateReader:
    def __init__(self, data):
        self.bits = bits_from_the_top(data)[::-1]

    def finish(self):
        require(len(self.bits) < 8, "the state has bytes left over")

    def bit(self):
        require(self.bits, "the state is cut short")
        return self.bits.pop()

    def whole(self, _value, order=0):
        length, n = order, 1
        while length < 56 and self.bit() == 0:
            length += 1
        for _ in range(length):
            n = 2 * n + self.bit()
        return signed(n - 2**order)

    def multiple(self, value, unit, typical):
        return self.whole(value, clamp(frexp(typical / unit)[1], 0, 54)) * unit

    def positive(self, value, previous, precision):
        change = self.whole(value, max(precision - 1, 0))
        return positive_from((bits_of(previous) >> 23 - precision) + change, precision)


class StateRounder:
    def whole(self, value):
        return value

    def multiple(self, value, unit, _typical):
        units = float(value) / unit + 0.5
        return (floor(units) if abs(units) < 2**54 else 0) * unit

    def positive(self, value, _previous, precision):
        shift = 23 - precision
        return positive_from(bits_of(clamp32(value, 2**-100, 2**100)) + 2 ** (shift - 1) >> shift, precision)


def restore(new, old, numbers):
    """Fills a fresh channel, all but its first draw."""
    model, fine = new.model, 2.0**-new.model.detail
    new.heard = clamp(numbers.whole(old.heard), 0, ASLEEP)
    new.climbed = clamp(numbers.whole(old.climbed), 0, 41)
    new.haste = clamp32(numbers.positive(old.haste, 2**-20, 2), 2**-20, 1 / 4)
    restore_scale(new.scale, old.scale, numbers)
    calm = float(new.scale.calm)
    if model.guarded:
        new.peak = numbers.positive(old.peak, calm, 1)
    distance = float(numbers.positive(f32(abs(old.offset) + calm), calm, 0))
    new.offset = numbers.multiple(old.offset, max(calm * fine, distance * 2**-53), distance / 2)
    restore_lattice(new.main, old.main, numbers, calm, fine)
    if model.blended:
        restore_lattice(new.quick, old.quick, numbers, calm, fine)
        new.blend.c[LONG] = restore_filter(new.long, old.long, numbers, calm, fine)
        new.blend.c[SHORT] = restore_filter(new.short, old.short, numbers, calm, fine)
        new.blend.c[CROSS] = restore_filter(new.cross, old.cross, numbers, calm, fine)
        restore_blend(new.blend, old.blend, numbers, fine)
        new.sum_corrections()
    if new.linked:
        restore_link(new.link, old.link, numbers, calm, fine)
    if model.cued:
        restore_cues(new.scale.cues, old.scale.cues, numbers)
    new.direction = ONE
    new.tend()
    restore_shape(new.learner.shape, old.learner.shape, numbers, 2**model.pooling)


def restore_scale(new, old, numbers):
    new.calm = clamp32(numbers.positive(old.calm, 1, 3), new.model.floor, new.model.ceiling)
    new.boost = clamp32(numbers.positive(old.boost, 1, 1), 1, 6)
    for i in range(16):
        if new.home[i] > 0:
            new.means[i] = numbers.positive(old.means[i], new.means[i - 1] if i > 0 else new.calm, 2)
            new.weights[i] = numbers.positive(old.weights[i], new.home[i], 3)


def restore_lattice(new, old, numbers, calm, fine):
    previous = calm
    for i in reversed(range(new.N)):
        new.energy[i] = previous = numbers.positive(old.energy[i], previous, 1)
    partial = ZERO
    for i in range(new.N):
        ratio = max(1, sqrt(float(new.energy[i]) / float(new.energy[-1])))
        new.k[i] = clamp(numbers.multiple(old.k[i], fine / ratio, min(ratio / 8, 1)), -1, 1)
        new.cross[i] = new.k[i] * new.energy[i]
        new.back[i] = numbers.multiple(old.back[i], calm * fine, calm * ratio)
        new.partial[i] = partial = partial + new.k[i] * new.back[i]


def restore_filter(new, old, numbers, calm, fine):
    prediction = ZERO
    if new.N:
        new.energy = numbers.positive(old.energy, f32(calm * calm), 2)
        size = sqrt(float(new.energy) / new.N)
        for i in range(new.N):
            new.h[i] = numbers.multiple(old.h[i], size * fine * 2, size / 2)
            new.w[i] = numbers.multiple(old.w[i], fine / 16, 1 / 64)
            prediction = prediction + new.w[i] * new.h[i]
    return prediction


def restore_blend(new, old, numbers, fine):
    for i in range(7):
        new.power[i] = numbers.positive(old.power[i], 1 / 16, 0)
        new.trust[i] = numbers.multiple(old.trust[i], fine / max(1, float(new.power[i])), 1 / 4)


def restore_link(new, old, numbers, calm, fine):
    new.power = numbers.positive(old.power, f32(calm * calm), 1)
    new.gain = f32(numbers.multiple(old.gain, fine * min(calm / sqrt(new.power), 1), 1))
    new.spread = numbers.positive(old.spread, 1, 2)
    new.agreement = f32(numbers.multiple(old.agreement, float(new.spread) / 16, float(new.spread) / 4))


def restore_cues(new, old, numbers):
    for i in range(16):
        new.signed[i] = numbers.multiple(old.signed[i], 1 / 128, 1 / 64)
        new.unsigned[i] = numbers.multiple(old.unsigned[i], 1 / 128, 1 / 64)


def restore_shape(new, old, numbers, run):
    last = 1
    for at in range(0, 64, run):
        last = numbers.positive(f32(sum_in_order(old[at : at + run] / run)), last, 2)
        new[at : at + run] = clamp32(last, 2**-20, 2**20)
