"""The short-term predictor: a Burg lattice on the decoded signal, updated at every sample.

Its reflection coefficients stay within -1 and 1, so it is stable whatever it is fed. The forward
errors are the prefix sums of its prediction, so sixteen stages advance at once.
"""

import numpy as np

from zerodelay.audio.records import F32, ONE, ZERO, Record, floats, record
from zerodelay.audio.tape import Tape, multiple, positive
from zerodelay.bitstream.audio_model import AudioModel
from zerodelay.jit import helper, inline
from zerodelay.vector import LANES, at_most, load, prefix_sums, shift_in, store

MAX_STAGES = 64

LATTICE = record(
    backward=floats(MAX_STAGES),
    reflection=floats(MAX_STAGES),
    correlation=floats(MAX_STAGES),
    energy=floats(MAX_STAGES),
    partial=floats(MAX_STAGES),  # the predictions of order 1, 2, ...
    keep=floats(MAX_STAGES),
    stages="i8",
    damping="f4",
    prediction="f4",
)

HASTE_SHARE = F32(1 / 16)


def prepare(lattice: Record, stages: int, forgetting: float, model: AudioModel) -> None:
    lattice["stages"], lattice["damping"] = LANES * stages, model.damping
    lattice["keep"] = 1 - forgetting / (1 + model.taper * np.arange(MAX_STAGES))


@helper
def wake(lattice: Record, scale: F32) -> None:
    for stage in range(lattice.stages):
        lattice.backward[stage] = lattice.reflection[stage] = lattice.partial[stage] = 0
        lattice.correlation[stage], lattice.energy[stage] = 0, scale
    lattice.prediction = 0


@inline
def adapt(lattice: Record, sample: F32, scale: F32, boost: F32, haste: F32) -> F32:
    """Learn from a sample, weighted by 1 / scale, and predict the next."""
    weight = ONE / scale
    # In an overload a few samples outweigh all others, and undamped they would make it ring.
    noise = scale * lattice.damping * (boost * boost * boost)
    old_sum, new_sum, newest = ZERO, ZERO, sample
    for at in range(0, lattice.stages, LANES):
        partial, backward = load(lattice.partial, at), load(lattice.backward, at)
        forward = sample - shift_in(partial, old_sum)
        delayed = backward - load(lattice.reflection, at) * forward
        keep = at_most(load(lattice.keep, at), ONE - haste * HASTE_SHARE)
        correlation = load(lattice.correlation, at) * keep + forward * (backward * (weight + weight))
        energy = load(lattice.energy, at) * keep + noise + backward * backward * weight
        energy = energy + forward * forward * weight
        # Coefficients lag a sample, which costs nothing and keeps the division off the critical path.
        reflection, backward = (
            load(lattice.correlation, at) / load(lattice.energy, at),
            shift_in(delayed, newest),
        )
        sums = prefix_sums(reflection * backward) + new_sum
        store(lattice.correlation, at, correlation)
        store(lattice.energy, at, energy)
        store(lattice.reflection, at, reflection)
        store(lattice.backward, at, backward)
        store(lattice.partial, at, sums)
        old_sum, new_sum, newest = partial[LANES - 1], sums[LANES - 1], delayed[LANES - 1]
    lattice.prediction = new_sum
    return new_sum


@helper
def carry(lattice: Record, tape: Tape, scale: float, fineness: float) -> None:
    """Round each stage so that it moves the prediction by about `fineness` of the scale."""
    previous = F32(scale)
    for stage in range(lattice.stages - 1, -1, -1):
        previous = lattice.energy[stage] = positive(tape, lattice.energy[stage], previous, 1)
    prediction = ZERO
    for stage in range(lattice.stages):
        gain = max(1.0, np.sqrt(float(lattice.energy[stage]) / lattice.energy[lattice.stages - 1]))
        reflection = multiple(tape, lattice.reflection[stage], fineness / gain, min(gain / 8, 1.0))
        lattice.reflection[stage] = max(-1.0, min(reflection, 1.0))
        lattice.correlation[stage] = lattice.reflection[stage] * lattice.energy[stage]
        lattice.backward[stage] = multiple(tape, lattice.backward[stage], scale * fineness, scale * gain)
        prediction = lattice.partial[stage] = prediction + lattice.reflection[stage] * lattice.backward[stage]
    lattice.prediction = prediction
