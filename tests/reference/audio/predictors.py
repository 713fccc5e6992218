"""The parts of a channel that predict its next sample."""

import numpy as np

from .arithmetic import ZERO, clamp32, clamp_each, f32, pushed, running_sums, sum_of_rows, total, zeros

LONG, SHORT, CROSS, PITCH, QUICK, LOW, NEIGHBOUR = range(7)


class Lattice:
    def __init__(self, stages, forgetting, model):
        self.N, self.damping = 16 * stages, model.damping
        self.usual_keep = f32([1 - forgetting / (1 + model.taper * i) for i in range(self.N)])
        self.keep = zeros(self.N)
        self.clear(0)

    def clear(self, energy):
        self.back, self.k, self.cross, self.partial = (zeros(self.N) for _ in range(4))
        self.energy = zeros(self.N) + energy

    def prediction(self):
        return self.partial[-1]

    def adapt(self, sample, calm, boost):
        if not self.N:
            return
        weight = 1 / calm
        noise = calm * self.damping * (boost * boost * boost)
        lower = pushed(self.partial, 0)
        known = pushed(self.back + self.k * lower, 0)
        slope = pushed(self.k, -1)
        forward, weighted = sample - lower, self.back * weight
        self.k = self.cross / self.energy
        self.cross = self.cross * self.keep + (weighted + weighted) * forward
        self.energy = self.energy * self.keep + noise + weighted * self.back + forward * weight * forward
        self.back = known - slope * sample
        self.partial = running_sums(self.k * self.back)


class Filter:
    def __init__(self, taps, step):
        self.N, self.step = 16 * taps, step
        self.keep = f32(1 - 1 / self.N) if taps else ZERO
        self.clear()

    def clear(self):
        self.w, self.h = zeros(self.N), zeros(self.N + 1)
        self.gain = self.energy = ZERO

    def adapt(self, miss, newest, calm):
        if not self.N:
            return ZERO
        self.w = self.w + self.h[1:] * self.gain
        self.h = pushed(self.h, newest)
        least = calm * calm * 0.5
        self.gain = miss * self.step / (self.energy + least + miss * miss * 8)
        self.energy = self.energy * self.keep + least + newest * newest
        products = self.w * self.h[:-1]
        return total(sum_of_rows(products[16:]) + products[:16])


class Period:
    def __init__(self, lags, rate):
        self.N, self.rate = 16 * lags, rate
        self.forget()

    def forget(self):
        self.r, self.h = zeros(self.N), zeros(self.N + 16)
        self.power, self.envelope, self.mean = ZERO, f32(1), f32(1)

    def forecast(self, newest, least, ahead):
        if not self.N:
            return ZERO
        self.power = self.power + (newest * newest + least - self.power) * self.rate
        self.h = pushed(self.h, newest)
        self.r = self.r * (1 - self.rate) + self.h[16:] * (newest * self.rate / self.power)
        c = np.maximum(self.r, 2**-8)
        square = c * c
        weights = square * square
        return total(sum_of_rows(weights * c * self.h[16 - ahead : -ahead])) / total(sum_of_rows(weights))

    def forecast_size(self, size, steady):
        self.envelope = self.envelope + (size / steady - self.envelope) * (5 / 16)
        soft = self.envelope / (1 + (3 / 16) * self.envelope)
        self.mean = self.mean + (soft - self.mean) * (5 / 256)
        return max(self.mean + self.forecast(soft - self.mean, 2**-8, 2) * 1.5, ZERO) * steady


class Blend:
    def __init__(self):
        self.c, self.trust, self.power = zeros(7), zeros(7), zeros(7) + 1 / 16

    def study(self, heard, error, calm):
        weight = 1 / calm
        inputs = self.c.copy()
        inputs[NEIGHBOUR] = heard
        u = clamp_each(inputs * weight, -1024, 1024)
        self.power = self.power + (u * u + 1 / 16 - self.power) * (1 / 64)
        move = clamp32(error * weight, -4, 4) * (1 / 128)
        self.trust = clamp_each(self.trust + u / self.power * move, -1.5, 1.5)


class Link:
    def __init__(self):
        self.gain = self.share = self.power = self.agreement = self.spread = ZERO

    def study(self, other, sample, toward, error, size):
        self.power = self.power + (other * other + size * size * 2**-20 - self.power) * (1 / 128)
        move = (sample - self.gain * other) * (other * (1 / 128) / self.power)
        self.gain = clamp32(self.gain + move, -16, 16)
        if abs(self.gain) <= 2**-40:
            self.gain = ZERO
        part = toward / (toward * toward + error * error + size * size)
        self.agreement = self.agreement + (part * error + 2**-40 - self.agreement) * (1 / 64)
        self.spread = self.spread + (part * toward + 2**-40 - self.spread) * (1 / 64)

    def refinement(self, trust, noise, error, size):
        leak = (1 - self.share) * trust + self.share * self.gain
        leak, noise, error, size = map(float, (leak, noise, error, size))
        covariance = leak * noise
        return error * covariance / max(covariance * leak, 2 * size * size)

    def tend(self):
        part = clamp32(self.agreement / (self.spread + 2**-20), 0, 1)
        self.share = part * part if part > 1 / 64 else ZERO
