"""The parts of a channel that predict the size of its next error."""

import numpy as np

from .arithmetic import ZERO, clamp32, clamp_each, f32, total, zeros
from .predictors import Pitch


class Modulation:
    def __init__(self):
        self.inputs, self.gains, self.signed, self.unsigned = (zeros(16) for _ in range(4))

    def update_weights(self, move):
        decay = 1 - 2**-13
        self.signed = clamp_each(self.signed * decay + self.inputs * move, -1 / 8, 1 / 8)
        self.unsigned = clamp_each(self.unsigned * decay + (abs(self.inputs) - 13 / 16) * move, -1 / 8, 1 / 8)

    def factor(self, main):
        self.inputs = clamp_each(main.backward[:16] * self.gains, -4, 4)
        evidence = total(self.signed * self.inputs + self.unsigned * (abs(self.inputs) - 13 / 16))
        root = 1 + clamp32(evidence, -0.25, 0.25)
        return root * root

    def update_gains(self, main, steady):
        self.gains = 1 / np.sqrt(main.energy[:16] * (1 - main.decay[:16]) * (steady * 0.5))


class Scale:
    def __init__(self, model):
        self.model, self.modulation, self.envelope_pitch = (
            model,
            Modulation(),
            Pitch(model.pitch_lags, model.pitch_rate / 2),
        )
        self.base_scale = self.boost = self.attack = ZERO
        self.means, self.rates, self.steady_rates, self.prior_weights = (zeros(16) for _ in range(4))
        rate = model.fastest_mean
        for i in range(8):
            self.steady_rates[i], self.prior_weights[i] = rate, (12 - i) / 72
            rate *= model.mean_ratio
        if model.pitch_lags:
            self.prior_weights[8] = 16 / 72
        self.weights = self.prior_weights.copy()

    def adapt(self, magnitude, ratio, weights_due, main):
        model, steady = self.model, self.means[4]
        if (weights_due or model.modulated) and self.base_scale > model.floor:
            excess = min(ratio, f32(4)) - 1
            relative = np.minimum(self.means * (1 / self.base_scale), 4)
            self.weights = self.weights + self.weights * relative * (excess * model.scale_step)
            if model.modulated:
                self.modulation.update_weights(excess * (model.modulation_step / 64))
        if model.pitch_lags:
            self.means[8] = self.envelope_pitch.predict_magnitude(magnitude, steady)
        faded = self.means - self.means * self.rates
        self.means = faded + self.rates * magnitude
        mix = total(faded * self.weights) + magnitude * self.attack
        if model.modulated:
            mix = mix * self.modulation.factor(main)
            if weights_due:
                self.modulation.update_gains(main, steady)
        self.base_scale = clamp32(mix, model.floor, model.ceiling)

    def update_slow(self, startup_rate):
        self.rates = np.maximum(self.steady_rates, 0 if self.model.self_contained else startup_rate)
        self.rates[8] = 0
        weights = self.weights + (self.prior_weights - self.weights) * 2**-9
        self.weights = weights * (clamp32(total(weights), 0.625, 1.5) / total(weights))
        self.means = np.minimum(self.means, self.base_scale * 8)
        self.attack = total(self.weights * self.rates)
