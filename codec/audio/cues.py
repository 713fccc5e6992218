"""Corrects the scale by where the waveform stands: a voice is excited at one phase of each period."""

from zerodelay.audio.records import F32, ONE, Record, clamp, floats, record, smaller
from zerodelay.audio.tape import Tape, multiple
from zerodelay.jit import helper, inline
from zerodelay.vector import LANES, Vector, at_least, at_most, load, sqrt, store, total

CUES = record(
    seen=floats(LANES),  # the lattice's backward errors, each over its usual size
    gains=floats(LANES),
    signed=floats(LANES),
    unsigned=floats(LANES),
    step="f4",
)

MOST, MEAN_SIZE, MAX_CHANGE = F32(4), F32(13 / 16), F32(1 / 4)
KEEP, MAX_WEIGHT = F32(1 - 2.0**-13), F32(1 / 8)  # A steady signal would wind the weights up.


@inline
def _bounded(v: Vector, limit: F32) -> Vector:
    return at_least(at_most(v, limit), -limit)


@inline
def gauge(cues: Record, lattice: Record, steady: F32) -> None:
    """Find the backward errors' usual sizes. `steady` is a slow mean of the coded errors' sizes."""
    usual = sqrt(load(lattice.energy, 0) * (ONE - load(lattice.keep, 0)) * (steady * F32(1 / 2)))
    store(cues.gains, 0, ONE / usual)


@inline
def study(cues: Record, surprise: F32) -> None:
    """Learn from an error of `surprise` times the calm scale."""
    seen, move = load(cues.seen, 0), (smaller(surprise, MOST) - ONE) * cues.step
    signed = load(cues.signed, 0) * KEEP + seen * move
    unsigned = load(cues.unsigned, 0) * KEEP + (abs(seen) - MEAN_SIZE) * move
    store(cues.signed, 0, _bounded(signed, MAX_WEIGHT))
    store(cues.unsigned, 0, _bounded(unsigned, MAX_WEIGHT))


@inline
def factor(cues: Record, lattice: Record) -> F32:
    seen = _bounded(load(lattice.backward, 0) * load(cues.gains, 0), MOST)
    store(cues.seen, 0, seen)
    change = total(load(cues.signed, 0) * seen + load(cues.unsigned, 0) * (abs(seen) - MEAN_SIZE))
    root = ONE + clamp(change, -MAX_CHANGE, MAX_CHANGE)
    return root * root


@helper
def carry(cues: Record, tape: Tape) -> None:
    for lane in range(LANES):
        cues.signed[lane] = multiple(tape, cues.signed[lane], 1 / 128, 1 / 64)
        cues.unsigned[lane] = multiple(tape, cues.unsigned[lane], 1 / 128, 1 / 64)
    cues.seen[:] = cues.gains[:] = 0
