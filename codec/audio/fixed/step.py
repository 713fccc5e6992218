"""One sample of one channel at a fixed rate: predict, quantize to one of M levels, update."""

from typing import NamedTuple

import numpy as np

from zerodelay.audio import coupling, scale_factor, shaper
from zerodelay.audio.fixed import dither, limiter, mute, quantizer
from zerodelay.audio.mixer import NEIGHBOUR
from zerodelay.audio.plan import Plan
from zerodelay.audio.prediction import Outcome, Prediction, adapt, follows, predict
from zerodelay.audio.records import F32, ONE, ZERO, Memory, Record, smaller
from zerodelay.intrinsics import rarely
from zerodelay.jit import inline


class Variant(NamedTuple):
    """What a kernel may take for constants."""

    plan: Plan
    encoding: bool
    dithered: bool


@inline
def step(
    variant: Variant,
    channel: Record,
    memory: Memory,
    neighbour: Record,
    weights_due: bool,
    wanted: float,
    symbol: int,
) -> tuple[int, float, float]:
    """Code `wanted` if encoding, else `symbol`.

    Returns the symbol, the decoded sample, and a refinement of the neighbour's, which came just before.
    """
    predictor, tables, scaling, plan = (
        channel.predictor,
        channel.quantizer,
        channel.predictor.scaling,
        variant.plan,
    )
    limited = plan.mixed or channel.limiter.on
    scale, limit, sign = (
        scaling.base_scale * scaling.boost,
        scaling.ceiling,
        channel.dither.sign if variant.dithered else ONE,
    )
    if limited:
        limit = smaller(limiter.limit(channel.limiter, scale), limit)
    prediction, target, refinement = predict(plan, predictor, neighbour.predictor, limit), ZERO, 0.0

    if variant.encoding:
        target = F32(wanted - predictor.offset) + shaper.feedback(channel.shaper) - prediction.value
        symbol = quantize(channel, wanted, target * sign, prediction, scale)
    index = np.uint64(symbol)  # spares each look-up a test for a negative index
    error, magnitude = tables.levels[index] * (scale * sign), tables.magnitudes[index]
    sample = prediction.value + error
    decoded = predictor.offset + sample

    if follows(plan, predictor, neighbour.predictor):
        weight = predictor.mixer.mix_weight[NEIGHBOUR]
        refinement = coupling.refinement(predictor.coupling, weight, neighbour.noise, error, scale)
    if plan.coupled:
        channel.noise = tables.noises[index] * scale * scale
    outcome = Outcome(sample, scale, magnitude * scale, magnitude * scaling.boost, scaling.base_scale)
    adapt(plan, predictor, memory, neighbour.predictor, weights_due, prediction, outcome)
    scale_factor.update_boost(scaling, tables.boost_gains[index], tables.boost_steps[index])
    if limited:
        evidence = ZERO if mute.mute_pending(channel.mute) else error
        limiter.adapt(channel.limiter, prediction.value, evidence, scale, scaling.floor)
    if variant.dithered:
        dither.advance(channel.dither)
    tables.counts[index] += 1
    mute.detect(channel.mute, tables, np.int64(index))
    if variant.encoding and channel.shaper.interval:
        shaper.feed_back(channel.shaper, error - target, scale)
    return symbol, decoded, refinement


@inline
def quantize(channel: Record, wanted: float, error: F32, prediction: Prediction, scale: F32) -> int:
    symbol = quantizer.nearest(channel.quantizer, error, scale)
    if rarely(mute.overrides(channel.mute, wanted)):
        upward = error > channel.quantizer.levels[symbol] * scale
        predicted = (channel.predictor.offset + prediction.value) * channel.dither.sign
        return mute.override(channel.mute, channel.quantizer, symbol, upward, predicted, scale)
    return symbol
