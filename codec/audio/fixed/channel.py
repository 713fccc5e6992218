"""One channel at a fixed rate: its predictor, and the stages that M levels need besides."""

from zerodelay.audio import predictor, shaper
from zerodelay.audio.fixed import dither, learner, limiter, mute, quantizer
from zerodelay.audio.predictor import QUIETEST_FLOAT
from zerodelay.audio.presets import MUTE_HANGOVER
from zerodelay.audio.records import F32, ONE, Memory, Record, record
from zerodelay.audio.state_io import StateIO, positive
from zerodelay.jit import helper

CHANNEL = record(
    predictor=predictor.PREDICTOR,
    shaper=shaper.SHAPER,
    quantizer=quantizer.QUANTIZER,
    mute=mute.MUTE,
    limiter=limiter.LIMITER,
    dither=dither.DITHER,
    noise="f4",  # the variance of what quantizing left
)


@helper
def prepare(channel: Record, parameters: Record, number: int) -> None:
    levels, step = parameters.levels, parameters.step
    # At the floor the inner levels are under half a step apart, so a quiet source comes back exactly.
    predictor.prepare(channel.predictor, parameters, number, step * levels / 16 if step else QUIETEST_FLOAT)
    hangover = int(parameters.samplerate * MUTE_HANGOVER)
    mute.prepare(channel.mute, levels, hangover, step if step else QUIETEST_FLOAT, parameters.full_scale)
    quantizer.prepare(
        channel.quantizer, parameters.model, levels, learner.expand(parameters.model, 1 - 1 / levels)
    )
    shaper.prepare(channel.shaper, parameters.shape)
    channel.limiter.on = channel.predictor.mixed or levels < 16
    channel.dither.on, channel.dither.seed = levels == 2, parameters.seed


@helper
def unmute(channel: Record, memory: Memory, sample: float, scale: F32) -> None:
    predictor.reset(channel.predictor, memory, sample, scale)
    channel.limiter.peak, channel.dither.sign = channel.predictor.scaling.base_scale, ONE
    channel.shaper.pending[:] = channel.mute.mute_count = 0


@helper
def serialize(channel: Record, memory: Memory, io: StateIO, precision: int) -> None:
    """Round the channel's state and write it, or read it."""
    mute.serialize(channel.mute, io)
    predictor.serialize_scale(channel.predictor, io)
    if channel.limiter.on:
        channel.limiter.peak = positive(io, channel.limiter.peak, channel.predictor.scaling.base_scale, 1)
    predictor.serialize(channel.predictor, memory, io, precision)
    channel.dither.sign, channel.dither.dither_count = ONE, 0
