"""The compiled entry points: frames of all channels, and their state at a restart point."""

import numpy as np

from zerodelay.audio import predictor, shaper
from zerodelay.audio.fixed import channel as stages
from zerodelay.audio.fixed import learner as learning
from zerodelay.audio.fixed import mute
from zerodelay.audio.fixed.step import step
from zerodelay.audio.prediction import SLOW_INTERVAL, WEIGHTS_INTERVAL
from zerodelay.audio.records import F32, Record, Records
from zerodelay.audio.state_io import StateIO
from zerodelay.core.mode import Samples, Symbols
from zerodelay.jit import helper, kernel


@helper
def _code_frames(
    channels: Records,
    learner: Record,
    position: int,
    encoding: bool,
    samples: Samples,
    symbols: Symbols,
    decoded: Samples,
) -> int:
    """Returns the frames coded: it stops where a channel is due to be muted.

    It is apart from `run`, because a helper counts no references.
    """
    for frame in range(len(symbols)):
        weights_due = position % WEIGHTS_INTERVAL == 0
        neighbour: Record = channels[len(channels) - 1]
        for number in range(len(channels)):
            channel: Record = channels[number]
            at = np.uint64(frame), np.uint64(number)
            sample, symbol = samples[at], symbols[at] + 0
            channel.predictor.active = not mute.muted(channel.mute)
            if channel.predictor.active:
                symbol, decoded[at], extra = step(channel, neighbour, weights_due, encoding, sample, symbol)
                if channel.predictor.coupled:
                    decoded[at[0], np.uint64(number - 1)] += extra
            else:
                if encoding:
                    symbol = mute.encode_muted(channel.mute, sample)
                decoded[at], scale = mute.decode_muted(channel.mute, symbol)
                channel.predictor.residual = 0
                if scale:
                    stages.unmute(channel, decoded[at], F32(scale))
            if encoding:
                symbols[at] = symbol
            neighbour = channel
        position += 1
        if position % SLOW_INTERVAL == 0:
            _update_slow(channels, learner, position)
            for number in range(len(channels)):
                if encoding and mute.due(channels[number].mute):
                    return frame + 1
    return len(symbols)


@helper
def _update_slow(channels: Records, learner: Record, position: int) -> None:
    for number in range(len(channels)):
        channel: Record = channels[number]
        if not mute.muted(channel.mute):
            predictor.update_slow(channel.predictor)
            if position & channel.shaper.interval - 1 == 0:
                shaper.design(channel.shaper, channel.predictor.lattice)
        if position & learner.block - 1 == 0:
            learning.update_histogram(learner, channel.quantizer)
            learning.draw(learner, channel.quantizer, position)


@kernel
def _try_muting(channels: Records, number: int, learner: Record, position: int, encoding: bool) -> None:
    """Send the mute sequence through a copy of a channel and its neighbour, and keep to it if it is quiet."""
    mute.begin(channels[number]["mute"])
    first = max(number - 1, 0)
    pair = channels[first : first + 2].copy()
    pair[0]["predictor"]["coupled"] = False
    for channel in pair:
        if not channel.mute.zero_run:  # Its future is unknown.
            channel.mute.mute_count = mute.SEQUENCE_LENGTH
    zeros = np.zeros((mute.SEQUENCE_LENGTH, len(pair)))
    symbols, decoded, at = np.empty(zeros.shape, np.uint8), zeros.copy(), 0
    while at < len(zeros):
        at += _code_frames(pair, learner, position + at, encoding, zeros[at:], symbols[at:], decoded[at:])
    for at in range(decoded.size):
        state: Record = channels[first + at % len(pair)]["mute"]
        if state.sending and not abs(decoded.flat[at]) < state.tolerance:
            channels[number]["mute"]["sending"] = False


@kernel
def run(
    channels: Records,
    learner: Records,
    position: int,
    encoding: bool,
    samples: Samples,
    symbols: Symbols,
    decoded: Samples,
) -> None:
    """Code frames from number `position` on: from `samples` if `encoding`, else from `symbols`."""
    at = 0
    while at < len(symbols):
        at += _code_frames(
            channels, learner[0], position + at, encoding, samples[at:], symbols[at:], decoded[at:]
        )
        for number in range(len(channels)):
            if encoding and (position + at) % SLOW_INTERVAL == 0 and mute.due(channels[number]["mute"]):
                _try_muting(channels, number, learner[0], position + at, encoding)


@kernel
def begin(channels: Records, learner: Records, position: int) -> None:
    """Draw the first quantizers."""
    for number in range(len(channels)):
        learning.draw(learner[0], channels[number]["quantizer"], position)


@kernel
def serialize(
    channels: Records, learner: Records, position: int, io: StateIO, precision: int, pooling: int
) -> None:
    """Write or read the state, and draw the quantizers anew from it."""
    for number in range(len(channels)):
        channel: Record = channels[number]
        stages.serialize(channel, io, precision)
        learning.update_histogram(learner[0], channel.quantizer)
        learning.serialize(channel.quantizer, io, pooling)
        learning.draw(learner[0], channel.quantizer, position)
