"""The short-term predictor: a gradient-adaptive lattice with Burg's update, on the decoded signal.

Its reflection coefficients stay within -1 and 1, so it is stable whatever it is fed. It departs from
the textbook in weighting each sample by 1 / scale, so that loud passages do not outvote quiet ones, and
in taking the forward errors as prefix sums of its prediction, so that sixteen stages advance at once.
"""

import numpy as np

from zerodelay.audio.records import F32, ONE, ZERO, Record, floats, record
from zerodelay.audio.state_io import StateIO, multiple, positive
from zerodelay.jit import helper, inline
from zerodelay.vector import (
    LANES,
    Vector,
    at_most,
    last_prefix_sum,
    load,
    prefix_sums,
    shift_in,
    shift_in_two,
    store,
)

MAX_STAGES = 64

LATTICE = record(
    backward=floats(MAX_STAGES),
    reflection=floats(MAX_STAGES),
    correlation=floats(MAX_STAGES),
    energy=floats(MAX_STAGES),
    partial=floats(MAX_STAGES),  # the predictions of order 1, 2, ...
    decay=floats(MAX_STAGES),
    steady_decay=floats(MAX_STAGES),
    stages="i8",
    prediction="f4",  # the last of `partial`
    damping="f4",
)

Edge = tuple[Vector, Vector, Vector]
ZEROS = np.zeros(LANES, F32)
STARTUP_SHARE = F32(1 / 16)


@helper
def prepare(lattice: Record, stages: int, forgetting: float, model: Record) -> None:
    lattice.stages, lattice.damping = stages, model.damping
    for stage in range(stages):
        lattice.steady_decay[stage] = 1 - forgetting / (1 + model.taper * stage)


@helper
def reset(lattice: Record, scale: F32) -> None:
    lattice.prediction = 0
    for stage in range(lattice.stages):
        lattice.backward[stage] = lattice.reflection[stage] = lattice.partial[stage] = 0
        lattice.correlation[stage], lattice.energy[stage] = 0, scale


@inline
def update_slow(lattice: Record, startup_rate: F32) -> None:
    for at in range(0, lattice.stages, LANES):
        store(lattice.decay, at, at_most(load(lattice.steady_decay, at), ONE - startup_rate * STARTUP_SHARE))


@inline
def _advance(lattice: Record, at: int, sample: F32, weight: F32, noise: F32, below: Edge) -> tuple[Edge, F32]:
    """Sixteen stages. Returns what the next sixteen need from them, and their share of the prediction."""
    partial, old = load(lattice.partial, at), load(lattice.reflection, at)
    backward, decay = load(lattice.backward, at), load(lattice.decay, at)
    correlation, energy = load(lattice.correlation, at), load(lattice.energy, at)
    # The coefficients lag a sample, and the sample enters last, so that little has to wait for it.
    reflection, slope = correlation / energy, shift_in(old, below[2])
    delayed = shift_in(backward, below[1]) + slope * shift_in_two(partial, below[0]) - slope * sample
    forward, weighted = sample - shift_in(partial, below[0]), backward * weight
    store(lattice.partial, at, prefix_sums(reflection * delayed))
    store(lattice.backward, at, delayed)
    store(lattice.reflection, at, reflection)
    store(lattice.correlation, at, correlation * decay + (weighted + weighted) * forward)
    store(lattice.energy, at, energy * decay + noise + weighted * backward + forward * weight * forward)
    return (partial, backward, old), last_prefix_sum(reflection * delayed)


@inline
def adapt(lattice: Record, stages: int, sample: F32, scale: F32, boost: F32) -> None:
    """Learn from a sample, weighted by 1 / scale, and predict the next."""
    # In an overload a few samples outweigh all others, and undamped they would make it ring.
    weight, noise = ONE / scale, scale * lattice.damping * (boost * boost * boost)
    zeros = load(ZEROS, 0)
    edge, prediction = _advance(lattice, 0, sample, weight, noise, (zeros, zeros, zeros - ONE))
    at = LANES
    while at < stages:
        edge = _advance(lattice, at, sample, weight, noise, edge)[0]
        partial = load(lattice.partial, at)  # A long lattice is short of throughput, so reuse this sum.
        store(lattice.partial, at, partial + prediction)
        prediction, at = prediction + partial[LANES - 1], at + LANES
    lattice.prediction = prediction


@helper
def serialize(lattice: Record, io: StateIO, scale: float, resolution: float) -> None:
    """Round each stage so that it moves the prediction by about `resolution` of the scale."""
    previous = F32(scale)
    for stage in range(lattice.stages - 1, -1, -1):
        previous = lattice.energy[stage] = positive(io, lattice.energy[stage], previous, 1)
    partial = ZERO
    for stage in range(lattice.stages):
        gain = max(1.0, np.sqrt(np.float64(lattice.energy[stage]) / lattice.energy[lattice.stages - 1]))
        reflection = multiple(io, lattice.reflection[stage], resolution / gain, min(gain / 8, 1.0))
        lattice.reflection[stage] = max(-1.0, min(reflection, 1.0))
        lattice.correlation[stage] = lattice.reflection[stage] * lattice.energy[stage]
        lattice.backward[stage] = multiple(io, lattice.backward[stage], scale * resolution, scale * gain)
        partial = lattice.partial[stage] = partial + lattice.reflection[stage] * lattice.backward[stage]
    lattice.prediction = partial
