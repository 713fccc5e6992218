"""One channel's stages, and what happens to all of them at once: setting up, unmuting, restart points."""

import numpy as np

from zerodelay.audio import (
    coupling,
    dither,
    lattice,
    learner,
    limiter,
    mixer,
    modulation,
    mute,
    nlms,
    pitch,
    presets,
    quantizer,
    scale_factor,
    shaper,
)
from zerodelay.audio.mixer import CROSS, LONG, LOW_ORDER, PITCH, QUICK, SHORT
from zerodelay.audio.records import F32, ONE, ZERO, Record, clamp, larger, record
from zerodelay.audio.state_io import StateIO, multiple, positive
from zerodelay.bitstream.audio_model import AudioModel
from zerodelay.bitstream.config import Config
from zerodelay.core.mode import MAX_SAMPLE
from zerodelay.jit import helper, inline

CHANNEL = record(
    lattice=lattice.LATTICE,
    scaling=scale_factor.SCALING,
    modulation=modulation.MODULATION,
    mixer=mixer.MIXER,
    coupling=coupling.COUPLING,
    mute=mute.MUTE,
    limiter=limiter.LIMITER,
    dither=dither.DITHER,
    shaper=shaper.SHAPER,
    quantizer=quantizer.QUANTIZER,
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
    noise="f4",  # the variance of what quantizing left
    startup_rate="f4",  # the least rate of adaptation, high just after unmuting
    coupled="?",
    mixed="?",  # it has corrections
    extended="?",  # other than the long filter's and the neighbour's
    active="?",  # not muted at the start of this frame
)

FIRST_RATE, RATE_DECAY, LAST_RATE, OFFSET_RATE = F32(1 / 4), F32(25 / 32), F32(2.0**-20), F32(2.0**-11)
QUIETEST_FLOAT = 2.0**-40


def prepare(channel: Record, config: Config, model: AudioModel) -> None:
    levels, cross_taps = config.levels, model.cross_taps if config.channels > 1 else 0
    lattice.prepare(channel["lattice"], model.stages, model.forgetting, model)
    lattice.prepare(channel["quick"], model.quick_stages, model.quick_forgetting, model)
    nlms.prepare(channel["long"], model.long_taps, model.long_step)
    nlms.prepare(channel["short"], model.short_taps, model.short_step)
    nlms.prepare(channel["cross"], cross_taps, nlms.CROSS_STEP)
    # At the floor the inner levels are under half a step apart, so a quiet source comes back exactly.
    floor, ceiling = config.step * levels / 16, 2 * (config.full_scale if config.step else MAX_SAMPLE)
    scale_factor.prepare(channel["scaling"], model, floor or QUIETEST_FLOAT, ceiling)
    hangover = int(config.samplerate * presets.MUTE_HANGOVER)
    mute.prepare(channel["mute"], levels, hangover, config.step or QUIETEST_FLOAT, config.full_scale)
    quantizer.prepare(channel["quantizer"], model, levels, float(learner.expand(model, 1 - 1 / levels)))
    for name, rate in ("pitch", model.pitch_rate), ("envelope_pitch", model.pitch_rate / 2):
        channel[name]["lags"], channel[name]["rate"] = model.pitch_lags, rate
    channel["mixer"]["power"] = mixer.POWER_FLOOR
    channel["modulation"]["step"] = model.modulated * model.modulation_step / 64
    channel["extended"] = any((model.quick_stages, model.short_taps, cross_taps, model.pitch_lags))
    channel["mixed"] = any((channel["extended"], model.long_taps, model.coupled))
    channel["limiter"]["on"] = channel["mixed"] or levels < 16
    channel["dither"]["on"], channel["dither"]["seed"] = levels == 2, config.seed


@helper
def update_slow(channel: Record) -> None:
    """The work that need not be done at every frame."""
    rate = channel.startup_rate
    channel.startup_rate, channel.offset_rate = (
        larger(rate * RATE_DECAY, LAST_RATE),
        larger(rate, OFFSET_RATE),
    )
    lattice.update_slow(channel.lattice, rate)
    lattice.update_slow(channel.quick, rate)
    scale_factor.update_slow(channel.scaling, rate)
    coupling.update_slow(channel.coupling)


@helper
def unmute(channel: Record, sample: float, scale: F32) -> None:
    scale = clamp(scale, channel.scaling.floor, channel.scaling.ceiling)
    channel.scaling.means[:] = channel.scaling.base_scale = channel.limiter.peak = scale
    channel.scaling.boost = channel.dither.sign = ONE
    lattice.reset(channel.lattice, scale)
    lattice.reset(channel.quick, scale)
    nlms.reset(channel.long)
    nlms.reset(channel.short)
    nlms.reset(channel.cross)
    pitch.reset(channel.pitch)
    pitch.reset(channel.envelope_pitch)
    channel.mixer.corrections[:] = channel.shaper.pending[:] = 0
    channel.offset, channel.startup_rate = sample, FIRST_RATE
    channel.correction = channel.mute.mute_count = 0
    update_slow(channel)


@inline
def sum_corrections(channel: Record) -> None:
    """All but the one that waits for the neighbour's next sample."""
    mix, base = channel.mixer, lattice.prediction(channel.lattice)
    filters = mixer.weighted(mix, LONG) + mixer.weighted(mix, CROSS)
    if channel.extended:
        mix.corrections[QUICK] = lattice.prediction(channel.quick) - base if channel.quick.stages else ZERO
        mix.corrections[LOW_ORDER] = channel.lattice.partial[3] - base
        filters += mixer.weighted(mix, SHORT) + mixer.weighted(mix, PITCH)
        filters += mixer.weighted(mix, QUICK) + mixer.weighted(mix, LOW_ORDER)
    channel.correction = filters


@helper
def serialize(channel: Record, io: StateIO, precision: int) -> None:
    """Round the channel's state and write it, or read it."""
    mute.serialize(channel.mute, io)
    channel.startup_rate = clamp(positive(io, channel.startup_rate, LAST_RATE, 2), LAST_RATE, FIRST_RATE)
    scale_factor.serialize(channel.scaling, io)
    base_scale, resolution = channel.scaling.base_scale, 1 / (1 << precision)
    if channel.limiter.on:
        channel.limiter.peak = positive(io, channel.limiter.peak, base_scale, 1)
    scale = np.float64(base_scale)
    distance = np.float64(positive(io, F32(abs(channel.offset) + scale), base_scale, 0))
    channel.offset = multiple(io, channel.offset, max(scale * resolution, distance * 2.0**-53), distance / 2)
    lattice.serialize(channel.lattice, io, scale, resolution)
    if channel.mixed:
        lattice.serialize(channel.quick, io, scale, resolution)
        channel.mixer.corrections[LONG] = nlms.serialize(channel.long, io, scale, resolution)
        channel.mixer.corrections[SHORT] = nlms.serialize(channel.short, io, scale, resolution)
        channel.mixer.corrections[CROSS] = nlms.serialize(channel.cross, io, scale, resolution)
        channel.mixer.corrections[PITCH] = 0
        mixer.serialize(channel.mixer, io, resolution)
        sum_corrections(channel)
    if channel.coupled:
        coupling.serialize(channel.coupling, io, scale, resolution)
    if channel.modulation.step:
        modulation.serialize(channel.modulation, io)
    pitch.reset(channel.pitch)
    pitch.reset(channel.envelope_pitch)
    channel.residual, channel.dither.sign, channel.dither.dither_count = 0, ONE, 0
    update_slow(channel)
