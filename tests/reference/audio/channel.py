"""One channel of format 1's audio mode, from a symbol to a value `y`."""

from .arithmetic import ONE, ZERO, bits_of, clamp32, f32, from_bits, uniform
from .learner import Learner
from .predictors import NEIGHBOUR
from .stages import Stages

MUTED = 48


class Channel(Stages):
    def __init__(self, model, number):
        super().__init__(model, number)
        self.learner, self.y = Learner(model), 0.0
        self.mute_count, self.unary_count, self.dither_count = MUTED, 0, 0
        self.noise = self.peak = self.sign = ZERO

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
        limit = min(self.peak * 2 + scale * 0.625, model.ceiling) if model.limited else model.ceiling
        prediction = self.predict(neighbour, limit)
        error = level.value * (scale * self.sign)
        self.sample = sample = prediction.value + error

        self.main.adapt(sample, scaling.base_scale, scaling.boost)
        scaling.adapt(level.magnitude * scale, level.magnitude * scaling.boost, weights_due, self.main)
        scaling.boost = min(scaling.boost * level.boost_gain + level.boost_step, f32(6))
        if model.mixed:
            self.residual, self.noise = sample - base, level.noise * scale * scale
            if self.coupled_to(neighbour):
                neighbour.y += coupling.refinement(
                    self.mixer.mix_weight[NEIGHBOUR], neighbour.noise, error, scale
                )
            if weights_due:
                self.update_weights(prediction, neighbour, scale, old_base_scale)
            self.adapt_corrections(prediction, neighbour, old_base_scale)
        if model.limited:
            outward = prediction.value * error > 0 and self.mute_count < 16
            proven = abs(prediction.value) - scale * 0.5 if outward else ZERO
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
            self.peak = clamp32(f32(scale), model.floor, model.ceiling)
            self.sign, self.mute_count = ONE, 0
            self.unmute(self.peak, self.y)
