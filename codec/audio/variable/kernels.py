"""The compiled entry points: a block of frames, and the state at a restart point."""

from collections.abc import Callable
from functools import cache

import numpy as np

from zerodelay.audio import predictor, shaper
from zerodelay.audio.plan import Plan, resolved
from zerodelay.audio.prediction import SLOW_INTERVAL, WEIGHTS_INTERVAL
from zerodelay.audio.records import Memory, Record, Records, record
from zerodelay.audio.state_io import StateIO, integer
from zerodelay.audio.variable import entropy, quantizer, rate_control, side_info, source
from zerodelay.audio.variable.step import step
from zerodelay.bitstream import range_coder
from zerodelay.bitstream.container import MAX_SAMPLES_A_BYTE
from zerodelay.bitstream.packing import Bytes
from zerodelay.bitstream.range_coder import RangeCoder
from zerodelay.core.mode import Samples
from zerodelay.generator import random_uniform
from zerodelay.intrinsics import rarely
from zerodelay.jit import helper, inline, kernel

CHANNEL = record(
    predictor=predictor.PREDICTOR,
    shaper=shaper.SHAPER,
    quantizer=quantizer.QUANTIZER,
    source=source.SOURCE,
    shaping="?",
)

SHARED = record(
    tables=entropy.TABLES,
    prior=("i4", (entropy.ROWS * range_coder.SYMBOLS,)),
    coder=range_coder.STATE,
    control=rate_control.CONTROL,
    seed="u8",
    step_interval="i8",
    frame_bytes="i8",  # the most that a frame can take
    self_contained="?",
    eager="?",
)

DITHER = 1 / 4  # of the scale's floor. It keeps a predictor that is exactly right clear of subnormal numbers.


@helper
def _update_slow(coder: RangeCoder, shared: Record, channels: Records, position: int, clock: int) -> None:
    changing = shared.step_interval and clock % shared.step_interval == 0
    if changing and coder.writing and shared.control.share:
        rate_control.update(shared.control, channels, False)
    for number in range(len(channels)):
        channel: Record = channels[number]
        if coder.writing and position % source.WINDOW < SLOW_INTERVAL:
            source.end_window(channel.source, channel.quantizer, channel.predictor.active)
        if channel.predictor.active:
            predictor.update_slow(channel.predictor)
            if channel.shaping and position & channel.shaper.interval - 1 < SLOW_INTERVAL:
                shaper.design(channel.shaper, channel.predictor.lattice)
            if changing and (clock or not shared.self_contained):
                side_info.change_step(coder, shared.tables, channel)


@inline
def _code_frames(
    plan: Plan,
    coder: RangeCoder,
    shared: Record,
    channels: Records,
    memory: Memory,
    position: int,
    samples: Samples,
) -> int:
    """In place. Returns the frames coded: a writer stops where the next might not fit."""
    plan = resolved(plan, channels[len(channels) - 1].predictor)
    range_coder.begin(coder)
    room = len(coder.data) - range_coder.MARGIN - shared.frame_bytes
    gain, amplitude = channels[0].quantizer.gain, channels[0].predictor.scaling.floor * DITHER
    inverse_gain, origin = 1 / gain, position if shared.self_contained else 0
    for frame in range(len(samples)):
        if coder.writing and frame and range_coder.size_so_far(coder) > room:
            return frame
        clock, opening = position + frame - origin, shared.self_contained and frame == 0
        if rarely(clock % SLOW_INTERVAL == 0):
            _update_slow(coder, shared, channels, position + frame, clock)
        # The phase moves on, lest a tone be seen only at its zero crossings.
        weights_due = shared.eager or (clock + clock // SLOW_INTERVAL) % WEIGHTS_INTERVAL == 0
        dither = (random_uniform(shared.seed, position + frame) - 0.5) * amplitude
        neighbour: Record = channels[len(channels) - 1]
        for number in range(len(channels)):
            channel, at = channels[number], (np.uint64(frame), np.uint64(number))
            wanted = samples[at] * gain
            samples[at] = inverse_gain * step(
                plan,
                coder,
                shared.tables,
                channel,
                memory[number],
                neighbour,
                weights_due,
                opening,
                dither,
                wanted,
            )
            neighbour = channel
        if coder.writing and shared.control.share:
            if rarely(rate_control.note_frame(shared.control, coder.state.cost)):
                rate_control.update(shared.control, channels, True)
            coder.state.cost = 0
    return len(samples)


@helper
def _finish(coder: RangeCoder, shared: Record, samples: int, counted: int) -> int:
    """Returns the payload's size, of which so many bits have been `counted`."""
    size = range_coder.finish(coder, -(-samples // MAX_SAMPLES_A_BYTE))
    if shared.self_contained:  # Elsewhere, how the input is cut must not change the samples.
        shared.control.owed += 8 * size - counted
    return size


@cache
def encoder(plan: Plan) -> Callable[..., tuple[int, int]]:
    @kernel
    def encode(
        channels: Records,
        memory: Memory,
        shared: Records,
        position: int,
        samples: Samples,
        data: Bytes,
        owed: float,
        overhead: float,
    ) -> tuple[int, int]:
        """Write a payload into `data`. Returns its frames and its size."""
        common: Record = shared[0]
        coder, control = RangeCoder(common.coder, data, True), common.control
        control.owed, control.overhead, before = control.owed + owed, overhead, control.total
        frames = _code_frames(plan, coder, common, channels, memory, position, samples)
        return frames, _finish(coder, common, frames * len(channels), control.total - before)

    return encode


@cache
def decoder(plan: Plan) -> Callable[..., None]:
    @kernel
    def decode(
        channels: Records, memory: Memory, shared: Records, position: int, samples: Samples, data: Bytes
    ) -> None:
        _code_frames(
            plan, RangeCoder(shared[0]["coder"], data, False), shared[0], channels, memory, position, samples
        )

    return decode


@kernel
def serialize(channels: Records, memory: Memory, shared: Records, io: StateIO, precision: int) -> None:
    """Write or read the state, unless there is none. The tables return to their prior."""
    common: Record = shared[0]
    for at in range(len(common.prior)):
        common.tables.counts[at] = common.prior[at]
    for row in range(entropy.ROWS):
        entropy.rebuild(common.tables, row)
    for number in range(len(channels)):
        channel: Record = channels[number]
        channel.predictor.active = len(io.data) > 0 and integer(io, int(channel.predictor.active), 0) != 0
        shift = level = 0
        if channel.predictor.active:
            shift, level = integer(io, channel.quantizer.shift, 0), integer(io, channel.quantizer.level, 3)
            predictor.serialize_scale(channel.predictor, io)
            predictor.serialize(channel.predictor, memory[number], io, precision)
        else:
            predictor.forget(channel.predictor)
        side_info.set_step(channel, shift, level)
