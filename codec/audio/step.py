"""One sample of one channel: predict, quantize, update.

This is the loop of any backward-adaptive ADPCM coder, such as G.726. The encoder runs the decoder's
own `predict` and `update`, so both adapt from the decoded signal and no side information is sent.
"""

from typing import NamedTuple

import numpy as np

from zerodelay.audio import (
    coupling,
    dither,
    lattice,
    limiter,
    mixer,
    modulation,
    mute,
    nlms,
    pitch,
    quantizer,
    scale_factor,
    shaper,
)
from zerodelay.audio.channel import sum_corrections
from zerodelay.audio.mixer import CROSS, LONG, NEIGHBOUR, PITCH, SHORT
from zerodelay.audio.records import F32, ONE, ZERO, Record, clamp, smaller
from zerodelay.jit import inline
from zerodelay.vector import load, with_lane


class Prediction(NamedTuple):
    value: F32
    scale: F32  # the error's expected magnitude
    own: F32  # the value before it is drawn toward the neighbour's copy, and limited
    from_neighbour: F32  # the part of that which the neighbour's residual gave
    copy_correction: F32


@inline
def step(
    channel: Record, neighbour: Record, weights_due: bool, encoding: bool, wanted: float, symbol: int
) -> tuple[int, float, float]:
    """Code `wanted` if `encoding`, else `symbol`.

    Returns the symbol, the decoded sample, and a refinement of the neighbour's, which came just before.
    """
    prediction, sign, target = predict(channel, neighbour), channel.dither.sign, ZERO

    if encoding:
        target = F32(wanted - channel.offset) + shaper.feedback(channel.shaper) - prediction.value
        symbol = quantize(channel, wanted, target * sign, prediction)
    index = np.uint64(symbol)  # spares each look-up a test for a negative index
    error = channel.quantizer.levels[index] * (prediction.scale * sign)

    decoded, refinement = update(channel, neighbour, weights_due, prediction, index, error)
    if encoding and channel.shaper.interval:
        shaper.feed_back(channel.shaper, error - target, prediction.scale)
    return symbol, decoded, refinement


@inline
def predict(channel: Record, neighbour: Record) -> Prediction:
    scale, limit = channel.scaling.base_scale * channel.scaling.boost, channel.scaling.ceiling
    value = own = lattice.prediction(channel.lattice) + channel.correction
    from_neighbour = copy_correction = ZERO
    if channel.coupled and neighbour.active:
        from_neighbour = channel.mixer.mix_weight[NEIGHBOUR] * neighbour.residual
        own = value + from_neighbour
        copy_correction = channel.coupling.gain * neighbour.sample - own
        value = own + channel.coupling.copy_weight * copy_correction
    if channel.limiter.on:
        limit = smaller(limiter.limit(channel.limiter, scale), limit)
    if not abs(value) <= limit:  # as a branch, so that nothing waits for it
        value = clamp(value, -limit, limit)
    return Prediction(value, scale, own, from_neighbour, copy_correction)


@inline
def quantize(channel: Record, wanted: float, error: F32, prediction: Prediction) -> int:
    scale = prediction.scale
    symbol = quantizer.nearest(channel.quantizer, error, scale)
    if mute.overrides(channel.mute, wanted):
        upward = error > channel.quantizer.levels[symbol] * scale
        predicted = (channel.offset + prediction.value) * channel.dither.sign
        return mute.override(channel.mute, channel.quantizer, symbol, upward, predicted, scale)
    return symbol


@inline
def update(
    channel: Record,
    neighbour: Record,
    weights_due: bool,
    prediction: Prediction,
    symbol: np.uint64,
    error: F32,
) -> tuple[float, float]:
    """Adapt every stage to the quantized error. Returns the decoded sample and the neighbour's refinement."""
    sample, scale, base_scale = prediction.value + error, prediction.scale, channel.scaling.base_scale
    residual, refinement = sample - lattice.prediction(channel.lattice), 0.0
    if channel.long.taps:  # here, where the processor would otherwise wait for the quantizer
        nlms.update_weights(channel.long)
    lattice.adapt(channel.lattice, sample, base_scale, channel.scaling.boost)
    _update_scale(channel, symbol, scale, weights_due)
    if channel.mixed:
        channel.sample, channel.residual = sample, residual
        channel.noise = channel.quantizer.noises[symbol] * scale * scale
        if channel.coupled and neighbour.active:
            weight = channel.mixer.mix_weight[NEIGHBOUR]
            refinement = coupling.refinement(channel.coupling, weight, neighbour.noise, error, scale)
        _update_corrections(channel, neighbour, weights_due, prediction, base_scale)
    if channel.limiter.on:
        evidence = ZERO if mute.mute_pending(channel.mute) else error
        limiter.adapt(channel.limiter, prediction.value, evidence, scale, channel.scaling.floor)
        dither.advance(channel.dither)
    decoded = channel.offset + sample
    channel.offset += np.float64(sample * channel.offset_rate)
    channel.quantizer.counts[symbol] += 1
    mute.detect(channel.mute, channel.quantizer, np.int64(symbol))
    return decoded, refinement


@inline
def _update_corrections(
    channel: Record, neighbour: Record, weights_due: bool, prediction: Prediction, base_scale: F32
) -> None:
    # These learn from their own error: behind a close copy, the final one would not answer to them.
    mix, sample, error = channel.mixer, channel.sample, channel.sample - prediction.own
    if weights_due:
        coupled = channel.coupled and neighbour.active
        inputs = with_lane(load(mix.corrections, 0), NEIGHBOUR, neighbour.residual if coupled else ZERO)
        mixer.update_weights(mix, inputs, error, base_scale)
        if coupled:
            correction, scale = prediction.copy_correction, prediction.scale
            coupling.update_weights(channel.coupling, neighbour.sample, sample, correction, error, scale)
    excitation = channel.residual - prediction.from_neighbour - mixer.weighted(mix, CROSS)
    if channel.long.taps:
        _filter(channel.long, mix, LONG, error, excitation, base_scale)
    if channel.extended:
        if channel.quick.stages:
            lattice.adapt(channel.quick, sample, base_scale, ONE)
        if channel.short.taps:
            nlms.update_weights(channel.short)
            _filter(channel.short, mix, SHORT, error, excitation, base_scale)
        if channel.pitch.lags:
            mix.corrections[PITCH] = pitch.predict(channel.pitch, excitation, base_scale * base_scale, 1)
        if channel.cross.taps:
            nlms.update_weights(channel.cross)
            _filter(channel.cross, mix, CROSS, error, neighbour.residual, base_scale)
    sum_corrections(channel)


@inline
def _filter(taps: Record, mix: Record, which: int, error: F32, newest: F32, base_scale: F32) -> None:
    mix.corrections[which] = nlms.adapt(taps, mixer.own_error(mix, which, error), newest, base_scale)


@inline
def _update_scale(channel: Record, symbol: np.uint64, scale: F32, weights_due: bool) -> None:
    tables, scaling, steady = channel.quantizer, channel.scaling, channel.scaling.means[scale_factor.STEADY]
    magnitude, ratio = tables.magnitudes[symbol] * scale, tables.magnitudes[symbol] * scaling.boost
    # At its floor the scale does not answer to its weights. A modulated model has time at every frame.
    if (weights_due or channel.modulation.step) and scaling.base_scale > scaling.floor:
        scale_factor.update_weights(scaling, ratio)
        if channel.modulation.step:
            modulation.update_weights(channel.modulation, ratio)
    if channel.envelope_pitch.lags:
        expected = pitch.predict_magnitude(channel.envelope_pitch, magnitude, steady)
        scale_factor.set_pitch_prediction(scaling, expected)
    mix = scale_factor.adapt(scaling, magnitude)
    if channel.modulation.step:
        mix *= modulation.factor(channel.modulation, channel.lattice)
        if weights_due:
            modulation.update_gains(channel.modulation, channel.lattice, steady)
    scale_factor.finish(scaling, mix, tables.boost_gains[symbol], tables.boost_steps[symbol])
