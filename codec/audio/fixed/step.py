"""One sample of one channel at a fixed rate: predict, quantize to one of M levels, update."""

import numpy as np

from zerodelay.audio import coupling, scale_factor, shaper
from zerodelay.audio.fixed import dither, limiter, mute, quantizer
from zerodelay.audio.mixer import NEIGHBOUR
from zerodelay.audio.prediction import Outcome, Prediction, adapt, predict
from zerodelay.audio.records import F32, ZERO, Record, smaller
from zerodelay.jit import inline


@inline
def step(
    channel: Record, neighbour: Record, weights_due: bool, encoding: bool, wanted: float, symbol: int
) -> tuple[int, float, float]:
    """Code `wanted` if `encoding`, else `symbol`.

    Returns the symbol, the decoded sample, and a refinement of the neighbour's, which came just before.
    """
    predictor, sign, target = channel.predictor, channel.dither.sign, ZERO
    scale, limit = predictor.scaling.base_scale * predictor.scaling.boost, predictor.scaling.ceiling
    if channel.limiter.on:
        limit = smaller(limiter.limit(channel.limiter, scale), limit)
    prediction = predict(predictor, neighbour.predictor, limit)

    if encoding:
        target = F32(wanted - predictor.offset) + shaper.feedback(channel.shaper) - prediction.value
        symbol = quantize(channel, wanted, target * sign, prediction, scale)
    index = np.uint64(symbol)  # spares each look-up a test for a negative index
    error = channel.quantizer.levels[index] * (scale * sign)

    decoded, refinement = update(channel, neighbour, weights_due, prediction, scale, index, error)
    if encoding and channel.shaper.interval:
        shaper.feed_back(channel.shaper, error - target, scale)
    return symbol, decoded, refinement


@inline
def quantize(channel: Record, wanted: float, error: F32, prediction: Prediction, scale: F32) -> int:
    symbol = quantizer.nearest(channel.quantizer, error, scale)
    if mute.overrides(channel.mute, wanted):
        upward = error > channel.quantizer.levels[symbol] * scale
        predicted = (channel.predictor.offset + prediction.value) * channel.dither.sign
        return mute.override(channel.mute, channel.quantizer, symbol, upward, predicted, scale)
    return symbol


@inline
def update(
    channel: Record,
    neighbour: Record,
    weights_due: bool,
    prediction: Prediction,
    scale: F32,
    symbol: np.uint64,
    error: F32,
) -> tuple[float, float]:
    """Adapt every stage to the quantized error. Returns the decoded sample and the neighbour's refinement."""
    predictor, tables, scaling = channel.predictor, channel.quantizer, channel.predictor.scaling
    sample, magnitude, refinement = prediction.value + error, tables.magnitudes[symbol], 0.0
    if predictor.coupled and neighbour.predictor.active:
        weight = predictor.mixer.mix_weight[NEIGHBOUR]
        refinement = coupling.refinement(predictor.coupling, weight, neighbour.noise, error, scale)
    decoded, channel.noise = predictor.offset + sample, tables.noises[symbol] * scale * scale
    outcome = Outcome(sample, scale, magnitude * scale, magnitude * scaling.boost, scaling.base_scale)
    adapt(predictor, neighbour.predictor, weights_due, prediction, outcome)
    scale_factor.update_boost(scaling, tables.boost_gains[symbol], tables.boost_steps[symbol])
    if channel.limiter.on:
        evidence = ZERO if mute.mute_pending(channel.mute) else error
        limiter.adapt(channel.limiter, prediction.value, evidence, scale, scaling.floor)
        dither.advance(channel.dither)
    tables.counts[symbol] += 1
    mute.detect(channel.mute, tables, np.int64(symbol))
    return decoded, refinement
