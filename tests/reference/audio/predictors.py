"""The parts of a channel that predict its next sample."""

import numpy as np

from .arithmetic import ZERO, clamp32, clamp_each, f32, pushed, running_sums, sum_of_rows, total, zeros

LONG, SHORT, CROSS, PITCH, QUICK, LOW, NEIGHBOUR = range(7)


class Lattice:
    def __init__(self, stages, forgetting, model):
        self.N, self.damping = 16 * stages, model.damping
        self.steady_decay = f32([1 - forgetting / (1 + model.taper * i) for i in range(self.N)])
        self.decay = zeros(self.N)
        self.clear(0)

    def clear(self, energy):
        self.backward, self.k, self.cross, self.partial = (zeros(self.N) for _ in range(4))
        self.energy = zeros(self.N) + energy

    def prediction(self):
        return self.partial[-1]

    def adapt(self, sample, base_scale, boost):
        if not self.N:
            return
        weight = 1 / base_scale
        noise = base_scale * self.damping * (boost * boost * boost)
        lower = pushed(self.partial, 0)
        known = pushed(self.backward + self.k * lower, 0)
        slope = pushed(self.k, -1)
        forward, weighted = sample - lower, self.backward * weight
        self.k = self.cross / self.energy
        self.cross = self.cross * self.decay + (weighted + weighted) * forward
        self.energy = self.energy * self.decay + noise + weighted * self.backward + forward * weight * forward
        self.backward = known - slope * sample
        self.partial = running_sums(self.k * self.backward)


class Nlms:
    least_gain = 0

    def __init__(self, taps, step):
        self.N, self.step = 16 * taps, step
        self.decay = f32(1 - 1 / self.N) if taps else ZERO
        self.clear()

    def clear(self):
        self.w, self.h = zeros(self.N), zeros(self.N + 1)
        self.gain = self.energy = ZERO

    def adapt(self, own_error, newest, base_scale):
        if not self.N:
            return ZERO
        self.w = self.w + self.h[1:] * self.gain
        self.h = pushed(self.h, newest)
        least = base_scale * base_scale * 0.5
        self.gain = own_error * self.step / (self.energy + least + own_error * own_error * 8)
        if abs(self.gain) < self.least_gain:
            self.gain = ZERO
        self.energy = self.energy * self.decay + least + newest * newest
        products = self.w * self.h[:-1]
        return total(sum_of_rows(products[16:]) + products[:16])


class Pitch:
    def __init__(self, lags, rate):
        self.N, self.rate = 16 * lags, rate
        self.reset()

    def reset(self):
        self.r, self.h = zeros(self.N), zeros(self.N + 16)
        self.power, self.envelope, self.mean = ZERO, f32(1), f32(1)

    def predict(self, newest, least, ahead):
        if not self.N:
            return ZERO
        self.power = self.power + (newest * newest + least - self.power) * self.rate
        self.h = pushed(self.h, newest)
        self.r = self.r * (1 - self.rate) + self.h[16:] * (newest * self.rate / self.power)
        c = np.maximum(self.r, 2**-8)
        square = c * c
        weights = square * square
        return total(sum_of_rows(weights * c * self.h[16 - ahead : -ahead])) / total(sum_of_rows(weights))

    def predict_magnitude(self, magnitude, steady):
        self.envelope = self.envelope + (magnitude / steady - self.envelope) * (5 / 16)
        soft = self.envelope / (1 + (3 / 16) * self.envelope)
        self.mean = self.mean + (soft - self.mean) * (5 / 256)
        return max(self.mean + self.predict(soft - self.mean, 2**-8, 2) * 1.5, ZERO) * steady


class Mixer:
    def __init__(self):
        self.c, self.mix_weight, self.power = zeros(7), zeros(7), zeros(7) + 1 / 16

    def update_weights(self, other, error, base_scale):
        weight = 1 / base_scale
        inputs = self.c.copy()
        inputs[NEIGHBOUR] = other
        u = clamp_each(inputs * weight, -1024, 1024)
        self.power = self.power + (u * u + 1 / 16 - self.power) * (1 / 64)
        move = clamp32(error * weight, -4, 4) * (1 / 128)
        self.mix_weight = clamp_each(self.mix_weight + u / self.power * move, -1.5, 1.5)


class Coupling:
    def __init__(self):
        self.gain = self.copy_weight = self.power = self.correlation = self.energy = ZERO

    def update_weights(self, other, sample, copy_correction, error, scale):
        self.power = self.power + (other * other + scale * scale * 2**-20 - self.power) * (1 / 128)
        move = (sample - self.gain * other) * (other * (1 / 128) / self.power)
        self.gain = clamp32(self.gain + move, -16, 16)
        if abs(self.gain) <= 2**-40:
            self.gain = ZERO
        part = copy_correction / (copy_correction * copy_correction + error * error + scale * scale)
        self.correlation = self.correlation + (part * error + 2**-40 - self.correlation) * (1 / 64)
        self.energy = self.energy + (part * copy_correction + 2**-40 - self.energy) * (1 / 64)

    def refinement(self, mix_weight, noise, error, scale):
        leak = (1 - self.copy_weight) * mix_weight + self.copy_weight * self.gain
        leak, noise, error, scale = map(float, (leak, noise, error, scale))
        covariance = leak * noise
        return error * covariance / max(covariance * leak, 2 * scale * scale)

    def update_slow(self):
        part = clamp32(self.correlation / (self.energy + 2**-20), 0, 1)
        self.copy_weight = part * part if part > 1 / 64 else ZERO
