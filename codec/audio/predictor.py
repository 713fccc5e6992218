"""One channel's adaptive stages, and what happens to all at once: setting up, resetting, restart points."""

import numpy as np

from zerodelay.audio import coupling, lattice, mixer, modulation, nlms, pitch, scale_factor
from zerodelay.audio.mixer import CROSS, LONG, LOW_ORDER, PITCH, QUICK, SHORT
from zerodelay.audio.plan import compiled_plan_for
from zerodelay.audio.records import F32, ZERO, Memory, Record, clamp, larger, record
from zerodelay.audio.state_io import StateIO, multiple, positive
from zerodelay.bitstream.audio_model import AudioModel
from zerodelay.core.mode import MAX_SAMPLE
from zerodelay.jit import helper, inline
from zerodelay.vector import load, store

PREDICTOR = record(
    lattice=lattice.LATTICE,
    scaling=scale_factor.SCALING,
    modulation=modulation.MODULATION,
    mixer=mixer.MIXER,
    coupling=coupling.COUPLING,
    quick=lattice.LATTICE,
    long=nlms.FILTER,
    short=nlms.FILTER,
    cross=nlms.FILTER,
    pitch=pitch.PITCH,
    envelope_pitch=pitch.PITCH,
    offset="f8",  # a running mean. The stages see the signal less this, which a float32 can hold.
    correction="f4",  # to the main lattice's next prediction
    offset_rate="f4",
    sample="f4",
    residual="f4",  # the sample less the main lattice's prediction
    startup_rate="f4",  # the least rate of adaptation, high just after a reset
    coupled="?",
    mixed="?",  # it has corrections
    extended="?",  # other than the long filter's and the neighbour's
    active="?",  # not muted in this frame
)

FIRST_RATE, RATE_DECAY, LAST_RATE, OFFSET_RATE = F32(1 / 4), F32(25 / 32), F32(2.0**-20), F32(2.0**-11)
QUIETEST_FLOAT = 2.0**-40


@inline
def _cross_taps(parameters: Record) -> int:
    return int(parameters.model.cross_taps * (parameters.channels > 1))


@helper
def memory_length(parameters: Record) -> int:
    model = parameters.model
    filters = nlms.memory_length(model.long_taps) + nlms.memory_length(model.short_taps)
    return filters + nlms.memory_length(_cross_taps(parameters)) + 2 * pitch.memory_length(model.pitch_lags)


@helper
def prepare(predictor: Record, parameters: Record, number: int, floor: float) -> None:
    """For the channel of that number. `floor` is the least scale."""
    model, least_gain = parameters.model, 0.0 if parameters.levels else nlms.LEAST_GAIN
    lattice.prepare(predictor.lattice, model.stages, model.forgetting, model)
    lattice.prepare(predictor.quick, model.quick_stages, model.quick_forgetting, model)
    end = nlms.prepare(predictor.long, 0, model.long_taps, model.long_step, least_gain)
    end = nlms.prepare(predictor.short, end, model.short_taps, model.short_step, least_gain)
    end = nlms.prepare(predictor.cross, end, _cross_taps(parameters), nlms.CROSS_STEP, least_gain)
    end = pitch.prepare(predictor.pitch, end, model.pitch_lags, model.pitch_rate)
    pitch.prepare(predictor.envelope_pitch, end, model.pitch_lags, model.pitch_rate / 2)
    ceiling = 2 * (parameters.full_scale if parameters.step else MAX_SAMPLE)
    scale_factor.prepare(predictor.scaling, model, floor, ceiling)
    predictor.mixer.power[:] = mixer.POWER_FLOOR
    predictor.modulation.step = model.modulated * model.modulation_step / 64
    plan = compiled_plan_for(model, parameters.channels)
    predictor.extended, predictor.mixed, predictor.coupled = (
        plan.extended,
        plan.mixed,
        plan.coupled and number > 0,
    )


def state_numbers(model: AudioModel) -> int:
    """A little more than the numbers that `serialize_scale` and `serialize` write."""
    taps = model.long_taps + model.short_taps + model.cross_taps
    return 3 * (model.stages + model.quick_stages) + 2 * taps + 32 * model.modulated + 48


@helper
def update_slow(predictor: Record) -> None:
    """The work that need not be done at every frame."""
    rate = predictor.startup_rate
    predictor.startup_rate = larger(rate * RATE_DECAY, LAST_RATE)
    predictor.offset_rate = larger(rate, OFFSET_RATE)
    lattice.update_slow(predictor.lattice, rate)
    lattice.update_slow(predictor.quick, rate)
    scale_factor.update_slow(predictor.scaling, rate)
    coupling.update_slow(predictor.coupling)


@helper
def reset(predictor: Record, memory: Memory, sample: float, scale: F32) -> None:
    """Begin again after silence, from a first sample."""
    scale_factor.reset(predictor.scaling, scale)
    lattice.reset(predictor.lattice, predictor.scaling.base_scale)
    lattice.reset(predictor.quick, predictor.scaling.base_scale)
    for at in range(len(memory)):
        memory[at] = 0
    nlms.reset(predictor.long)
    nlms.reset(predictor.short)
    nlms.reset(predictor.cross)
    pitch.reset(predictor.pitch, memory)
    pitch.reset(predictor.envelope_pitch, memory)
    predictor.mixer.corrections[:] = predictor.correction = 0
    predictor.offset, predictor.startup_rate = sample, FIRST_RATE
    update_slow(predictor)


@helper
def forget(predictor: Record) -> None:
    """Drop the weights that outlast a `reset`, so that a muted channel has no state to send."""
    scaling, ties, phases = predictor.scaling, predictor.coupling, predictor.modulation
    store(scaling.weights, 0, load(scaling.prior_weights, 0))
    predictor.mixer.mix_weight[:], predictor.mixer.power[:] = 0, mixer.POWER_FLOOR
    ties.gain = ties.copy_weight = ties.power = ties.correlation = ties.energy = 0
    phases.inputs[:] = phases.gains[:] = phases.signed[:] = phases.unsigned[:] = 0


@inline
def sum_corrections(predictor: Record, extended: bool) -> None:
    """All but the one that waits for the neighbour's next sample."""
    mix, base = predictor.mixer, predictor.lattice.prediction
    filters = mixer.weighted(mix, LONG)
    if extended:
        filters += mixer.weighted(mix, CROSS)
        quick = predictor.quick
        mix.corrections[QUICK] = quick.prediction - base if quick.stages else ZERO
        mix.corrections[LOW_ORDER] = predictor.lattice.partial[3] - base
        filters += mixer.weighted(mix, SHORT) + mixer.weighted(mix, PITCH)
        filters += mixer.weighted(mix, QUICK) + mixer.weighted(mix, LOW_ORDER)
    predictor.correction = filters


@helper
def serialize_scale(predictor: Record, io: StateIO) -> None:
    """Round the state that `serialize` measures the rest by, and write it. Or read it."""
    predictor.startup_rate = clamp(positive(io, predictor.startup_rate, LAST_RATE, 2), LAST_RATE, FIRST_RATE)
    scale_factor.serialize(predictor.scaling, io)


@helper
def serialize(predictor: Record, memory: Memory, io: StateIO, precision: int) -> None:
    base_scale, resolution = predictor.scaling.base_scale, 1 / (1 << precision)
    scale = np.float64(base_scale)
    distance = np.float64(positive(io, F32(abs(predictor.offset) + scale), base_scale, 0))
    predictor.offset = multiple(
        io, predictor.offset, max(scale * resolution, distance * 2.0**-53), distance / 2
    )
    lattice.serialize(predictor.lattice, io, scale, resolution)
    if predictor.mixed:
        lattice.serialize(predictor.quick, io, scale, resolution)
        predictor.mixer.corrections[LONG] = nlms.serialize(predictor.long, memory, io, scale, resolution)
        predictor.mixer.corrections[SHORT] = nlms.serialize(predictor.short, memory, io, scale, resolution)
        predictor.mixer.corrections[CROSS] = nlms.serialize(predictor.cross, memory, io, scale, resolution)
        predictor.mixer.corrections[PITCH] = 0
        mixer.serialize(predictor.mixer, io, resolution)
        sum_corrections(predictor, predictor.extended)
    if predictor.coupled:
        coupling.serialize(predictor.coupling, io, scale, resolution)
    if predictor.modulation.step:
        modulation.serialize(predictor.modulation, io)
    pitch.reset(predictor.pitch, memory)
    pitch.reset(predictor.envelope_pitch, memory)
    predictor.residual = 0
    update_slow(predictor)
