"""One channel of the audio mode, from a symbol to a value `y`."""

import numpy as np

from .arithmetic import ONE, ZERO, bits_of, clamp32, f32, from_bits, uniform
from .learner import Learner
from .predictors import CROSS, LONG, LOW, NEIGHBOUR, PITCH, QUICK, SHORT, Blend, Filter, Lattice, Link, Period
from .scale import Scale

ASLEEP = 48


class Channel:
    def __init__(self, model, number):
        self.model, self.linked = model, number > 0 and model.coupled
        self.main = Lattice(model.stages, model.forgetting, model)
        self.quick = Lattice(model.quick_stages, model.quick_forgetting, model)
        self.long = Filter(model.long_taps, model.long_step)
        self.short = Filter(model.short_taps, model.short_step)
        self.cross = Filter(model.cross_taps, 5 / 256)
        self.pitch = Period(model.pitch_lags, model.pitch_rate)
        self.blend, self.link = Blend(), Link()
        self.scale, self.learner = Scale(model), Learner(model)
        self.heard, self.climbed, self.tosses, self.active = ASLEEP, 0, 0, False
        self.offset = self.y = 0.0
        self.sample = self.residual = self.noise = self.correction = ZERO
        self.peak = self.direction = self.haste = self.offset_rate = ZERO

    def awake(self):
        return self.heard != ASLEEP

    def decode(self, symbol, before, studying):
        self.active = self.awake()
        if self.active:
            self.step(symbol, before, studying)
        else:
            self.doze(symbol)

    def step(self, symbol, before, studying):
        model, scale, link, level = self.model, self.scale, self.link, self.learner.levels[symbol]
        size, base, old_calm = scale.calm * scale.boost, self.main.prediction(), scale.calm
        together = self.linked and before.active
        prediction = own = base + self.correction
        other = borrowed = ZERO
        if together:
            other = before.residual
            borrowed = self.blend.trust[NEIGHBOUR] * other
            own = prediction + borrowed
            toward = link.gain * before.sample - own
            prediction = own + link.share * toward
        reach = min(self.peak * 2 + size * 0.625, model.ceiling) if model.guarded else model.ceiling
        prediction = clamp32(prediction, -reach, reach)
        error = level.value * (size * self.direction)
        self.sample = sample = prediction + error

        self.main.adapt(sample, scale.calm, scale.boost)
        scale.adapt(level, size, studying, self.main)
        if model.blended:
            self.residual, self.noise = sample - base, level.noise * size * size
            if together:
                before.y += link.refinement(self.blend.trust[NEIGHBOUR], before.noise, error, size)
            if studying:
                self.blend.study(other, sample - own, old_calm)
                if together:
                    link.study(before.sample, sample, toward, sample - own, size)
            self.adapt_corrections(sample - own, borrowed, before.residual, old_calm)
        if model.guarded:
            proven = abs(prediction) - size * 0.5 if prediction * error > 0 and self.heard < 16 else ZERO
            self.peak = max(proven, self.peak * (1 - 2**-12), model.floor)
        if model.M == 2:
            self.tosses += 1
            self.direction = -ONE if uniform(model.seed, self.tosses) < 0.5 else ONE

        self.y = self.offset + float(sample)
        self.offset += float(sample * self.offset_rate)
        self.learner.counts[symbol] += 1
        self.heard = self.heard + 1 if symbol == self.learner.lullaby[self.heard % 2] else 0

    def adapt_corrections(self, error, borrowed, neighbours_residual, calm):
        c, trust = self.blend.c, self.blend.trust
        alone = self.residual - borrowed - trust[CROSS] * c[CROSS]
        miss = error - (1 - trust) * c
        c[LONG] = self.long.adapt(miss[LONG], alone, calm)
        self.quick.adapt(self.sample, calm, 1)
        c[SHORT] = self.short.adapt(miss[SHORT], alone, calm)
        c[PITCH] = self.pitch.forecast(alone, calm * calm, 1)
        c[CROSS] = self.cross.adapt(miss[CROSS], neighbours_residual, calm)
        self.sum_corrections()

    def sum_corrections(self):
        c, base = self.blend.c, self.main.prediction()
        if self.model.elaborate:
            c[QUICK] = self.quick.prediction() - base if self.quick.N else 0
            c[LOW] = self.main.partial[3] - base
        t = self.blend.trust * c
        self.correction = t[LONG] + t[CROSS]
        if self.model.elaborate:
            self.correction = self.correction + (t[SHORT] + t[PITCH]) + (t[QUICK] + t[LOW])

    def tend(self):
        for lattice in self.main, self.quick:
            lattice.keep = np.minimum(lattice.usual_keep, 1 - self.haste * (1 / 16))
        self.scale.tend(self.haste)
        self.link.tend()
        self.offset_rate = max(self.haste, f32(2**-11))
        self.haste = max(self.haste * (25 / 32), f32(2**-20))

    def doze(self, symbol):
        model, M = self.model, self.model.M
        self.y = size = 0.0
        self.residual = ZERO
        if M >= 8 and symbol > 0:
            steps = (M - 3) // 2
            down = max(steps - (symbol - 1) // 2, 0)
            span = bits_of(model.highest) - bits_of(model.lowest)
            rung = float(from_bits(bits_of(model.highest) - span * down * down // (steps * steps)))
            size = rung * 2 / (M + 3)
            self.y = -rung if symbol % 2 == 0 else rung
        if M < 8:
            if symbol == 0 and self.climbed > 0:
                size = float(model.lowest) * 4 ** (self.climbed - 1)
            self.climbed = min(self.climbed + 1, 41) if symbol > 0 else 0
        if size > 0:
            self.wake(clamp32(f32(size), model.floor, model.ceiling))

    def wake(self, size):
        self.scale.means[:] = self.scale.calm = self.peak = size
        self.scale.boost = self.direction = ONE
        for lattice in self.main, self.quick:
            lattice.clear(size)
        for part in self.long, self.short, self.cross:
            part.clear()
        self.pitch.forget()
        self.scale.pulse.forget()
        self.blend.c[:] = self.correction = ZERO
        self.heard, self.offset, self.haste = 0, self.y, f32(1 / 4)
        self.tend()
