"""What both rates do around their quantizers: predict a sample and its scale, and adapt to the decoded one.

This is the loop of any backward-adaptive ADPCM coder, such as G.726. The encoder runs the decoder's
own `predict` and `adapt`, so both learn from the decoded signal and no coefficient is sent.
"""

from typing import NamedTuple

import numpy as np

from zerodelay.audio import coupling, lattice, mixer, modulation, nlms, pitch, scale_factor
from zerodelay.audio.mixer import CROSS, LONG, NEIGHBOUR, PITCH, SHORT
from zerodelay.audio.predictor import sum_corrections
from zerodelay.audio.records import F32, ONE, ZERO, Record, clamp
from zerodelay.jit import inline
from zerodelay.vector import load, with_lane

WEIGHTS_INTERVAL, SLOW_INTERVAL = 4, 32  # in frames


class Prediction(NamedTuple):
    value: F32
    own: F32  # the value before it is drawn toward the neighbour's copy, and limited
    from_neighbour: F32  # the part of that which the neighbour's residual gave
    copy_correction: F32


class Outcome(NamedTuple):
    """What the quantizer made of a prediction."""

    sample: F32  # as decoded, less the channel's offset
    scale: F32  # the error's expected magnitude
    magnitude: F32  # the error's, as the scale should learn it
    ratio: F32  # the same over the base scale
    base_scale: F32  # the predictors weight this sample by its inverse


@inline
def predict(predictor: Record, neighbour: Record, limit: F32) -> Prediction:
    value = own = lattice.prediction(predictor.lattice) + predictor.correction
    from_neighbour = copy_correction = ZERO
    if predictor.coupled and neighbour.active:
        from_neighbour = predictor.mixer.mix_weight[NEIGHBOUR] * neighbour.residual
        own = value + from_neighbour
        copy_correction = predictor.coupling.gain * neighbour.sample - own
        value = own + predictor.coupling.copy_weight * copy_correction
    if not abs(value) <= limit:  # as a branch, so that nothing waits for it
        value = clamp(value, -limit, limit)
    return Prediction(value, own, from_neighbour, copy_correction)


@inline
def adapt(
    predictor: Record, neighbour: Record, weights_due: bool, prediction: Prediction, outcome: Outcome
) -> None:
    sample, base_scale = outcome.sample, outcome.base_scale
    residual = sample - lattice.prediction(predictor.lattice)
    if predictor.long.taps:  # here, where the processor would otherwise wait for the quantizer
        nlms.update_weights(predictor.long)
    lattice.adapt(predictor.lattice, sample, base_scale, predictor.scaling.boost)
    _update_scale(predictor, outcome.magnitude, outcome.ratio, weights_due)
    if predictor.mixed:
        predictor.sample, predictor.residual = sample, residual
        _update_corrections(predictor, neighbour, weights_due, prediction, outcome)
    predictor.offset += np.float64(sample * predictor.offset_rate)


@inline
def _update_corrections(
    predictor: Record, neighbour: Record, weights_due: bool, prediction: Prediction, outcome: Outcome
) -> None:
    base_scale = outcome.base_scale
    # These learn from their own error: behind a close copy, the final one would not answer to them.
    mix, sample, error = predictor.mixer, predictor.sample, predictor.sample - prediction.own
    if weights_due:
        coupled = predictor.coupled and neighbour.active
        inputs = with_lane(load(mix.corrections, 0), NEIGHBOUR, neighbour.residual if coupled else ZERO)
        mixer.update_weights(mix, inputs, error, base_scale)
        if coupled:
            correction, scale = prediction.copy_correction, outcome.scale
            coupling.update_weights(predictor.coupling, neighbour.sample, sample, correction, error, scale)
    excitation = predictor.residual - prediction.from_neighbour - mixer.weighted(mix, CROSS)
    if predictor.long.taps:
        _filter(predictor.long, mix, LONG, error, excitation, base_scale)
    if predictor.extended:
        if predictor.quick.stages:
            lattice.adapt(predictor.quick, sample, base_scale, ONE)
        if predictor.short.taps:
            nlms.update_weights(predictor.short)
            _filter(predictor.short, mix, SHORT, error, excitation, base_scale)
        if predictor.pitch.lags:
            mix.corrections[PITCH] = pitch.predict(predictor.pitch, excitation, base_scale * base_scale, 1)
        if predictor.cross.taps:
            nlms.update_weights(predictor.cross)
            _filter(predictor.cross, mix, CROSS, error, neighbour.residual, base_scale)
    sum_corrections(predictor)


@inline
def _filter(taps: Record, mix: Record, which: int, error: F32, newest: F32, base_scale: F32) -> None:
    mix.corrections[which] = nlms.adapt(taps, mixer.own_error(mix, which, error), newest, base_scale)


@inline
def _update_scale(predictor: Record, magnitude: F32, ratio: F32, weights_due: bool) -> None:
    scaling, steady = predictor.scaling, predictor.scaling.means[scale_factor.STEADY]
    # At its floor the scale does not answer to its weights. A modulated model has time at every frame.
    if (weights_due or predictor.modulation.step) and scaling.base_scale > scaling.floor:
        scale_factor.update_weights(scaling, ratio)
        if predictor.modulation.step:
            modulation.update_weights(predictor.modulation, ratio)
    if predictor.envelope_pitch.lags:
        expected = pitch.predict_magnitude(predictor.envelope_pitch, magnitude, steady)
        scale_factor.set_pitch_prediction(scaling, expected)
    mix = scale_factor.adapt(scaling, magnitude)
    if predictor.modulation.step:
        mix *= modulation.factor(predictor.modulation, predictor.lattice)
        if weights_due:
            modulation.update_gains(predictor.modulation, predictor.lattice, steady)
    scaling.base_scale = clamp(mix, scaling.floor, scaling.ceiling)
