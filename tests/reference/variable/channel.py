"""One channel of format 2, from a payload to a value `y`."""

import numpy as np

from ..audio.arithmetic import ONE, ZERO, clamp32, f32
from ..audio.stages import Prediction, Stages
from ..audio.state import restore_stages
from ..fields import clamp
from .tables import ESCAPE, context


def half_octaves(n):
    return (2 + n % 2) * 2.0 ** (n // 2 - 1)


class Channel(Stages):
    def __init__(self, model, number, tables):
        super().__init__(model, number)
        self.tables = tables
        for nlms in self.long, self.short, self.cross:
            nlms.least_gain = 2.0**-100
        self.set_step(0, 0)

    def restore(self, old, numbers):
        self.active = numbers.integer(int(old.active)) != 0
        if self.active:
            self.set_step(numbers.integer(old.shift), numbers.integer(old.level, 3))
            restore_stages(self, old, numbers)

    def set_step(self, shift, level):
        self.shift, self.level = clamp(shift, 0, 80), clamp(level, 0, 180)
        self.grid = self.model.finest * 2**self.shift
        self.step = clamp(self.grid * (2 * half_octaves(self.level) - 1), self.model.least_step, 2.0**50)

    def centre(self, predicted):
        return (predicted + self.grid * 3 * 2**51) - self.grid * 3 * 2**51

    def read_sample(self, source, neighbour, opening, weights_due, dither):
        prediction, predicted, place = Prediction(), 0.0, (0, 0)
        if self.active:
            prediction = self.predict(neighbour, self.model.ceiling)
            if not abs(prediction.own) < 2.0**48:
                self.unmute(self.scaling.base_scale, self.offset)
                prediction = Prediction()
            predicted = self.offset + float(prediction.value)
            place = context(self.scaling.base_scale, self.step)
        index = ESCAPE if opening else self.tables.read_index(source, *place)
        if index is ESCAPE:
            y, index = self.read_statement(source, predicted)
        else:
            y = self.centre(predicted) + index * self.step
        if not self.active:
            return 0.0
        self.sample = clamp32(f32(y - (self.offset + dither)), -self.model.ceiling, self.model.ceiling)
        self.adapt(prediction, self.magnitude(index), neighbour, weights_due)
        return y

    def magnitude(self, index):
        size, base_scale = f32(self.step), self.scaling.base_scale
        if index is ESCAPE:
            return base_scale
        steps = np.int64(abs(index)).astype(f32)  # `f32` would round twice, by way of binary64
        return min(max(steps * size, min(size * 0.25, base_scale * 0.875)), self.model.ceiling)

    def adapt(self, prediction, magnitude, neighbour, weights_due):
        scaling, base = self.scaling, self.main.prediction()
        weighting = max(scaling.base_scale, abs(self.sample - prediction.value) * 0.25)
        self.main.adapt(self.sample, weighting, scaling.boost)
        scaling.adapt(magnitude, magnitude / scaling.base_scale, weights_due, self.main)
        if self.model.mixed:
            self.residual = self.sample - base
            if weights_due:
                self.update_weights(prediction, neighbour, weighting, weighting)
            self.adapt_corrections(prediction, neighbour, weighting)
        self.offset += float(self.sample * self.offset_rate)

    def read_statement(self, source, predicted):
        model, first = self.model, source.signed(0)
        if first == -1:
            self.active, self.residual = False, ZERO
            return 0.0, ESCAPE
        self.set_step(first if first >= 0 else -2 - first, model.usual_level + source.signed(3))
        wanted = self.step * half_octaves(clamp(2 + source.signed(2), -14, 96))
        scale = f32(clamp(wanted, float(model.floor), float(model.ceiling)))
        if first >= 0:
            index = self.tables.read_number(source, *context(scale, self.step))
            y = self.centre(predicted) + index * self.step
        else:
            size = np.dtype(model.dtype).itemsize
            x = np.array(source.raw(8 * size), f"u{size}").view(model.dtype).item()
            y, index = float(x) * model.gain if 2**-126 <= abs(x) <= 2**40 else 0.0, ESCAPE
        if self.active:
            self.scaling.means[:] = self.scaling.base_scale = scale
            self.scaling.boost = ONE
        else:
            self.unmute(scale, y)
            self.active = True
        return y, index
