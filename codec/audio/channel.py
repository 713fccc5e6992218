"""One channel's stages, wired together. The encoder and the decoder run this same step."""

import numpy as np

from zerodelay.audio import blend, coupling, cues, gate, lattice, pitch, quantizer, scale, shaper, taps
from zerodelay.audio.blend import CROSS, LONG, LOW_ORDER, NEIGHBOUR, PITCH, QUICK, SHORT
from zerodelay.audio.records import F32, ONE, ZERO, Record, clamp, larger, record, smaller
from zerodelay.audio.tape import Tape, multiple, positive, whole
from zerodelay.generator import random_uniform
from zerodelay.jit import helper, inline
from zerodelay.vector import load, with_lane

CHANNEL = record(
    lattice=lattice.LATTICE,
    scale=scale.SCALE,
    cues=cues.CUES,
    blend=blend.BLEND,
    coupling=coupling.COUPLING,
    gate=gate.GATE,
    shaper=shaper.SHAPER,
    quantizer=quantizer.QUANTIZER,
    quick=lattice.LATTICE,
    long=taps.FILTER,
    short=taps.FILTER,
    cross=taps.FILTER,
    pitch=pitch.PITCH,
    pulse=pitch.PITCH,  # of the envelope
    offset="f8",  # a running mean. The stages see the signal less this, which a float32 can hold.
    seed="u8",
    tosses="i8",
    correction="f4",
    offset_rate="f4",
    sample="f4",
    residual="f4",
    noise="f4",  # the variance of what quantizing left
    direction="f4",  # -1 when a two-level quantizer is mirrored
    haste="f4",  # the least rate of learning, high just after waking
    peak="f4",  # a size that the input is known to have reached lately
    leeway="f4",  # in scales, how much further the prediction may go
    coupled="?",
    blended="?",
    elaborate="?",
    active="?",  # awake at the start of this frame
)

TENDING, STUDYING = 32, 4
"""Slow work is done once in so many frames."""

FIRST_HASTE, HASTE_DECAY, LAST_HASTE, OFFSET_RATE = F32(1 / 4), F32(25 / 32), F32(2.0**-20), F32(2.0**-11)
PEAK_MARGIN, DOUBT, PEAK_DECAY = F32(2), F32(1 / 2), F32(255 / 256)
GUARDED_BELOW = 16  # levels


@helper
def tend(channel: Record) -> None:
    haste = channel.haste
    channel.haste, channel.offset_rate = larger(haste * HASTE_DECAY, LAST_HASTE), larger(haste, OFFSET_RATE)
    lattice.tend(channel.lattice, haste)
    lattice.tend(channel.quick, haste)
    scale.tend(channel.scale, haste)
    coupling.tend(channel.coupling)


@helper
def wake(channel: Record, sample: float, size: F32) -> None:
    size = clamp(size, channel.scale.floor, channel.scale.ceiling)
    scale.wake(channel.scale, size)
    lattice.wake(channel.lattice, size)
    lattice.wake(channel.quick, size)
    taps.wake(channel.long)
    taps.wake(channel.short)
    taps.wake(channel.cross)
    pitch.forget(channel.pitch)
    pitch.forget(channel.pulse)
    channel.blend.corrections[:] = channel.shaper.pending[:] = 0
    channel.offset, channel.haste, channel.direction, channel.peak = sample, FIRST_HASTE, ONE, size
    channel.correction = channel.gate.heard = 0
    tend(channel)


@inline
def _correct(channel: Record) -> None:
    """Sum the corrections to the next prediction, but for the one that waits for the neighbour."""
    mix, base = channel.blend, lattice.prediction(channel.lattice)
    filters = blend.trusted(mix, LONG) + blend.trusted(mix, CROSS)
    if channel.elaborate:
        mix.corrections[QUICK] = lattice.prediction(channel.quick) - base if channel.quick.stages else ZERO
        mix.corrections[LOW_ORDER] = channel.lattice.partial[3] - base
        filters += blend.trusted(mix, SHORT) + blend.trusted(mix, PITCH)
        filters += blend.trusted(mix, QUICK) + blend.trusted(mix, LOW_ORDER)
    channel.correction = filters


@inline
def _choose(channel: Record, wanted: float, error: F32, size: F32) -> int:
    symbol = quantizer.nearest(channel.quantizer, error, size)
    if gate.must_steer(channel.gate, wanted):
        return gate.steer(channel.gate, symbol, error > channel.quantizer.levels[symbol] * size)
    return symbol


@inline
def _adapt_corrections(channel: Record, before: Record, error: F32, borrowed: F32, calm: F32) -> None:
    mix = channel.blend
    alone = channel.residual - borrowed - blend.trusted(mix, CROSS)
    if channel.long.taps:
        mix.corrections[LONG] = taps.adapt(channel.long, blend.miss(mix, LONG, error), alone, calm)
    if channel.elaborate:
        if channel.quick.stages:
            lattice.adapt(channel.quick, channel.sample, calm, ONE)
        if channel.short.taps:
            mix.corrections[SHORT] = taps.adapt(channel.short, blend.miss(mix, SHORT, error), alone, calm)
        if channel.pitch.lags:
            mix.corrections[PITCH] = pitch.forecast(channel.pitch, alone, calm * calm, 1)
        if channel.cross.taps:
            mix.corrections[CROSS] = taps.adapt(
                channel.cross, blend.miss(mix, CROSS, error), before.residual, calm
            )
    _correct(channel)


@inline
def _adapt_scale(channel: Record, symbol: np.uint64, size: F32, studying: bool) -> None:
    tables, steady = channel.quantizer, channel.scale.means[scale.STEADY]
    seen, surprise = tables.sizes[symbol] * size, tables.sizes[symbol] * channel.scale.boost
    # At its floor the scale does not answer to its weights. A model with cues has time at every frame.
    if (studying or channel.cues.step) and channel.scale.calm > channel.scale.floor:
        scale.study(channel.scale, surprise)
        if channel.cues.step:
            cues.study(channel.cues, channel.lattice, surprise, steady)
    if channel.pulse.lags:
        scale.foresee(channel.scale, pitch.forecast_size(channel.pulse, seen, steady))
    mix = scale.adapt(channel.scale, seen)
    if channel.cues.step:
        mix *= cues.factor(channel.cues, channel.lattice)
    scale.settle(channel.scale, mix, tables.holds[symbol], tables.rises[symbol])


@inline
def step(
    channel: Record, before: Record, studying: bool, encoding: bool, wanted: float, symbol: int
) -> tuple[int, float, float]:
    """Code one sample: `wanted` if `encoding`, else `symbol`.

    Returns the symbol, the decoded sample, and a refinement of the channel `before` this one.
    """
    tables, mix, calm, boost = channel.quantizer, channel.blend, channel.scale.calm, channel.scale.boost
    base, size, coupled = lattice.prediction(channel.lattice), calm * boost, channel.coupled and before.active
    prediction = own = base + channel.correction
    heard = borrowed = toward_copy = target = ZERO
    refinement = 0.0
    if coupled:
        heard, borrowed = before.residual, mix.trust[NEIGHBOUR] * before.residual
        own = prediction + borrowed
        toward_copy = channel.coupling.gain * before.sample - own
        prediction = own + channel.coupling.trust * toward_copy

    guarded, direction, reach = tables.count < GUARDED_BELOW, ONE, channel.scale.ceiling
    if guarded:
        direction, reach = (
            channel.direction,
            smaller(channel.peak * PEAK_MARGIN + size * channel.leeway, reach),
        )
    if not abs(prediction) <= reach:
        prediction = _held(prediction, reach)
    if encoding:
        target = F32(wanted - channel.offset) + shaper.feedback(channel.shaper) - prediction
        symbol = _choose(channel, wanted, target * direction, size)
    index = np.uint64(symbol)  # spares each look-up a test for a negative index
    error = tables.levels[index] * (size * direction)
    sample = prediction + error

    lattice.adapt(channel.lattice, sample, calm, boost)
    _adapt_scale(channel, index, size, studying)
    if encoding and channel.shaper.interval:
        shaper.hear(channel.shaper, error - target, size)
    if channel.blended:
        channel.sample, channel.residual, channel.noise = (
            sample,
            sample - base,
            tables.noises[index] * size * size,
        )
        if coupled:
            leak = (ONE - channel.coupling.trust) * mix.trust[
                NEIGHBOUR
            ] + channel.coupling.trust * channel.coupling.gain
            refinement = coupling.refinement(leak, before.noise, error, size)
        # These learn from their own error: behind a trusted copy, the final one would not answer to them.
        if studying:
            blend.study(mix, with_lane(load(mix.corrections, 0), NEIGHBOUR, heard), sample - own, calm)
            if coupled:
                coupling.study(channel.coupling, before.sample, sample, toward_copy, sample - own, size)
        _adapt_corrections(channel, before, sample - own, borrowed, calm)
    if guarded:
        _guard(channel, prediction, error, size)

    decoded = channel.offset + sample
    channel.offset += np.float64(sample * channel.offset_rate)
    tables.counts[index] += 1
    gate.listen(channel.gate, symbol)
    return symbol, decoded, refinement


@helper
def _held(prediction: F32, reach: F32) -> F32:
    return clamp(prediction, -reach, reach)


@inline
def _guard(channel: Record, prediction: F32, error: F32, size: F32) -> None:
    """An error that points outward proves the input to be beyond the prediction. Held near what was so
    proven, a predictor that rings cannot run away from a quantizer too coarse to pull it back.
    """
    proven = (abs(prediction) - size * DOUBT) * F32(prediction * error > 0)
    channel.peak = larger(proven, larger(channel.peak * PEAK_DECAY, channel.scale.floor))
    if channel.quantizer.count == 2:  # mirrored at random, so that no predictor can cancel the lean
        channel.tosses += 1
        channel.direction = -ONE if random_uniform(channel.seed, channel.tosses) < 0.5 else ONE


@helper
def carry(channel: Record, tape: Tape, detail: int) -> None:
    """Round the channel's state onto a tape, or take it from one."""
    fineness = 1 / (1 << detail)
    gate.carry(channel.gate, tape)
    channel.direction, channel.tosses = ONE, 0
    channel.haste = clamp(positive(tape, channel.haste, LAST_HASTE, 2), LAST_HASTE, FIRST_HASTE)
    scale.carry(channel.scale, tape)
    channel.peak = positive(tape, channel.peak, channel.scale.calm, 1)
    calm = float(channel.scale.calm)
    channel.offset = multiple(tape, channel.offset, calm * fineness, calm)
    lattice.carry(channel.lattice, tape, calm, fineness)
    if channel.blended:
        lattice.carry(channel.quick, tape, calm, fineness)
        channel.blend.corrections[LONG] = taps.carry(channel.long, tape, calm, fineness)
        channel.blend.corrections[SHORT] = taps.carry(channel.short, tape, calm, fineness)
        channel.blend.corrections[CROSS] = taps.carry(channel.cross, tape, calm, fineness)
        channel.blend.corrections[PITCH] = 0
        blend.carry(channel.blend, tape, fineness)
        _correct(channel)
    if channel.coupled:
        coupling.carry(channel.coupling, tape, calm, fineness)
    if channel.cues.step:
        cues.carry(channel.cues, tape)
    pitch.forget(channel.pitch)
    pitch.forget(channel.pulse)
    channel.residual = 0
    tend(channel)
