"""The stages of a channel, which both formats share."""

from collections import namedtuple

import numpy as np

from .arithmetic import ONE, ZERO, clamp32, f32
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

Prediction = namedtuple("Prediction", "value own from_neighbour copy_correction", defaults=[ZERO] * 4)


class Stages:
    def __init__(self, model, number):
        self.model, self.follows = model, number > 0 and model.coupled
        self.main = Lattice(model.stages, model.forgetting, model)
        self.quick = Lattice(model.quick_stages, model.quick_forgetting, model)
        self.long = Nlms(model.long_taps, model.long_step)
        self.short = Nlms(model.short_taps, model.short_step)
        self.cross = Nlms(model.cross_taps, 5 / 256)
        self.pitch = Pitch(model.pitch_lags, model.pitch_rate)
        self.mixer, self.coupling = Mixer(), Coupling()
        self.scaling, self.active, self.offset = Scale(model), False, 0.0
        self.sample = self.residual = self.correction = self.startup_rate = self.offset_rate = ZERO

    def coupled_to(self, neighbour):
        return self.follows and neighbour.active

    def predict(self, neighbour, limit):
        prediction = own = self.main.prediction() + self.correction
        from_neighbour = copy_correction = ZERO
        if self.coupled_to(neighbour):
            from_neighbour = self.mixer.mix_weight[NEIGHBOUR] * neighbour.residual
            own = prediction + from_neighbour
            copy_correction = self.coupling.gain * neighbour.sample - own
            prediction = own + self.coupling.copy_weight * copy_correction
        return Prediction(clamp32(prediction, -limit, limit), own, from_neighbour, copy_correction)

    def update_weights(self, prediction, neighbour, scale, base_scale):
        coupled_now, error = self.coupled_to(neighbour), self.sample - prediction.own
        self.mixer.update_weights(neighbour.residual if coupled_now else ZERO, error, base_scale)
        if coupled_now:
            self.coupling.update_weights(
                neighbour.sample, self.sample, prediction.copy_correction, error, scale
            )

    def adapt_corrections(self, prediction, neighbour, base_scale):
        c, mix_weight = self.mixer.c, self.mixer.mix_weight
        excitation = self.residual - prediction.from_neighbour - mix_weight[CROSS] * c[CROSS]
        own_error = (self.sample - prediction.own) - (1 - mix_weight) * c
        c[LONG] = self.long.adapt(own_error[LONG], excitation, base_scale)
        self.quick.adapt(self.sample, base_scale, 1)
        c[SHORT] = self.short.adapt(own_error[SHORT], excitation, base_scale)
        c[PITCH] = self.pitch.predict(excitation, base_scale * base_scale, 1)
        c[CROSS] = self.cross.adapt(own_error[CROSS], neighbour.residual, base_scale)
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

    def unmute(self, scale, y):
        self.scaling.means[:] = self.scaling.base_scale = scale
        self.scaling.boost = ONE
        for lattice in self.main, self.quick:
            lattice.clear(scale)
        for part in self.long, self.short, self.cross:
            part.clear()
        self.pitch.reset()
        self.scaling.envelope_pitch.reset()
        self.mixer.c[:] = self.correction = ZERO
        self.offset, self.startup_rate = y, f32(1 / 4)
        self.update_slow()
