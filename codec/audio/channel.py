"""One channel's stages, and what happens to all of them at once: tending, waking, restart points."""

import numpy as np

from zerodelay.audio import blend, coupling, cues, gate, guard, lattice, pitch, quantizer, scale, shaper, taps
from zerodelay.audio.blend import CROSS, LONG, LOW_ORDER, PITCH, QUICK, SHORT
from zerodelay.audio.records import F32, ONE, ZERO, Record, clamp, larger, record
from zerodelay.audio.tape import Tape, multiple, positive
from zerodelay.jit import helper, inline

CHANNEL = record(
    lattice=lattice.LATTICE,
    scale=scale.SCALE,
    cues=cues.CUES,
    blend=blend.BLEND,
    coupling=coupling.COUPLING,
    gate=gate.GATE,
    guard=guard.GUARD,
    shaper=shaper.SHAPER,
    quantizer=quantizer.QUANTIZER,
    quick=lattice.LATTICE,
    long=taps.FILTER,
    short=taps.FILTER,
    cross=taps.FILTER,
    pitch=pitch.PITCH,
    pulse=pitch.PITCH,  # of the envelope
    offset="f8",  # a running mean. The stages see the signal less this, which a float32 can hold.
    correction="f4",  # to the main lattice's next prediction
    offset_rate="f4",
    sample="f4",
    residual="f4",  # the sample less the main lattice's prediction
    noise="f4",  # the variance of what quantizing left
    haste="f4",  # the least rate of learning, high just after waking
    coupled="?",
    blended="?",  # it has corrections
    elaborate="?",  # other than the long filter's and the neighbour's
    active="?",  # awake at the start of this frame
)

FIRST_HASTE, HASTE_DECAY, LAST_HASTE, OFFSET_RATE = F32(1 / 4), F32(25 / 32), F32(2.0**-20), F32(2.0**-11)


@helper
def tend(channel: Record) -> None:
    """The work that need not be done at every frame."""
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
    channel.offset, channel.haste = sample, FIRST_HASTE
    channel.guard.direction, channel.guard.peak = ONE, size
    channel.correction = channel.gate.heard = 0
    tend(channel)


@inline
def sum_corrections(channel: Record) -> None:
    """All but the one that waits for the neighbour's next sample."""
    mix, base = channel.blend, lattice.prediction(channel.lattice)
    filters = blend.trusted(mix, LONG) + blend.trusted(mix, CROSS)
    if channel.elaborate:
        mix.corrections[QUICK] = lattice.prediction(channel.quick) - base if channel.quick.stages else ZERO
        mix.corrections[LOW_ORDER] = channel.lattice.partial[3] - base
        filters += blend.trusted(mix, SHORT) + blend.trusted(mix, PITCH)
        filters += blend.trusted(mix, QUICK) + blend.trusted(mix, LOW_ORDER)
    channel.correction = filters


@helper
def carry(channel: Record, tape: Tape, detail: int) -> None:
    """Round the channel's state onto a tape, or take it from one."""
    fineness = 1 / (1 << detail)
    gate.carry(channel.gate, tape)
    channel.haste = clamp(positive(tape, channel.haste, LAST_HASTE, 2), LAST_HASTE, FIRST_HASTE)
    scale.carry(channel.scale, tape)
    guard.carry(channel.guard, tape, channel.scale.calm)
    calm = np.float64(channel.scale.calm)
    distance = np.float64(positive(tape, F32(abs(channel.offset) + calm), channel.scale.calm, 0))
    channel.offset = multiple(tape, channel.offset, max(calm * fineness, distance * 2.0**-53), distance / 2)
    lattice.carry(channel.lattice, tape, calm, fineness)
    if channel.blended:
        lattice.carry(channel.quick, tape, calm, fineness)
        channel.blend.corrections[LONG] = taps.carry(channel.long, tape, calm, fineness)
        channel.blend.corrections[SHORT] = taps.carry(channel.short, tape, calm, fineness)
        channel.blend.corrections[CROSS] = taps.carry(channel.cross, tape, calm, fineness)
        channel.blend.corrections[PITCH] = 0
        blend.carry(channel.blend, tape, fineness)
        sum_corrections(channel)
    if channel.coupled:
        coupling.carry(channel.coupling, tape, calm, fineness)
    if channel.cues.step:
        cues.carry(channel.cues, tape)
    pitch.forget(channel.pitch)
    pitch.forget(channel.pulse)
    channel.residual = 0
    tend(channel)
