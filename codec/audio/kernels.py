"""The compiled entry points: frames of all channels, and their state at a restart point."""

import numpy as np
from numpy.typing import NDArray

from zerodelay.audio import channel as stages
from zerodelay.audio import gate, shaper
from zerodelay.audio import learner as learning
from zerodelay.audio.records import F32, Record
from zerodelay.audio.step import step
from zerodelay.audio.tape import Tape
from zerodelay.core.mode import Samples, Symbols
from zerodelay.jit import helper, inline, kernel

Records = NDArray[np.void]

STUDYING, TENDING = 4, 32
"""Slow work is done once in so many frames."""


@inline
def _code_frame(
    channels: Records,
    studying: bool,
    encoding: bool,
    samples: Samples,
    symbols: Symbols,
    decoded: Samples,
    frame: int,
) -> None:
    before: Record = channels[len(channels) - 1]
    for number in range(len(channels)):
        channel: Record = channels[number]
        at = np.uint64(frame), np.uint64(number)
        sample, symbol = samples[at], symbols[at] + 0
        channel.active = not gate.asleep(channel.gate)
        if channel.active:
            symbol, decoded[at], refinement = step(channel, before, studying, encoding, sample, symbol)
            if channel.coupled:
                decoded[at[0], np.uint64(number - 1)] += refinement
        else:
            if encoding:
                symbol = gate.symbol_in_sleep(channel.gate, sample)
            decoded[at], size = gate.hear_in_sleep(channel.gate, symbol)
            channel.residual = 0
            if size:
                stages.wake(channel, decoded[at], F32(size))
        if encoding:
            symbols[at] = symbol
        before = channel


@helper
def _tend(channels: Records, learner: Record, position: int) -> None:
    for number in range(len(channels)):
        channel: Record = channels[number]
        if not gate.asleep(channel.gate):
            stages.tend(channel)
            if position & channel.shaper.interval - 1 == 0:
                shaper.design(channel.shaper, channel.lattice)
        if position & learner.block - 1 == 0:
            learning.absorb(learner, channel.quantizer)
            learning.draw(learner, channel.quantizer, position)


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
    _code_frames(channels, learner[0], position, encoding, samples, symbols, decoded)


@helper
def _code_frames(
    channels: Records,
    learner: Record,
    position: int,
    encoding: bool,
    samples: Samples,
    symbols: Symbols,
    decoded: Samples,
) -> None:
    """Apart from `run`, because a helper counts no references."""
    for frame in range(len(symbols)):
        _code_frame(channels, position % STUDYING == 0, encoding, samples, symbols, decoded, frame)
        position += 1
        if position % TENDING == 0:
            _tend(channels, learner, position)


@kernel
def begin(channels: Records, learner: Records, position: int) -> None:
    """Draw the first quantizers."""
    for number in range(len(channels)):
        learning.draw(learner[0], channels[number]["quantizer"], position)


@kernel
def carry(channels: Records, learner: Records, position: int, tape: Tape, detail: int, pooling: int) -> None:
    """Pass the state through a tape, and draw the quantizers anew from what it holds."""
    for number in range(len(channels)):
        channel: Record = channels[number]
        stages.carry(channel, tape, detail)
        learning.absorb(learner[0], channel.quantizer)
        learning.carry(channel.quantizer, tape, pooling)
        learning.draw(learner[0], channel.quantizer, position)
