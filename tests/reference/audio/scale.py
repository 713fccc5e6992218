"""The parts of a channel that predict the size of its next error."""

import numpy as np

from .arithmetic import ZERO, clamp32, clamp_each, f32, total, zeros
from .predictors import Period


class Cues:
    def __init__(self):
        self.seen, self.gains, self.signed, self.unsigned = (zeros(16) for _ in range(4))

    def study(self, move):
        keep = 1 - 2**-13
        self.signed = clamp_each(self.signed * keep + self.seen * move, -1 / 8, 1 / 8)
        self.unsigned = clamp_each(self.unsigned * keep + (abs(self.seen) - 13 / 16) * move, -1 / 8, 1 / 8)

    def factor(self, main):
        self.seen = clamp_each(main.back[:16] * self.gains, -4, 4)
        evidence = total(self.signed * self.seen + self.unsigned * (abs(self.seen) - 13 / 16))
        root = 1 + clamp32(evidence, -0.25, 0.25)
        return root * root

    def calibrate(self, main, steady):
        self.gains = 1 / np.sqrt(main.energy[:16] * (1 - main.keep[:16]) * (steady * 0.5))


class Scale:
    def __init__(self, model):
        self.model, self.cues, self.pulse = model, Cues(), Period(model.pitch_lags, model.pitch_rate / 2)
        self.calm = self.boost = self.attack = ZERO
        self.means, self.rates, self.usual_rates, self.home = (zeros(16) for _ in range(4))
        rate = model.fastest_mean
        for i in range(8):
            self.usual_rates[i], self.home[i] = rate, (12 - i) / 72
            rate *= model.mean_ratio
        if model.pitch_lags:
            self.home[8] = 16 / 72
        self.weights = self.home.copy()

    def adapt(self, level, size, studying, main):
        model = self.model
        steady, found, surprise = self.means[4], level.size * size, level.size * self.boost
        if (studying or model.cued) and self.calm > model.floor:
            excess = min(surprise, f32(4)) - 1
            relative = np.minimum(self.means * (1 / self.calm), 4)
            self.weights = self.weights + self.weights * relative * (excess * model.scale_step)
            if model.cued:
                self.cues.study(excess * (model.cue_step / 64))
        if model.pitch_lags:
            self.means[8] = self.pulse.forecast_size(found, steady)
        faded = self.means - self.means * self.rates
        self.means = faded + self.rates * found
        mix = total(faded * self.weights) + found * self.attack
        if model.cued:
            mix = mix * self.cues.factor(main)
            if studying:
                self.cues.calibrate(main, steady)
        self.calm = clamp32(mix, model.floor, model.ceiling)
        self.boost = min(self.boost * level.hold + level.rise, f32(6))

    def tend(self, haste):
        self.rates = np.maximum(self.usual_rates, haste)
        self.rates[8] = 0
        weights = self.weights + (self.home - self.weights) * 2**-9
        self.weights = weights * (clamp32(total(weights), 0.625, 1.5) / total(weights))
        self.means = np.minimum(self.means, self.calm * 8)
        self.attack = total(self.weights * self.rates)
