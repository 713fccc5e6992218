"""Learns how far to trust each correction to the main lattice's prediction."""

import numpy as np

from zerodelay.audio.records import F32, ONE, Record, clamp, floats, record
from zerodelay.audio.tape import Tape, multiple, positive
from zerodelay.jit import helper, inline
from zerodelay.vector import LANES, Vector, at_least, at_most, load, store

CORRECTIONS = 7
LONG, SHORT, CROSS, PITCH, QUICK, LOW_ORDER, NEIGHBOUR = range(CORRECTIONS)

BLEND = record(corrections=floats(LANES), trust=floats(LANES), power=floats(LANES))

STEP, POWER_RATE, POWER_FLOOR, MAX_TRUST = F32(1 / 128), F32(1 / 64), F32(1 / 16), F32(1.5)
MAX_ERROR = F32(4)


def prepare(blend: Record) -> None:
    blend["power"] = POWER_FLOOR


@inline
def trusted(blend: Record, which: int) -> F32:
    return F32(blend.trust[which] * blend.corrections[which])


@inline
def miss(blend: Record, which: int, error: F32) -> F32:
    """The error as it would have been with one correction taken in full."""
    return F32(error - (ONE - blend.trust[which]) * blend.corrections[which])


@inline
def study(blend: Record, used: Vector, error: F32, scale: F32) -> None:
    """One least-mean-squares step, with each correction normalized by its own power."""
    weight = ONE / scale
    corrections = at_least(at_most(used * weight, 1024.0), -1024.0)
    power = load(blend.power, 0)
    power = power + (corrections * corrections + POWER_FLOOR - power) * POWER_RATE
    trust = load(blend.trust, 0) + corrections / power * (clamp(error * weight, -MAX_ERROR, MAX_ERROR) * STEP)
    store(blend.power, 0, power)
    store(blend.trust, 0, at_least(at_most(trust, MAX_TRUST), -MAX_TRUST))


@helper
def carry(blend: Record, tape: Tape, fineness: float) -> None:
    for which in range(CORRECTIONS):
        power = blend.power[which] = positive(tape, blend.power[which], POWER_FLOOR, 0)
        blend.trust[which] = multiple(tape, blend.trust[which], fineness / max(1.0, np.float64(power)), 0.25)
