"""The compiled entry points: frames of all channels, and their state at a restart point.

Samples are coded in place: an encoder finds its input where it leaves what a decoder will make of it.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from zerodelay.audio import predictor, shaper
from zerodelay.audio.fixed import channel as stages
from zerodelay.audio.fixed import learner as learning
from zerodelay.audio.fixed import mute
from zerodelay.audio.fixed.step import Variant, step
from zerodelay.audio.plan import Plan, resolved
from zerodelay.audio.prediction import SLOW_INTERVAL, WEIGHTS_INTERVAL
from zerodelay.audio.records import F32, Memory, Record, Records, record
from zerodelay.audio.state_io import StateIO
from zerodelay.bitstream import packing
from zerodelay.core.mode import Samples, Symbols
from zerodelay.intrinsics import flat, on_stack, rarely
from zerodelay.jit import helper, inline, kernel

SHARED = record(learner=learning.LEARNER, packing=packing.GROUPS)

SPARE_CHANNELS = 2  # after an encoder's own, on which it tries muting
TRIAL_SAMPLES = SPARE_CHANNELS * mute.SEQUENCE_LENGTH


@helper
def _code_muted(
    channel: Record, memory: Memory, encoding: bool, wanted: float, symbol: int
) -> tuple[int, float]:
    if encoding:
        symbol = mute.encode_muted(channel.mute, wanted)
    decoded, scale = mute.decode_muted(channel.mute, symbol)
    channel.predictor.residual = 0
    if scale:
        stages.unmute(channel, memory, decoded, F32(scale))
    return symbol, decoded


@inline
def _code_frames(
    variant: Variant,
    channels: Records,
    memory: Memory,
    learner: Record,
    position: int,
    samples: Samples,
    symbols: Symbols,
) -> int:
    """Of flat arrays. Returns the samples coded: it stops where a channel is due to be muted."""
    at, one = np.uint64(0), np.uint64(1)
    while at < len(samples):
        weights_due = position % WEIGHTS_INTERVAL == 0
        neighbour: Record = channels[len(channels) - 1]
        for number in range(len(channels)):
            channel: Record = channels[number]
            sample, symbol = samples[at], symbols[at] + 0
            channel.predictor.active = not mute.muted(channel.mute)
            if channel.predictor.active:
                symbol, samples[at], extra = step(
                    variant, channel, memory[number], neighbour, weights_due, sample, symbol
                )
                if variant.plan.coupled and number:
                    samples[at - one] += extra
            elif (sample if variant.encoding else symbol) == 0 and mute.stays(channel.mute):
                symbol, samples[at], channel.predictor.residual = 0, 0, 0
            else:
                symbol, samples[at] = _code_muted(channel, memory[number], variant.encoding, sample, symbol)
            if variant.encoding:
                symbols[at] = symbol
            neighbour, at = channel, at + one
        position += 1
        if (
            rarely(position % SLOW_INTERVAL == 0)
            and _update_slow(channels, learner, position)
            and variant.encoding
        ):
            break
    return int(np.int64(at))


@helper
def _update_slow(channels: Records, learner: Record, position: int) -> bool:
    """Returns whether a channel is due to be muted."""
    due = False
    for number in range(len(channels)):
        channel: Record = channels[number]
        if not mute.muted(channel.mute):
            predictor.update_slow(channel.predictor)
            if position & channel.shaper.interval - 1 == 0:
                shaper.design(channel.shaper, channel.predictor.lattice)
        if position & learner.block - 1 == 0:
            learning.update_histogram(learner, channel.quantizer)
            learning.draw(learner, channel.quantizer, position)
        due |= mute.due(channel.mute)
    return due


@helper
def _begin_trial(channels: Records, memory: Memory, number: int) -> int:
    """Copy a channel and its neighbour to the spare ones, about to be muted. Returns how many that is."""
    spare, first = len(channels) - SPARE_CHANNELS, max(number - 1, 0)
    count = min(spare, SPARE_CHANNELS)
    mute.begin(channels[number].mute)
    for offset in range(count):
        channels[spare + offset] = channels[first + offset]
        for at in range(memory.shape[1]):
            memory[spare + offset, at] = memory[first + offset, at]
        if not channels[spare + offset].mute.zero_run:  # Its future is unknown.
            channels[spare + offset].mute.mute_count = mute.SEQUENCE_LENGTH
    channels[spare].predictor.coupled = False
    return count


@helper
def _end_trial(channels: Records, number: int, count: int, heard: Samples) -> None:
    for at in range(len(heard)):
        state: Record = channels[max(number - 1, 0) + at % count].mute
        if state.sending and not abs(heard[at]) < state.tolerance:
            channels[number].mute.sending = False


@inline
def _try_muting(
    variant: Variant, channels: Records, memory: Memory, number: int, learner: Record, position: int
) -> None:
    """Send the mute sequence through a copy of a channel and its neighbour, and keep to it if it is quiet."""
    count, spare, at = _begin_trial(channels, memory, number), len(channels) - SPARE_CHANNELS, 0
    zeros, symbols = (
        on_stack(TRIAL_SAMPLES, np.float64)[: count * mute.SEQUENCE_LENGTH],
        on_stack(TRIAL_SAMPLES, np.uint8),
    )
    zeros[:], pair = 0, channels[spare : spare + count]
    while at < len(zeros):
        at += _code_frames(
            variant, pair, memory[spare:], learner, position + at // count, zeros[at:], symbols[at:]
        )
    _end_trial(channels, number, count, zeros)


@inline
def _run(
    plan: Plan,
    encoding: bool,
    channels: Records,
    memory: Memory,
    learner: Record,
    position: int,
    frames: Samples,
    symbols: Symbols,
) -> None:
    count, samples, at = frames.shape[1], flat(frames), 0
    dithered = channels[0].dither.on and not plan.stages
    variant = Variant(resolved(plan, channels[count - 1].predictor), encoding, dithered)
    while at < len(samples):
        at += _code_frames(
            variant, channels[:count], memory, learner, position + at // count, samples[at:], symbols[at:]
        )
        now = position + at // count
        for number in range(count if encoding and len(channels) > count and now % SLOW_INTERVAL == 0 else 0):
            if mute.due(channels[number].mute):
                _try_muting(variant, channels, memory, number, learner, now)


@cache
def encoder(plan: Plan) -> Callable[[Records, Memory, Records, int, Samples, Symbols, bool], int]:
    @kernel
    def encode(
        channels: Records,
        memory: Memory,
        shared: Records,
        position: int,
        frames: Samples,
        symbols: Symbols,
        packed: bool,
    ) -> int:
        """Fill flat `symbols` from frame number `position` on, perhaps `packed`. Returns their bytes."""
        _run(plan, True, channels, memory, shared[0]["learner"], position, frames, symbols)
        return packing.pack_in_place(shared[0]["packing"], symbols, frames.size) if packed else frames.size

    return encode


@cache
def decoder(plan: Plan) -> Callable[[Records, Memory, Records, int, Samples, Symbols, bytes], bool]:
    @kernel
    def decode(
        channels: Records,
        memory: Memory,
        shared: Records,
        position: int,
        frames: Samples,
        symbols: Symbols,
        payload: bytes,
    ) -> bool:
        """Fill `frames` from a payload, or from flat `symbols` if it is empty. False if it is invalid."""
        if len(payload) and not packing.unpack_into(shared[0]["packing"], payload, symbols):
            return False
        _run(plan, False, channels, memory, shared[0]["learner"], position, frames, symbols)
        return True

    return decode


@kernel
def serialize(
    channels: Records,
    memory: Memory,
    shared: Records,
    position: int,
    io: StateIO,
    precision: int,
    pooling: int,
) -> None:
    """Write or read the state, unless there is none, and draw the quantizers from it."""
    learner = shared[0]["learner"]
    for number in range(len(channels)):
        channel: Record = channels[number]
        if len(io.data):
            stages.serialize(channel, memory[number], io, precision)
            learning.update_histogram(learner, channel.quantizer)
            learning.serialize(channel.quantizer, io, pooling)
        learning.draw(learner, channel.quantizer, position)
