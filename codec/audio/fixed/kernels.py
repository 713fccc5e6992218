"""The compiled entry points: setting up, frames of all channels, and their state at a restart point.

Samples are coded in place: an encoder finds its input where it leaves what a decoder will make of it.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from zerodelay.audio import predictor, shaper, state_io
from zerodelay.audio import state as layout
from zerodelay.audio.fixed import channel as stages
from zerodelay.audio.fixed import learner as learning
from zerodelay.audio.fixed import mute
from zerodelay.audio.fixed.channel import CHANNEL
from zerodelay.audio.fixed.learner import Learner
from zerodelay.audio.fixed.step import Variant, step
from zerodelay.audio.parameters import PARAMETERS
from zerodelay.audio.plan import Plan, resolved
from zerodelay.audio.prediction import SLOW_INTERVAL, WEIGHTS_INTERVAL
from zerodelay.audio.records import F32, Memory, Record, Records, record
from zerodelay.audio.state_io import StateIO
from zerodelay.bitstream import packing
from zerodelay.bitstream.packing import Bytes
from zerodelay.core.mode import Samples, Symbols
from zerodelay.intrinsics import flat, front, on_stack, rarely, rows, view
from zerodelay.jit import helper, inline, realtime_kernel

SHARED = record(learner=learning.NUMBERS, **layout.SHARED_FIELDS)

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
    learner: Learner,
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
def _update_slow(channels: Records, learner: Learner, position: int) -> bool:
    """Returns whether a channel is due to be muted."""
    due = False
    for number in range(len(channels)):
        channel: Record = channels[number]
        if not mute.muted(channel.mute):
            predictor.update_slow(channel.predictor)
            if position & channel.shaper.interval - 1 == 0:
                shaper.design(channel.shaper, channel.predictor.lattice)
        if position & learner.numbers.block - 1 == 0:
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
    variant: Variant, channels: Records, memory: Memory, number: int, learner: Learner, position: int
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
def _parts(state: Bytes) -> tuple[Records, Memory, Samples]:
    """With the learner's tables."""
    channels, memory, rest = layout.parts(state, SHARED, CHANNEL)
    length = learning.table_length(view(state, SHARED)[0].parameters.levels)
    return channels, memory, rows(rest, learning.TABLES, length)


@inline
def code(plan: Plan, encoding: bool, state: Bytes, frames: Samples, symbols: Symbols) -> None:
    """Fill flat `symbols` from `frames`, or the reverse."""
    shared, (channels, memory, tables) = view(state, SHARED)[0], _parts(state)
    learner = Learner(shared.learner, tables)
    count, samples, position, at = frames.shape[1], flat(frames), shared.position, 0
    dithered = channels[0].dither.on and not plan.stages
    variant = Variant(resolved(plan, channels[count - 1].predictor), encoding, dithered)
    while at < len(samples):
        at += _code_frames(
            variant,
            front(channels, count),
            memory,
            learner,
            position + at // count,
            samples[at:],
            symbols[at:],
        )
        now = position + at // count
        for number in range(count if encoding and len(channels) > count and now % SLOW_INTERVAL == 0 else 0):
            if mute.due(channels[number].mute):
                _try_muting(variant, channels, memory, number, learner, now)
    shared.position += len(frames)


@cache
def encoder(plan: Plan) -> Callable[[Bytes, Samples, Symbols, bool], int]:
    @realtime_kernel
    def encode(state: Bytes, frames: Samples, symbols: Symbols, packed: bool) -> int:
        """Fill flat `symbols`, perhaps `packed`. Returns their bytes."""
        code(plan, True, state, frames, symbols)
        groups = view(state, SHARED)[0].parameters.groups
        return packing.pack_in_place(groups, symbols, frames.size) if packed else frames.size

    return encode


@cache
def decoder(plan: Plan) -> Callable[[Bytes, Samples, Symbols, bytes], bool]:
    @realtime_kernel
    def decode(state: Bytes, frames: Samples, symbols: Symbols, payload: bytes) -> bool:
        """Fill `frames` from a payload, or from flat `symbols` if it is empty. False if it is invalid."""
        if len(payload) and not packing.unpack_into(
            view(state, SHARED)[0].parameters.groups, payload, symbols
        ):
            return False
        code(plan, False, state, frames, symbols)
        return True

    return decode


@inline
def _channel_count(parameters: Record) -> int:
    return int(parameters.channels + SPARE_CHANNELS * parameters.encoding)


@realtime_kernel
def state_size(parameters: Bytes) -> int:
    given = view(parameters, PARAMETERS)[0]
    tables = 8 * learning.TABLES * learning.table_length(given.levels)
    return layout.size(given, SHARED, CHANNEL, _channel_count(given)) + tables


@realtime_kernel
def prepare(parameters: Bytes, state: Bytes, position: int) -> None:
    """`serialize` must follow."""
    given = view(parameters, PARAMETERS)[0]
    layout.clear(state, SHARED, given, _channel_count(given), position)
    channels, _, tables = _parts(state)
    learning.prepare(Learner(view(state, SHARED)[0].learner, tables), given)
    for number in range(given.channels):
        stages.prepare(channels[number], given, number)


@realtime_kernel
def serialize(state: Bytes, data: Bytes, writing: bool) -> int:
    """Write or read the state, unless there is no data, and draw the quantizers. Returns its bytes."""
    shared, (channels, memory, tables) = view(state, SHARED)[0], _parts(state)
    learner = Learner(shared.learner, tables)
    model, io = shared.parameters.model, StateIO(data, on_stack(1, np.int64), writing)
    io.position[0] = 0
    for number in range(shared.parameters.channels):
        channel: Record = channels[number]
        if len(data):
            stages.serialize(channel, memory[number], io, model.state_precision)
            learning.update_histogram(learner, channel.quantizer)
            learning.serialize(channel.quantizer, io, model.pooling)
        learning.draw(learner, channel.quantizer, shared.position)
    return state_io.size_so_far(io)
