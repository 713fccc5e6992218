"""One sample of one channel at a variable rate: predict, quantize uniformly, code the index, adapt."""

import math

import numpy as np

from zerodelay.audio import shaper
from zerodelay.audio.plan import Plan
from zerodelay.audio.prediction import Outcome, Prediction, adapt, predict
from zerodelay.audio.predictor import reset
from zerodelay.audio.records import F32, ZERO, Memory, Record, clamp, larger, smaller
from zerodelay.audio.variable import entropy, quantizer, side_info, source
from zerodelay.audio.variable.entropy import ESCAPED, Context
from zerodelay.bitstream.range_coder import RangeCoder
from zerodelay.intrinsics import rarely
from zerodelay.jit import inline

# What an index of 0 counts as: no more than this in steps, and in scales, so that the scale can fall.
ZERO_STEPS, ZERO_SCALES = F32(1 / 4), F32(7 / 8)
ERROR_SHARE = F32(1 / 4)  # The predictors take the scale to be at least this much of the error.
WILD = F32(2.0**48)  # Beyond this a prediction could soon overflow, so the predictor begins again.


@inline
def step(
    plan: Plan,
    coder: RangeCoder,
    tables: Record,
    channel: Record,
    memory: Memory,
    neighbour: Record,
    weights_due: bool,
    opening: bool,
    dither: float,
    wanted: float,
) -> float:
    """Write `wanted`, or read a sample. If it is `opening` a self-contained block, it has a statement."""
    predictor, uniform, scaling = channel.predictor, channel.quantizer, channel.predictor.scaling
    prediction, predicted, context = Prediction(ZERO, ZERO, ZERO, ZERO), 0.0, Context(0, 0)
    if predictor.active:
        prediction = predict(plan, predictor, neighbour.predictor, scaling.ceiling)
        if rarely(not abs(prediction.own) < WILD):
            prediction = Prediction(ZERO, ZERO, ZERO, ZERO)
            reset(predictor, memory, predictor.offset, scaling.base_scale)
        predicted = predictor.offset + prediction.value
        context = entropy.context(quantizer.ratio(uniform, scaling.base_scale))
    centre, target, index = quantizer.centre(uniform, predicted), wanted, 0

    if coder.writing:
        source.watch(channel.source, uniform, predictor.active, wanted)
        source.note_magnitude(channel.source, wanted - predictor.offset)
        if channel.shaping:
            target += np.float64(shaper.feedback(channel.shaper))
        index = quantize(channel, context, centre, target)
    index = ESCAPED if opening else entropy.code(coder, tables, context, index)
    decoded = centre + index * uniform.step
    if rarely(index == ESCAPED):
        decoded, index = side_info.state(coder, tables, channel, memory, wanted, predicted)
    if not predictor.active:
        return 0.0

    scale, size = scaling.base_scale, uniform.size
    magnitude = larger(abs(F32(index)) * size, smaller(size * ZERO_STEPS, scale * ZERO_SCALES))
    magnitude = scale if index == ESCAPED else smaller(magnitude, scaling.ceiling)
    sample = F32(decoded - (predictor.offset + dither))
    if rarely(not abs(sample) <= scaling.ceiling):
        sample = clamp(sample, -scaling.ceiling, scaling.ceiling)
    weighting = larger(scale, abs(sample - prediction.value) * ERROR_SHARE)
    outcome = Outcome(sample, weighting, magnitude, magnitude / scale, weighting)
    adapt(plan, predictor, memory, neighbour.predictor, weights_due, prediction, outcome)
    if coder.writing and channel.shaping:
        shaper.feed_back(channel.shaper, F32(decoded - target), size)
    return float(decoded)


@inline
def quantize(channel: Record, context: Context, centre: float, target: float) -> int:
    """The index, or `ESCAPED` if a statement is needed first."""
    notes, uniform = channel.source, channel.quantizer
    if rarely(notes.stating) or not channel.predictor.active:
        return ESCAPED if notes.stating else 0
    steps = (target - centre) * uniform.inverse_step
    steps = np.rint(steps - math.copysign(notes.dead_zone, steps))
    fits = abs(steps) < entropy.reach(context, entropy.MAX_LARGE)
    if rarely(not (fits and quantizer.tolerates(uniform, target, centre + steps * uniform.step))):
        return ESCAPED
    return int(np.int64(steps))
