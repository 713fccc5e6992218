"""Corrects the scale by where the waveform stands: a voice is excited at one phase of each period."""

from zerodelay.audio.records import F32, ONE, Record, clamp, floats, record, smaller
from zerodelay.audio.tape import Tape, multiple
from zerodelay.jit import helper, inline
from zerodelay.vector import LANES, at_least, at_most, load, sqrt, store, total

CUES = record(
    seen=floats(LANES),  # the lattice's backward errors, each over its usual size
    signed=floats(LANES),
    unsigned=floats(LANES),
    step="f4",
)

MOST, MEAN_SIZE, MAX_CHANGE = F32(4), F32(13 / 16), F32(1 / 2)


@inline
def adapt(cues: Record, lattice: Record, size: F32, steady: F32) -> F32:
    """Learn from an error of `size` times the scale. Returns the factor for the next scale."""
    seen, move = load(cues.seen, 0), (smaller(size, MOST) - ONE) * cues.step
    signed = load(cues.signed, 0) + seen * move
    unsigned = load(cues.unsigned, 0) + (abs(seen) - MEAN_SIZE) * move
    usual = sqrt(load(lattice.energy, 0) * (ONE - load(lattice.keep, 0)) * (steady * F32(1 / 2)))
    seen = at_least(at_most(load(lattice.backward, 0) / usual, MOST), -MOST)
    store(cues.signed, 0, signed)
    store(cues.unsigned, 0, unsigned)
    store(cues.seen, 0, seen)
    root = ONE + clamp(total(signed * seen + unsigned * (abs(seen) - MEAN_SIZE)), -MAX_CHANGE, MAX_CHANGE)
    return root * root


@helper
def carry(cues: Record, tape: Tape) -> None:
    for lane in range(LANES):
        cues.signed[lane] = multiple(tape, cues.signed[lane], 1 / 128, 1 / 64)
        cues.unsigned[lane] = multiple(tape, cues.unsigned[lane], 1 / 128, 1 / 64)
    cues.seen[:] = 0
