"""The compiled entry points: a block of frames, and the state at a restart point."""

import numpy as np
from numpy.typing import NDArray

from zerodelay.audio import predictor, shaper
from zerodelay.audio.prediction import SLOW_INTERVAL, WEIGHTS_INTERVAL
from zerodelay.audio.records import Record, Records, record
from zerodelay.audio.state_io import StateIO, integer
from zerodelay.audio.variable import entropy, quantizer, rate_control, side_info, source
from zerodelay.audio.variable.step import step
from zerodelay.bitstream import range_coder
from zerodelay.bitstream.container import MAX_SAMPLES_A_BYTE
from zerodelay.bitstream.range_coder import RangeCoder
from zerodelay.core.mode import Samples
from zerodelay.generator import random_uniform
from zerodelay.jit import helper, kernel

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


@helper
def _code_frames(
    coder: RangeCoder, shared: Record, channels: Records, position: int, samples: Samples, decoded: Samples
) -> int:
    """Returns the frames coded: a writer stops where the next might not fit."""
    room = len(coder.data) - range_coder.SLACK - shared.frame_bytes
    gain, amplitude = channels[0].quantizer.gain, channels[0].predictor.scaling.floor * DITHER
    inverse_gain, origin = 1 / gain, position if shared.self_contained else 0
    for frame in range(len(decoded)):
        if coder.writing and frame and range_coder.size_so_far(coder) > room:
            return frame
        clock, opening = position + frame - origin, shared.self_contained and frame == 0
        if clock % SLOW_INTERVAL == 0:
            _update_slow(coder, shared, channels, position + frame, clock)
        # The phase moves on, lest a tone be seen only at its zero crossings.
        weights_due = shared.eager or (clock + clock // SLOW_INTERVAL) % WEIGHTS_INTERVAL == 0
        dither = (random_uniform(shared.seed, position + frame) - 0.5) * amplitude
        neighbour: Record = channels[len(channels) - 1]
        for number in range(len(channels)):
            channel, at = channels[number], (np.uint64(frame), np.uint64(number))
            wanted = samples[at] * gain
            decoded[at] = inverse_gain * step(
                coder, shared.tables, channel, neighbour, weights_due, opening, dither, wanted
            )
            neighbour = channel
        if coder.writing and shared.control.share:
            if rate_control.note_frame(shared.control, coder.state.cost):
                rate_control.update(shared.control, channels, True)
            coder.state.cost = 0
    return len(decoded)


@kernel
def run(
    channels: Records,
    shared: Records,
    position: int,
    encoding: bool,
    samples: Samples,
    data: NDArray[np.uint8],
    decoded: Samples,
    owed: float,
    overhead: float,
) -> tuple[int, int]:
    """Code a block from `samples` to `data` if `encoding`, else from `data`. Returns its frames and size."""
    control: Record = shared[0]["control"]
    control.owed, control.overhead, before = control.owed + owed, overhead, control.total
    coder = RangeCoder(shared[0]["coder"], data, encoding)
    range_coder.begin(coder)
    frames = _code_frames(coder, shared[0], channels, position, samples, decoded)
    if not encoding:
        return frames, len(data)
    size = range_coder.finish(coder, -(-frames * len(channels) // MAX_SAMPLES_A_BYTE))
    if shared[0]["self_contained"]:  # Elsewhere, how the input is cut must not change the samples.
        control.owed += 8 * size - (control.total - before)
    return frames, size


@helper
def _begin(channels: Records, shared: Record) -> None:
    for at in range(len(shared.prior)):
        shared.tables.counts[at] = shared.prior[at]
    for row in range(entropy.ROWS):
        entropy.rebuild(shared.tables, row)
    for number in range(len(channels)):
        side_info.set_step(channels[number], 0, 0)


@kernel
def begin(channels: Records, shared: Records) -> None:
    _begin(channels, shared[0])


@kernel
def serialize(channels: Records, shared: Records, io: StateIO, precision: int) -> None:
    """Write or read the state. The tables return to their prior."""
    _begin(channels[:0], shared[0])
    for number in range(len(channels)):
        channel: Record = channels[number]
        channel.predictor.active = integer(io, int(channel.predictor.active), 0) != 0
        shift = level = 0
        if channel.predictor.active:
            shift, level = integer(io, channel.quantizer.shift, 0), integer(io, channel.quantizer.level, 3)
            predictor.serialize_scale(channel.predictor, io)
            predictor.serialize(channel.predictor, io, precision)
        else:
            predictor.forget(channel.predictor)
        side_info.set_step(channel, shift, level)
