"""What both rates do around their quantizers: predict a sample and its scale, and adapt to the decoded one.

This is the loop of any backward-adaptive ADPCM coder, such as G.726. The encoder runs the decoder's
own `predict` and `adapt`, so both learn from the decoded signal and no coefficient is sent.
"""

from typing import NamedTuple

import numpy as np

from zerodelay.audio import coupling, lattice, mixer, modulation, nlms, pitch, scale_factor
from zerodelay.audio.mixer import CROSS, LONG, NEIGHBOUR, PITCH, SHORT
from zerodelay.audio.plan import Plan
from zerodelay.audio.predictor import sum_corrections
from zerodelay.audio.records import F32, ONE, ZERO, Memory, Record, clamp
from zerodelay.intrinsics import rarely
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
def follows(plan: Plan, predictor: Record, neighbour: Record) -> bool:
    return bool(plan.coupled and predictor.coupled and neighbour.active)


@inline
def predict(plan: Plan, predictor: Record, neighbour: Record, limit: F32) -> Prediction:
    value = own = predictor.lattice.prediction
    from_neighbour = copy_correction = ZERO
    if plan.mixed:
        value = own = value + predictor.correction
    if follows(plan, predictor, neighbour):
        from_neighbour = predictor.mixer.mix_weight[NEIGHBOUR] * neighbour.residual
        own = value + from_neighbour
        copy_correction = predictor.coupling.gain * neighbour.sample - own
        value = own + predictor.coupling.copy_weight * copy_correction
    if rarely(not abs(value) <= limit):
        value = clamp(value, -limit, limit)
    return Prediction(value, own, from_neighbour, copy_correction)


@inline
def adapt(
    plan: Plan,
    predictor: Record,
    memory: Memory,
    neighbour: Record,
    weights_due: bool,
    prediction: Prediction,
    outcome: Outcome,
) -> None:
    sample, base_scale = outcome.sample, outcome.base_scale
    residual = sample - predictor.lattice.prediction
    if plan.long_taps:  # here, where the processor would otherwise wait for the quantizer
        nlms.update_weights(predictor.long, memory, plan.long_taps)
    lattice.adapt(predictor.lattice, plan.stages, sample, base_scale, predictor.scaling.boost)
    _update_scale(plan, predictor, memory, outcome, weights_due)
    if plan.mixed:
        predictor.sample, predictor.residual = sample, residual
        _update_corrections(plan, predictor, memory, neighbour, weights_due, prediction, outcome)
    predictor.offset += np.float64(sample * predictor.offset_rate)


@inline
def _update_corrections(
    plan: Plan,
    predictor: Record,
    memory: Memory,
    neighbour: Record,
    weights_due: bool,
    prediction: Prediction,
    outcome: Outcome,
) -> None:
    # These learn from their own error: behind a close copy, the final one would not answer to them.
    mix, sample, base_scale = predictor.mixer, outcome.sample, outcome.base_scale
    error = sample - prediction.own
    if weights_due:
        coupled = follows(plan, predictor, neighbour)
        inputs = with_lane(load(mix.corrections, 0), NEIGHBOUR, neighbour.residual if coupled else ZERO)
        mixer.update_weights(mix, inputs, error, base_scale)
        if coupled:
            correction, scale = prediction.copy_correction, outcome.scale
            coupling.update_weights(predictor.coupling, neighbour.sample, sample, correction, error, scale)
    excitation = predictor.residual - prediction.from_neighbour
    if plan.extended:
        excitation -= mixer.weighted(mix, CROSS)
    if plan.long_taps:
        own_error = mixer.own_error(mix, LONG, error)
        mix.corrections[LONG] = nlms.adapt(
            predictor.long, memory, plan.long_taps, own_error, excitation, base_scale
        )
    if plan.extended:
        _update_extensions(predictor, memory, neighbour.residual, outcome, error, excitation)
    sum_corrections(predictor, plan.extended)


@inline
def _update_extensions(
    predictor: Record, memory: Memory, other: F32, outcome: Outcome, error: F32, excitation: F32
) -> None:
    mix, base_scale = predictor.mixer, outcome.base_scale
    if predictor.quick.stages:
        lattice.adapt(predictor.quick, predictor.quick.stages, outcome.sample, base_scale, ONE)
    _filter(predictor.short, memory, mix, SHORT, error, excitation, base_scale)
    if predictor.pitch.lags:
        mix.corrections[PITCH] = pitch.predict(
            predictor.pitch, memory, excitation, base_scale * base_scale, 1
        )
    _filter(predictor.cross, memory, mix, CROSS, error, other, base_scale)


@inline
def _filter(
    taps: Record, memory: Memory, mix: Record, which: int, error: F32, newest: F32, scale: F32
) -> None:
    if taps.taps:
        nlms.update_weights(taps, memory, taps.taps)
        mix.corrections[which] = nlms.adapt(
            taps, memory, taps.taps, mixer.own_error(mix, which, error), newest, scale
        )


@inline
def _update_scale(plan: Plan, predictor: Record, memory: Memory, outcome: Outcome, weights_due: bool) -> None:
    scaling, steady = predictor.scaling, predictor.scaling.means[scale_factor.STEADY]
    # At its floor the scale does not answer to its weights. A modulated model has time at every frame.
    if (weights_due or plan.modulated) and scaling.base_scale > scaling.floor:
        scale_factor.update_weights(scaling, outcome.ratio, plan.extended)
        if plan.modulated:
            modulation.update_weights(predictor.modulation, outcome.ratio)
    if plan.extended and predictor.envelope_pitch.lags:
        expected = pitch.predict_magnitude(predictor.envelope_pitch, memory, outcome.magnitude, steady)
        scale_factor.set_pitch_prediction(scaling, expected)
    mix = scale_factor.adapt(scaling, outcome.magnitude, plan.extended)
    if plan.modulated:
        mix *= modulation.factor(predictor.modulation, predictor.lattice)
        if weights_due:
            modulation.update_gains(predictor.modulation, predictor.lattice, steady)
    scaling.base_scale = clamp(mix, scaling.floor, scaling.ceiling)
