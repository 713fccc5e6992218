"""The compiled entry points: frames of all channels, and their state at a restart point."""

import numpy as np
from numpy.typing import NDArray

from zerodelay.audio import channel as stages
from zerodelay.audio import gate, shaper
from zerodelay.audio import learner as learning
from zerodelay.audio.records import Record
from zerodelay.audio.tape import Tape
from zerodelay.coder import Samples, Symbols
from zerodelay.jit import helper, kernel

Records = NDArray[np.void]


@helper
def _code_frames(
    channels: Records,
    encoding: bool,
    samples: Samples,
    symbols: Symbols,
    decoded: Samples,
    start: int,
    stop: int,
) -> None:
    count = len(channels)
    for frame in range(start, stop):
        for number in range(count):
            channel: Record = channels[number]
            before: Record = channels[number - 1]
            sample, symbol = samples[frame, number], symbols[frame, number] + 0
            channel.active = not gate.asleep(channel.gate)
            if channel.active:
                symbol, decoded[frame, number], refinement = stages.step(
                    channel, before, encoding, sample, symbol
                )
                if channel.coupled:
                    decoded[frame, number - 1] += refinement
            else:
                if encoding:
                    symbol = (
                        gate.waking_symbol(channel.gate, sample, channel.quantizer.count) if sample else 0
                    )
                decoded[frame, number] = channel.residual = 0
                if symbol:
                    stages.wake(channel, gate.first_sample(channel.gate, symbol))
                    decoded[frame, number] = channel.offset
            if encoding:
                symbols[frame, number] = symbol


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
    start = 0
    while start < len(symbols):
        stop = min(start + shaper.INTERVAL - (position + start) % shaper.INTERVAL, len(symbols))
        _code_frames(channels, encoding, samples, symbols, decoded, start, stop)
        start, now = stop, position + stop
        for number in range(len(channels)):
            channel: Record = channels[number]
            if now % shaper.INTERVAL == 0 and channel.shaper.on and channel.active:
                shaper.design(channel.shaper, channel.lattice)
            if now & learner[0].block - 1 == 0:
                learning.absorb(learner[0], channel.quantizer)
                learning.draw(learner[0], channel.quantizer, now, number)


@kernel
def begin(channels: Records, learner: Records, position: int) -> None:
    """Draw the first quantizers."""
    for number in range(len(channels)):
        learning.draw(learner[0], channels[number]["quantizer"], position, number)


@kernel
def carry(channels: Records, learner: Records, position: int, tape: Tape, detail: int, pooling: int) -> None:
    """Pass the state through a tape, and draw the quantizers anew from what it holds."""
    for number in range(len(channels)):
        channel: Record = channels[number]
        stages.carry(channel, tape, detail)
        learning.absorb(learner[0], channel.quantizer)
        learning.carry(channel.quantizer, tape, pooling)
        learning.draw(learner[0], channel.quantizer, position, number)
