"""One channel of the audio mode, from a symbol to a value `y`."""

import numpy as np

from .arithmetic import ONE, ZERO, bits_of, clamp32, f32, from_bits, uniform
from .learner import Learner
from .predictors import (
    CROSS,
    LONG,
    LOW,
    NEIGHBOUR,
    PITCH,
    QUICK,
    SHORT,
    Coupling,
    Lattice,
    Mixer,
    Nlms,
    Pitch,
)
from .scale import Scale

MUTED = 48


class Channel:
    def __init__(self, model, number):
        self.model, self.follows = model, number > 0 and model.coupled
        self.main = Lattice(model.stages, model.forgetting, model)
        self.quick = Lattice(model.quick_stages, model.quick_forgetting, model)
        self.long = Nlms(model.long_taps, model.long_step)
        self.short = Nlms(model.short_taps, model.short_step)
        self.cross = Nlms(model.cross_taps, 5 / 256)
        self.pitch = Pitch(model.pitch_lags, model.pitch_rate)
        self.mixer, self.coupling = Mixer(), Coupling()
        self.scaling, self.learner = Scale(model), Learner(model)
        self.mute_count, self.unary_count, self.dither_count, self.active = MUTED, 0, 0, False
        self.offset = self.y = 0.0
        self.sample = self.residual = self.noise = self.correction = ZERO
        self.peak = self.sign = self.startup_rate = self.offset_rate = ZERO

    def unmuted(self):
        return self.mute_count != MUTED

    def decode(self, symbol, neighbour, weights_due):
        self.active = self.unmuted()
        if self.active:
            self.step(symbol, neighbour, weights_due)
        else:
            self.decode_muted(symbol)

    def step(self, symbol, neighbour, weights_due):
        model, scaling, coupling, level = self.model, self.scaling, self.coupling, self.learner.levels[symbol]
        scale, base, old_base_scale = (
            scaling.base_scale * scaling.boost,
            self.main.prediction(),
            scaling.base_scale,
        )
        coupled_now = self.follows and neighbour.active
        prediction = own = base + self.correction
        other = from_neighbour = ZERO
        if coupled_now:
            other = neighbour.residual
            from_neighbour = self.mixer.mix_weight[NEIGHBOUR] * other
            own = prediction + from_neighbour
            copy_correction = coupling.gain * neighbour.sample - own
            prediction = own + coupling.copy_weight * copy_correction
        limit = min(self.peak * 2 + scale * 0.625, model.ceiling) if model.limited else model.ceiling
        prediction = clamp32(prediction, -limit, limit)
        error = level.value * (scale * self.sign)
        self.sample = sample = prediction + error

        self.main.adapt(sample, scaling.base_scale, scaling.boost)
        scaling.adapt(level, scale, weights_due, self.main)
        if model.mixed:
            self.residual, self.noise = sample - base, level.noise * scale * scale
            if coupled_now:
                neighbour.y += coupling.refinement(
                    self.mixer.mix_weight[NEIGHBOUR], neighbour.noise, error, scale
                )
            if weights_due:
                self.mixer.update_weights(other, sample - own, old_base_scale)
                if coupled_now:
                    coupling.update_weights(neighbour.sample, sample, copy_correction, sample - own, scale)
            self.adapt_corrections(sample - own, from_neighbour, neighbour.residual, old_base_scale)
        if model.limited:
            proven = (
                abs(prediction) - scale * 0.5 if prediction * error > 0 and self.mute_count < 16 else ZERO
            )
            self.peak = max(proven, self.peak * (1 - 2**-12), model.floor)
        if model.M == 2:
            self.dither_count += 1
            self.sign = -ONE if uniform(model.seed, self.dither_count) < 0.5 else ONE

        self.y = self.offset + float(sample)
        self.offset += float(sample * self.offset_rate)
        self.learner.counts[symbol] += 1
        self.mute_count = (
            self.mute_count + 1 if symbol == self.learner.mute_sequence[self.mute_count % 2] else 0
        )

    def adapt_corrections(self, error, from_neighbour, neighbours_residual, base_scale):
        c, mix_weight = self.mixer.c, self.mixer.mix_weight
        excitation = self.residual - from_neighbour - mix_weight[CROSS] * c[CROSS]
        own_error = error - (1 - mix_weight) * c
        c[LONG] = self.long.adapt(own_error[LONG], excitation, base_scale)
        self.quick.adapt(self.sample, base_scale, 1)
        c[SHORT] = self.short.adapt(own_error[SHORT], excitation, base_scale)
        c[PITCH] = self.pitch.predict(excitation, base_scale * base_scale, 1)
        c[CROSS] = self.cross.adapt(own_error[CROSS], neighbours_residual, base_scale)
        self.sum_corrections()

    def sum_corrections(self):
        c, base = self.mixer.c, self.main.prediction()
        if self.model.extended:
            c[QUICK] = self.quick.prediction() - base if self.quick.N else 0
            c[LOW] = self.main.partial[3] - base
        t = self.mixer.mix_weight * c
        self.correction = t[LONG] + t[CROSS]
        if self.model.extended:
            self.correction = self.correction + (t[SHORT] + t[PITCH]) + (t[QUICK] + t[LOW])

    def update_slow(self):
        for lattice in self.main, self.quick:
            lattice.decay = np.minimum(lattice.steady_decay, 1 - self.startup_rate * (1 / 16))
        self.scaling.update_slow(self.startup_rate)
        self.coupling.update_slow()
        self.offset_rate = max(self.startup_rate, f32(2**-11))
        self.startup_rate = max(self.startup_rate * (25 / 32), f32(2**-20))

    def decode_muted(self, symbol):
        model, M = self.model, self.model.M
        self.y = scale = 0.0
        self.residual = ZERO
        if M >= 8 and symbol > 0:
            steps = (M - 3) // 2
            down = max(steps - (symbol - 1) // 2, 0)
            span = bits_of(model.highest) - bits_of(model.lowest)
            rung = float(from_bits(bits_of(model.highest) - span * down * down // (steps * steps)))
            scale = rung * 2 / (M + 3)
            self.y = -rung if symbol % 2 == 0 else rung
        if M < 8:
            if symbol == 0 and self.unary_count > 0:
                scale = float(model.lowest) * 4 ** (self.unary_count - 1)
            self.unary_count = min(self.unary_count + 1, 41) if symbol > 0 else 0
        if scale > 0:
            self.unmute(clamp32(f32(scale), model.floor, model.ceiling))

    def unmute(self, scale):
        self.scaling.means[:] = self.scaling.base_scale = self.peak = scale
        self.scaling.boost = self.sign = ONE
        for lattice in self.main, self.quick:
            lattice.clear(scale)
        for part in self.long, self.short, self.cross:
            part.clear()
        self.pitch.reset()
        self.scaling.envelope_pitch.reset()
        self.mixer.c[:] = self.correction = ZERO
        self.mute_count, self.offset, self.startup_rate = 0, self.y, f32(1 / 4)
        self.update_slow()
