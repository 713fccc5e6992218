"""Mixes the corrections to the main lattice's prediction, by weights that an LMS filter learns.

Lossless coders cascade their predictors, and take each in full. Here they adapt on a noisy decoded
signal, where one that has nothing to say would add noise, so each must earn its weight.
"""

import numpy as np

from zerodelay.audio.records import F32, ONE, Record, clamp, floats, record
from zerodelay.audio.state_io import StateIO, multiple, positive
from zerodelay.jit import helper, inline
from zerodelay.vector import LANES, Vector, at_least, at_most, load, lower_half, store

CORRECTIONS = 7
LONG, SHORT, CROSS, PITCH, QUICK, LOW_ORDER, NEIGHBOUR = range(CORRECTIONS)

MIXER = record(corrections=floats(LANES), mix_weight=floats(LANES), power=floats(LANES))

STEP, POWER_RATE, POWER_FLOOR, MAX_WEIGHT = F32(1 / 128), F32(1 / 64), F32(1 / 16), F32(1.5)
MAX_ERROR = F32(4)


@inline
def weighted(mixer: Record, which: int) -> F32:
    return F32(mixer.mix_weight[which] * mixer.corrections[which])


@inline
def own_error(mixer: Record, which: int, error: F32) -> F32:
    """The error as it would have been with one correction taken in full."""
    return F32(error - (ONE - mixer.mix_weight[which]) * mixer.corrections[which])


@inline
def update_weights(mixer: Record, inputs: Vector, error: F32, scale: F32) -> None:
    """One LMS step, with each correction normalized by its own power."""
    weight = ONE / scale
    corrections = at_least(at_most(inputs * weight, 1024.0), -1024.0)
    power = load(mixer.power, 0)
    power = power + (corrections * corrections + POWER_FLOOR - power) * POWER_RATE
    mix_weight = load(mixer.mix_weight, 0) + corrections / power * (
        clamp(error * weight, -MAX_ERROR, MAX_ERROR) * STEP
    )
    store(mixer.power, 0, lower_half(power))  # The corrections fill no more.
    store(mixer.mix_weight, 0, lower_half(at_least(at_most(mix_weight, MAX_WEIGHT), -MAX_WEIGHT)))


@helper
def serialize(mixer: Record, io: StateIO, resolution: float) -> None:
    for which in range(CORRECTIONS):
        power = mixer.power[which] = positive(io, mixer.power[which], POWER_FLOOR, 0)
        mixer.mix_weight[which] = multiple(
            io, mixer.mix_weight[which], resolution / max(1.0, np.float64(power)), 0.25
        )
