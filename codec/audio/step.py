"""One sample of one channel. The encoder and the decoder run this same step."""

import numpy as np

from zerodelay.audio import blend, coupling, cues, gate, guard, lattice, pitch, quantizer, scale, shaper, taps
from zerodelay.audio.blend import CROSS, LONG, NEIGHBOUR, PITCH, SHORT
from zerodelay.audio.channel import sum_corrections
from zerodelay.audio.records import F32, ONE, ZERO, Record, clamp, smaller
from zerodelay.jit import inline
from zerodelay.vector import load, with_lane


@inline
def step(
    channel: Record, before: Record, studying: bool, encoding: bool, wanted: float, symbol: int
) -> tuple[int, float, float]:
    """Code `wanted` if `encoding`, else `symbol`.

    Returns the symbol, the decoded sample, and a refinement of the channel `before` this one.
    """
    tables, mix, link = channel.quantizer, channel.blend, channel.coupling
    calm, boost, base = channel.scale.calm, channel.scale.boost, lattice.prediction(channel.lattice)
    size, coupled = calm * boost, channel.coupled and before.active

    prediction = own = base + channel.correction
    heard = borrowed = toward_copy = target = ZERO
    if coupled:
        heard, borrowed = before.residual, mix.trust[NEIGHBOUR] * before.residual
        own = prediction + borrowed
        toward_copy = link.gain * before.sample - own
        prediction = own + link.trust * toward_copy
    direction, reach = ONE, channel.scale.ceiling
    if channel.guard.on:
        direction, reach = channel.guard.direction, smaller(guard.reach(channel.guard, size), reach)
    if not abs(prediction) <= reach:  # as a branch, so that nothing waits for it
        prediction = clamp(prediction, -reach, reach)

    if encoding:
        target = F32(wanted - channel.offset) + shaper.feedback(channel.shaper) - prediction
        symbol = _choose(channel, wanted, target * direction, size)
    index = np.uint64(symbol)  # spares each look-up a test for a negative index
    error = tables.levels[index] * (size * direction)
    sample, refinement = prediction + error, 0.0

    if channel.long.taps:  # here, where the processor would otherwise wait for the quantizer
        taps.sweep(channel.long)
    lattice.adapt(channel.lattice, sample, calm, boost)
    _adapt_scale(channel, index, size, studying)
    if encoding and channel.shaper.interval:
        shaper.hear(channel.shaper, error - target, size)
    if channel.blended:
        channel.sample, channel.residual = sample, sample - base
        channel.noise = tables.noises[index] * size * size
        if coupled:
            refinement = coupling.refinement(link, mix.trust[NEIGHBOUR], before.noise, error, size)
        # These learn from their own error: behind a trusted copy, the final one would not answer to them.
        if studying:
            blend.study(mix, with_lane(load(mix.corrections, 0), NEIGHBOUR, heard), sample - own, calm)
            if coupled:
                coupling.study(link, before.sample, sample, toward_copy, sample - own, size)
        _adapt_corrections(channel, before.residual, sample - own, borrowed, calm)
    if channel.guard.on:
        guard.adapt(
            channel.guard, prediction, ZERO if gate.drowsy(channel.gate) else error, size, channel.scale.floor
        )

    decoded = channel.offset + sample
    channel.offset += np.float64(sample * channel.offset_rate)
    tables.counts[index] += 1
    gate.listen(channel.gate, tables, symbol)
    return symbol, decoded, refinement


@inline
def _choose(channel: Record, wanted: float, error: F32, size: F32) -> int:
    symbol = quantizer.nearest(channel.quantizer, error, size)
    if gate.must_steer(channel.gate, wanted):
        return gate.steer(
            channel.gate, channel.quantizer, symbol, error > channel.quantizer.levels[symbol] * size
        )
    return symbol


@inline
def _adapt_corrections(channel: Record, neighbour: F32, error: F32, borrowed: F32, calm: F32) -> None:
    mix = channel.blend
    alone = channel.residual - borrowed - blend.trusted(mix, CROSS)
    if channel.long.taps:
        mix.corrections[LONG] = taps.adapt(channel.long, blend.miss(mix, LONG, error), alone, calm)
    if channel.elaborate:
        if channel.quick.stages:
            lattice.adapt(channel.quick, channel.sample, calm, ONE)
        if channel.short.taps:
            taps.sweep(channel.short)
            mix.corrections[SHORT] = taps.adapt(channel.short, blend.miss(mix, SHORT, error), alone, calm)
        if channel.pitch.lags:
            mix.corrections[PITCH] = pitch.forecast(channel.pitch, alone, calm * calm, 1)
        if channel.cross.taps:
            taps.sweep(channel.cross)
            mix.corrections[CROSS] = taps.adapt(channel.cross, blend.miss(mix, CROSS, error), neighbour, calm)
    sum_corrections(channel)


@inline
def _adapt_scale(channel: Record, symbol: np.uint64, size: F32, studying: bool) -> None:
    tables, steady = channel.quantizer, channel.scale.means[scale.STEADY]
    seen, surprise = tables.sizes[symbol] * size, tables.sizes[symbol] * channel.scale.boost
    # At its floor the scale does not answer to its weights. A model with cues has time at every frame.
    if (studying or channel.cues.step) and channel.scale.calm > channel.scale.floor:
        scale.study(channel.scale, surprise)
        if channel.cues.step:
            cues.study(channel.cues, surprise)
    if channel.pulse.lags:
        scale.foresee(channel.scale, pitch.forecast_size(channel.pulse, seen, steady))
    mix = scale.adapt(channel.scale, seen)
    if channel.cues.step:
        mix *= cues.factor(channel.cues, channel.lattice)
        if studying:
            cues.gauge(channel.cues, channel.lattice, steady)
    scale.settle(channel.scale, mix, tables.holds[symbol], tables.rises[symbol])
