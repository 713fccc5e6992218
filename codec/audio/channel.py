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
    prediction="f4",
    sample="f4",
    residual="f4",
    noise="f4",  # the variance of what quantizing left
    direction="f4",  # -1 when a two-level quantizer is mirrored
    haste="f4",  # the least rate of learning, high just after waking
    peak="f4",  # a size that the input is known to have reached lately
    leeway="f4",  # in scales, how much further the prediction may go
    coupled="?",
    blended="?",
    active="?",  # awake at the start of this frame
)

FIRST_HASTE, HASTE_DECAY, LAST_HASTE, OFFSET_RATE = F32(1 / 4), F32(127 / 128), F32(2.0**-20), F32(2.0**-11)
PEAK_MARGIN, DOUBT, PEAK_DECAY = F32(2), F32(1 / 2), F32(255 / 256)


@helper
def wake(channel: Record, sample: float) -> None:
    size = clamp(
        F32(abs(sample) / (4 * np.float64(channel.leeway))), channel.scale.floor, channel.scale.ceiling
    )
    scale.wake(channel.scale, size)
    lattice.wake(channel.lattice, size)
    lattice.wake(channel.quick, size)
    taps.wake(channel.long)
    taps.wake(channel.short)
    taps.wake(channel.cross)
    pitch.forget(channel.pitch)
    pitch.forget(channel.pulse)
    channel.blend.corrections[:] = channel.shaper.errors[:] = channel.shaper.feedback = 0
    channel.offset, channel.haste, channel.direction = sample, FIRST_HASTE, ONE
    channel.prediction = channel.gate.heard = 0
    channel.peak = size


@inline
def _predict(channel: Record, base: F32) -> None:
    """All of the next prediction but what waits for the neighbour's next sample."""
    mix = channel.blend
    mix.corrections[QUICK] = channel.quick.prediction - base if channel.quick.stages else ZERO
    mix.corrections[LOW_ORDER] = channel.lattice.partial[3] - base
    filters = blend.trusted(mix, LONG) + (blend.trusted(mix, SHORT) + blend.trusted(mix, CROSS))
    others = blend.trusted(mix, PITCH) + (blend.trusted(mix, QUICK) + blend.trusted(mix, LOW_ORDER))
    channel.prediction = (base + filters) + others


@inline
def _choose(channel: Record, wanted: float, scaled: F32) -> int:
    symbol = quantizer.nearest(channel.quantizer, scaled)
    if gate.must_steer(channel.gate, wanted):
        return gate.steer(channel.gate, symbol, scaled > channel.quantizer.levels[symbol])
    return symbol


@inline
def _adapt_corrections(channel: Record, before: Record, error: F32, heard: F32, calm: F32) -> None:
    mix = channel.blend
    alone = channel.residual - (blend.trusted(mix, CROSS) + mix.trust[NEIGHBOUR] * heard)
    if channel.quick.stages:
        lattice.adapt(channel.quick, channel.sample, calm, ONE, channel.haste)
    if channel.long.taps:
        mix.corrections[LONG] = taps.adapt(channel.long, blend.miss(mix, LONG, error), alone, calm)
    if channel.short.taps:
        mix.corrections[SHORT] = taps.adapt(channel.short, blend.miss(mix, SHORT, error), alone, calm)
    if channel.pitch.lags:
        mix.corrections[PITCH] = pitch.forecast(channel.pitch, alone, calm * calm, 1)
    if channel.cross.taps:
        mix.corrections[CROSS] = taps.adapt(
            channel.cross, blend.miss(mix, CROSS, error), before.residual, calm
        )


@inline
def _adapt_scale(channel: Record, symbol: np.uint64, sample: F32) -> None:
    size, steady = channel.quantizer.sizes[symbol] * channel.scale.boost, channel.scale.means[scale.STEADY]
    forecast, factor = ZERO, ONE
    if channel.pulse.lags:
        forecast = pitch.forecast_size(channel.pulse, size * channel.scale.calm, steady)
    if channel.cues.step:
        factor = cues.adapt(channel.cues, channel.lattice, size, steady)
    scale.adapt(channel.scale, size, channel.quantizer.jumps[symbol], forecast, factor, sample, channel.haste)


@inline
def step(
    channel: Record, before: Record, encoding: bool, wanted: float, symbol: int
) -> tuple[int, float, float]:
    """Code one sample: `wanted` if `encoding`, else `symbol`.

    Returns the symbol, the decoded sample, and a refinement of the channel `before` this one.
    """
    tables, mix, calm, boost = channel.quantizer, channel.blend, channel.scale.calm, channel.scale.boost
    prediction = own = channel.prediction
    heard = toward_copy = trust = target = ZERO
    refinement = 0.0
    coupled = channel.coupled and before.active
    if coupled:
        heard, trust = before.residual, coupling.trust(channel.coupling)
        own = prediction + mix.trust[NEIGHBOUR] * heard
        toward_copy = channel.coupling.gain * before.sample - own
        prediction = own + trust * toward_copy

    size = calm * boost
    signed_size = size * channel.direction
    reach = smaller(channel.peak * PEAK_MARGIN + size * channel.leeway, channel.scale.ceiling)
    prediction = clamp(prediction, -reach, reach)
    if encoding:
        target = F32(wanted - channel.offset) + channel.shaper.feedback - prediction
        symbol = _choose(channel, wanted, target * (ONE / signed_size))
    index = np.uint64(symbol)  # spares each look-up a test for a negative index
    error = tables.levels[index] * signed_size
    sample = prediction + error
    # An error that points outward proves the input to be beyond the prediction. Held near what was
    # so proven, a predictor that rings cannot run away from a quantizer too coarse to pull it back.
    proven = abs(prediction) - size * DOUBT if prediction * error > 0 else ZERO
    channel.peak = larger(proven, larger(channel.peak * PEAK_DECAY, channel.scale.floor))

    residual = sample - channel.lattice.prediction
    base = channel.prediction = lattice.adapt(channel.lattice, sample, calm, boost, channel.haste)
    if encoding and channel.shaper.on:
        shaper.hear(channel.shaper, error - target, size)
    _adapt_scale(channel, index, sample)
    if channel.blended:
        channel.sample, channel.residual, channel.noise = sample, residual, tables.noises[index] * size * size
        used = with_lane(load(mix.corrections, 0), NEIGHBOUR, heard)
        # These learn from their own error: behind a trusted copy, the final one would not answer to them.
        _adapt_corrections(channel, before, sample - own, heard, calm)
        _predict(channel, base)
        if coupled:
            leak = (ONE - trust) * mix.trust[NEIGHBOUR] + trust * channel.coupling.gain
            refinement = coupling.refinement(leak, before.noise, error, size)
            coupling.adapt(channel.coupling, before.sample, sample, toward_copy, sample - own, size)
        blend.adapt(mix, used, sample - own, calm)

    decoded = channel.offset + sample
    channel.offset += np.float64(sample * larger(channel.haste, OFFSET_RATE))
    channel.haste = larger(channel.haste * HASTE_DECAY, LAST_HASTE)
    if tables.count == 2:  # mirrored at random, so that no predictor can cancel the lean
        channel.tosses += 1
        channel.direction = -ONE if random_uniform(channel.seed, channel.tosses) < 0.5 else ONE
    tables.counts[index] += 1
    gate.listen(channel.gate, symbol)
    return symbol, decoded, refinement


@helper
def carry(channel: Record, tape: Tape, detail: int) -> None:
    """Round the channel's state onto a tape, or take it from one."""
    fineness = 1 / (1 << detail)
    channel.gate.heard = max(0, min(whole(tape, channel.gate.heard, 0), gate.LULLABY))
    channel.direction, channel.tosses = ONE, 0
    channel.haste = clamp(positive(tape, channel.haste, LAST_HASTE, 2), LAST_HASTE, FIRST_HASTE)
    scale.carry(channel.scale, tape)
    channel.peak = positive(tape, channel.peak, channel.scale.calm, 1)
    calm = float(channel.scale.calm)
    channel.offset = multiple(tape, channel.offset, calm * fineness, calm)
    lattice.carry(channel.lattice, tape, calm, fineness)
    channel.prediction = channel.lattice.prediction
    if channel.blended:
        lattice.carry(channel.quick, tape, calm, fineness)
        channel.blend.corrections[LONG] = taps.carry(channel.long, tape, calm, fineness)
        channel.blend.corrections[SHORT] = taps.carry(channel.short, tape, calm, fineness)
        channel.blend.corrections[CROSS] = taps.carry(channel.cross, tape, calm, fineness)
        channel.blend.corrections[PITCH] = 0
        blend.carry(channel.blend, tape, fineness)
        _predict(channel, channel.prediction)
    if channel.coupled:
        coupling.carry(channel.coupling, tape, calm, fineness)
    if channel.cues.step:
        cues.carry(channel.cues, tape)
    pitch.forget(channel.pitch)
    pitch.forget(channel.pulse)
    channel.residual = 0
