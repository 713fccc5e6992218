"""The audio restart state.

One walk through a channel serves both ways of restarting. At each number it offers the old channel's
value: a `StateReader` ignores that and reads the sender's, and a `StateRounder` rounds it as a writer does.
"""

from math import floor, frexp, sqrt

from ..fields import bits_from_the_top, clamp, require, signed
from .arithmetic import ONE, ZERO, bits_of, clamp32, f32, from_bits
from .channel import MUTED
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

    def integer(self, _value, order=0):
        length, n = order, 1
        while length < 56 and self.bit() == 0:
            length += 1
        for _ in range(length):
            n = 2 * n + self.bit()
        return signed(n - 2**order)

    def multiple(self, value, unit, typical):
        return self.integer(value, clamp(frexp(typical / unit)[1], 0, 54)) * unit

    def positive(self, value, previous, precision):
        change = self.integer(value, max(precision - 1, 0))
        return positive_from((bits_of(previous) >> 23 - precision) + change, precision)


class StateRounder:
    def integer(self, value, _order=0):
        return value

    def multiple(self, value, unit, _typical):
        units = float(value) / unit + 0.5
        return (floor(units) if abs(units) < 2**54 else 0) * unit

    def positive(self, value, _previous, precision):
        shift = 23 - precision
        return positive_from(bits_of(clamp32(value, 2**-100, 2**100)) + 2 ** (shift - 1) >> shift, precision)


def restore(new, old, numbers):
    """Fills a fresh channel, all but its first draw."""
    new.mute_count = clamp(numbers.integer(old.mute_count), 0, MUTED)
    new.unary_count = clamp(numbers.integer(old.unary_count), 0, 41)
    restore_stages(new, old, numbers)
    new.sign = ONE
    restore_histogram(new.learner.histogram, old.learner.histogram, numbers, 2**new.model.pooling)


def restore_stages(new, old, numbers):
    """From `startup_rate` to `update_slow()`."""
    model, resolution = new.model, 2.0**-new.model.state_precision
    new.startup_rate = clamp32(numbers.positive(old.startup_rate, 2**-20, 2), 2**-20, 1 / 4)
    restore_scale(new.scaling, old.scaling, numbers)
    base_scale = float(new.scaling.base_scale)
    if model.limited:
        new.peak = numbers.positive(old.peak, base_scale, 1)
    distance = float(numbers.positive(f32(abs(old.offset) + base_scale), base_scale, 0))
    new.offset = numbers.multiple(old.offset, max(base_scale * resolution, distance * 2**-53), distance / 2)
    restore_lattice(new.main, old.main, numbers, base_scale, resolution)
    if model.mixed:
        restore_lattice(new.quick, old.quick, numbers, base_scale, resolution)
        new.mixer.c[LONG] = restore_nlms(new.long, old.long, numbers, base_scale, resolution)
        new.mixer.c[SHORT] = restore_nlms(new.short, old.short, numbers, base_scale, resolution)
        new.mixer.c[CROSS] = restore_nlms(new.cross, old.cross, numbers, base_scale, resolution)
        restore_mixer(new.mixer, old.mixer, numbers, resolution)
        new.sum_corrections()
    if new.follows:
        restore_coupling(new.coupling, old.coupling, numbers, base_scale, resolution)
    if model.modulated:
        restore_modulation(new.scaling.modulation, old.scaling.modulation, numbers)
    new.update_slow()


def restore_scale(new, old, numbers):
    new.base_scale = clamp32(numbers.positive(old.base_scale, 1, 3), new.model.floor, new.model.ceiling)
    if new.model.self_contained:
        new.means[:], new.boost = new.base_scale, ONE
        return
    new.boost = clamp32(numbers.positive(old.boost, 1, 1), 1, 6)
    for i in range(16):
        if new.prior_weights[i] > 0:
            new.means[i] = numbers.positive(old.means[i], new.means[i - 1] if i > 0 else new.base_scale, 2)
            new.weights[i] = numbers.positive(old.weights[i], new.prior_weights[i], 3)


def restore_lattice(new, old, numbers, base_scale, resolution):
    previous = base_scale
    for i in reversed(range(new.N)):
        new.energy[i] = previous = numbers.positive(old.energy[i], previous, 1)
    partial = ZERO
    for i in range(new.N):
        gain = max(1, sqrt(float(new.energy[i]) / float(new.energy[-1])))
        new.k[i] = clamp(numbers.multiple(old.k[i], resolution / gain, min(gain / 8, 1)), -1, 1)
        new.cross[i] = new.k[i] * new.energy[i]
        new.backward[i] = numbers.multiple(old.backward[i], base_scale * resolution, base_scale * gain)
        new.partial[i] = partial = partial + new.k[i] * new.backward[i]


def restore_nlms(new, old, numbers, base_scale, resolution):
    prediction = ZERO
    if new.N:
        new.energy = numbers.positive(old.energy, f32(base_scale * base_scale), 2)
        size = sqrt(float(new.energy) / new.N)
        for i in range(new.N):
            new.h[i] = numbers.multiple(old.h[i], size * resolution * 2, size / 2)
            new.w[i] = numbers.multiple(old.w[i], resolution / 16, 1 / 64)
            prediction = prediction + new.w[i] * new.h[i]
    return prediction


def restore_mixer(new, old, numbers, resolution):
    for i in range(7):
        new.power[i] = numbers.positive(old.power[i], 1 / 16, 0)
        new.mix_weight[i] = numbers.multiple(
            old.mix_weight[i], resolution / max(1, float(new.power[i])), 1 / 4
        )


def restore_coupling(new, old, numbers, base_scale, resolution):
    new.power = numbers.positive(old.power, f32(base_scale * base_scale), 1)
    new.gain = f32(numbers.multiple(old.gain, resolution * min(base_scale / sqrt(new.power), 1), 1))
    new.energy = numbers.positive(old.energy, 1, 2)
    new.correlation = f32(numbers.multiple(old.correlation, float(new.energy) / 16, float(new.energy) / 4))


def restore_modulation(new, old, numbers):
    for i in range(16):
        new.signed[i] = numbers.multiple(old.signed[i], 1 / 128, 1 / 64)
        new.unsigned[i] = numbers.multiple(old.unsigned[i], 1 / 128, 1 / 64)


def restore_histogram(new, old, numbers, run):
    last = 1
    for at in range(0, 64, run):
        last = numbers.positive(f32(sum_in_order(old[at : at + run] / run)), last, 2)
        new[at : at + run] = clamp32(last, 2**-20, 2**20)
