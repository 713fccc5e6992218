"""The compiled entry points: setting up, a block of frames, and the state at a restart point."""

from collections.abc import Callable
from functools import cache

import numpy as np

from zerodelay.audio import predictor, shaper, state_io
from zerodelay.audio import state as layout
from zerodelay.audio.parameters import PARAMETERS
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
from zerodelay.intrinsics import front, on_stack, rarely, view
from zerodelay.jit import helper, inline, realtime_kernel

CHANNEL = record(
    predictor=predictor.PREDICTOR,
    shaper=shaper.SHAPER,
    quantizer=quantizer.QUANTIZER,
    source=source.SOURCE,
    shaping="?",
)

SHARED = record(
    tables=entropy.TABLES,
    coder=range_coder.STATE,
    control=rate_control.CONTROL,
    first="i8",  # the position of the block's first frame
    counted="i8",  # the bits spent on samples before it
    **layout.SHARED_FIELDS,
)

SCALE_FLOOR = 2.0**-6  # of the finest step
DITHER = 1 / 4  # of the scale's floor. It keeps a predictor that is exactly right clear of subnormal numbers.


@helper
def _update_slow(coder: RangeCoder, shared: Record, channels: Records, position: int, clock: int) -> None:
    model = shared.parameters.model
    changing = model.step_interval > 0 and clock & model.step_interval - 1 == 0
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
            if changing and (clock or not model.self_contained):
                side_info.change_step(coder, shared.tables, channel)


@inline
def begin(state: Bytes, data: Bytes, writing: bool) -> None:
    """Open a block, whose frames may then come in several calls."""
    shared = view(state, SHARED)[0]
    range_coder.begin(RangeCoder(shared.coder, data, writing))
    shared.first, shared.counted = shared.position, shared.control.total


@inline
def code(plan: Plan, writing: bool, state: Bytes, samples: Samples, data: Bytes) -> int:
    """In place. Returns the frames coded: a writer stops where the next might not fit."""
    shared, (channels, memory, _) = view(state, SHARED)[0], layout.parts(state, SHARED, CHANNEL)
    coder = RangeCoder(shared.coder, data, writing)
    frames = _code_frames(plan, coder, shared, front(channels, samples.shape[1]), memory, samples)
    shared.position += frames
    return frames


@inline
def _code_frames(
    plan: Plan, coder: RangeCoder, shared: Record, channels: Records, memory: Memory, samples: Samples
) -> int:
    plan, position = resolved(plan, channels[len(channels) - 1].predictor), shared.position
    parameters, model = shared.parameters, shared.parameters.model
    room = len(coder.data) - range_coder.MARGIN - parameters.frame_bytes
    gain, amplitude = channels[0].quantizer.gain, channels[0].predictor.scaling.floor * DITHER
    inverse_gain, origin = 1 / gain, shared.first if model.self_contained else 0
    for frame in range(len(samples)):
        if coder.writing and frame and range_coder.size_so_far(coder) > room:
            return frame
        clock = position + frame - origin
        opening = model.self_contained != 0 and clock == 0
        if rarely(clock % SLOW_INTERVAL == 0):
            _update_slow(coder, shared, channels, position + frame, clock)
        # The phase moves on, lest a tone be seen only at its zero crossings.
        weights_due = model.eager != 0 or (clock + clock // SLOW_INTERVAL) % WEIGHTS_INTERVAL == 0
        dither = (random_uniform(parameters.seed, position + frame) - 0.5) * amplitude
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
def finish(state: Bytes, data: Bytes) -> int:
    """Close a block that was written. Returns the payload's size."""
    shared = view(state, SHARED)[0]
    samples = (shared.position - shared.first) * shared.parameters.channels
    size = range_coder.finish(RangeCoder(shared.coder, data, True), -(-samples // MAX_SAMPLES_A_BYTE))
    if shared.parameters.model.self_contained:  # Elsewhere, how the input is cut must not change the samples.
        shared.control.owed += 8 * size - (shared.control.total - shared.counted)
    return size


@inline
def charge(state: Bytes, owed: float, overhead: float) -> None:
    control = view(state, SHARED)[0].control
    control.owed, control.overhead = control.owed + owed, overhead


@cache
def encoder(plan: Plan) -> Callable[[Bytes, Samples, Bytes, float, float], tuple[int, int]]:
    @realtime_kernel
    def encode(state: Bytes, samples: Samples, data: Bytes, owed: float, overhead: float) -> tuple[int, int]:
        """Write a payload into `data`. Returns its frames and its size."""
        charge(state, owed, overhead)
        begin(state, data, True)
        return code(plan, True, state, samples, data), finish(state, data)

    return encode


@cache
def decoder(plan: Plan) -> Callable[[Bytes, Samples, Bytes], None]:
    @realtime_kernel
    def decode(state: Bytes, samples: Samples, data: Bytes) -> None:
        begin(state, data, False)
        code(plan, False, state, samples, data)

    return decode


@realtime_kernel
def state_size(parameters: Bytes) -> int:
    given = view(parameters, PARAMETERS)[0]
    return layout.size(given, SHARED, CHANNEL, given.channels)


@realtime_kernel
def prepare(parameters: Bytes, state: Bytes, position: int) -> None:
    """`serialize` must follow."""
    given = view(parameters, PARAMETERS)[0]
    layout.clear(state, SHARED, given, given.channels, position)
    shared, channels = view(state, SHARED)[0], layout.parts(state, SHARED, CHANNEL)[0]
    entropy.prepare(shared.tables, given.model)
    if given.encoding:
        rate_control.prepare(shared.control, given)
    for number in range(len(channels)):
        channel: Record = channels[number]
        quantizer.prepare(channel.quantizer, given)
        floor = max(channel.quantizer.least_step * SCALE_FLOOR, predictor.QUIETEST_FLOAT)
        predictor.prepare(channel.predictor, given, number, floor)
        source.prepare(channel.source, given)
        shaper.prepare(channel.shaper, given.shape)


@realtime_kernel
def serialize(state: Bytes, data: Bytes, writing: bool) -> int:
    """Write or read the state, unless there is no data, and reset the tables. Returns its bytes."""
    shared, (channels, memory, _) = view(state, SHARED)[0], layout.parts(state, SHARED, CHANNEL)
    io = StateIO(data, on_stack(1, np.int64), writing)
    io.position[0] = 0
    entropy.reset(shared.tables)
    for number in range(len(channels)):
        channel: Record = channels[number]
        channel.predictor.active = len(data) > 0 and integer(io, int(channel.predictor.active), 0) != 0
        shift = level = 0
        if channel.predictor.active:
            shift, level = integer(io, channel.quantizer.shift, 0), integer(io, channel.quantizer.level, 3)
            predictor.serialize_scale(channel.predictor, io)
            predictor.serialize(
                channel.predictor, memory[number], io, shared.parameters.model.state_precision
            )
        else:
            predictor.forget(channel.predictor)
        side_info.set_step(channel, shift, level)
    return state_io.size_so_far(io)
