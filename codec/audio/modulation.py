"""Modulates the scale by the waveform's phase: a voice is excited at one point of each period.

A backward-adaptive scale sees only past magnitudes, and so is late for each pulse. This is an LMS
regression of the next magnitude on the lattice's backward errors, which show the pulse coming.
"""

from zerodelay.audio.records import F32, ONE, Record, clamp, floats, record, smaller
from zerodelay.audio.state_io import StateIO, multiple
from zerodelay.jit import helper, inline
from zerodelay.vector import LANES, Vector, at_least, at_most, load, sqrt, store, total

MODULATION = record(
    inputs=floats(LANES),  # the lattice's backward errors, each over its typical magnitude
    gains=floats(LANES),
    signed=floats(LANES),
    unsigned=floats(LANES),
    step="f4",
)

MOST, MEAN_MAGNITUDE, MAX_CHANGE = F32(4), F32(13 / 16), F32(1 / 4)
DECAY, MAX_WEIGHT = F32(1 - 2.0**-13), F32(1 / 8)  # A steady signal would wind the weights up.


@inline
def _bounded(v: Vector, limit: F32) -> Vector:
    return at_least(at_most(v, limit), -limit)


@inline
def update_gains(modulation: Record, lattice: Record, steady: F32) -> None:
    """Normalize the backward errors. `steady` is a slow mean of the coded errors' magnitudes."""
    typical = sqrt(load(lattice.energy, 0) * (ONE - load(lattice.decay, 0)) * (steady * F32(1 / 2)))
    store(modulation.gains, 0, ONE / typical)


@inline
def update_weights(modulation: Record, ratio: F32) -> None:
    """Learn from an error of `ratio` times the base scale."""
    inputs, move = load(modulation.inputs, 0), (smaller(ratio, MOST) - ONE) * modulation.step
    signed = load(modulation.signed, 0) * DECAY + inputs * move
    unsigned = load(modulation.unsigned, 0) * DECAY + (abs(inputs) - MEAN_MAGNITUDE) * move
    store(modulation.signed, 0, _bounded(signed, MAX_WEIGHT))
    store(modulation.unsigned, 0, _bounded(unsigned, MAX_WEIGHT))


@inline
def factor(modulation: Record, lattice: Record) -> F32:
    inputs = _bounded(load(lattice.backward, 0) * load(modulation.gains, 0), MOST)
    store(modulation.inputs, 0, inputs)
    change = total(
        load(modulation.signed, 0) * inputs + load(modulation.unsigned, 0) * (abs(inputs) - MEAN_MAGNITUDE)
    )
    root = ONE + clamp(change, -MAX_CHANGE, MAX_CHANGE)
    return root * root


@helper
def serialize(modulation: Record, io: StateIO) -> None:
    for lane in range(LANES):
        modulation.signed[lane] = multiple(io, modulation.signed[lane], 1 / 128, 1 / 64)
        modulation.unsigned[lane] = multiple(io, modulation.unsigned[lane], 1 / 128, 1 / 64)
    modulation.inputs[:] = modulation.gains[:] = 0
