"""All that is sent beside the indices: changes of the step, and statements.

The step may change at fixed intervals, for a bit or two. A statement may come before any sample, after an
escape, and opens each self-contained block. It mutes a channel, or gives its grid, step and scale outright,
and then an index or the sample verbatim.
"""

import numpy as np

from zerodelay.audio import predictor, scale_factor
from zerodelay.audio.records import F32, ZERO, Memory, Record, power_of_two
from zerodelay.audio.variable import entropy, quantizer, source
from zerodelay.audio.variable.entropy import STEP_ROW, Context
from zerodelay.audio.variable.quantizer import from_half_octaves, to_half_octaves
from zerodelay.bitstream import range_coder
from zerodelay.bitstream.range_coder import RangeCoder
from zerodelay.core.mode import MAX_SAMPLE
from zerodelay.jit import helper

MUTE = -1  # A statement's first number is this, or the shift, or -2 less the shift if the sample is verbatim.
LEVEL_ORDER, SCALE_ORDER = 3, 2
LEAST_SCALE, USUAL_SCALE, MOST_SCALE = -14, 2, 96  # in half octaves above the step
MAX_CHANGE = 14  # levels
LEAST_SAMPLE = 2.0**-126  # Some processors take a smaller float32 for zero.


@helper
def code_index(coder: RangeCoder, tables: Record, context: Context, index: int) -> int:
    """Out of line, for where it is rare. An escape here means 0."""
    index = entropy.code(coder, tables, context, index)
    return 0 if index == entropy.ESCAPED else index


@helper
def set_step(channel: Record, shift: int, level: int) -> None:
    quantizer.set_step(channel.quantizer, shift, level)
    channel.source.dead_zone = channel.source.lossy_dead_zone * (channel.quantizer.level > 0)
    channel.shaping = channel.shaper.interval > 0 and channel.quantizer.level > 0


@helper
def change_step(coder: RangeCoder, tables: Record, channel: Record) -> None:
    uniform, change = channel.quantizer, 0
    if coder.writing:
        change = source.wanted_level(channel.source, uniform.grid, uniform.level, True) - uniform.level
    change = code_index(coder, tables, Context(STEP_ROW, 0), max(-MAX_CHANGE, min(change, MAX_CHANGE)))
    set_step(channel, uniform.shift, uniform.level + change)


@helper
def _scale_of(channel: Record, code: int) -> F32:
    scaling, code = channel.predictor.scaling, max(LEAST_SCALE, min(code, MOST_SCALE))
    return F32(min(max(channel.quantizer.step * from_half_octaves(code), scaling.floor), scaling.ceiling))


@helper
def _choose(channel: Record, wanted: float, predicted: float) -> tuple[int, int, int]:
    """A statement's first number, its scale and its index. The quantizer is set to what it will state."""
    notes, uniform, active = channel.source, channel.quantizer, channel.predictor.active
    notes.stating = False
    if notes.overdrawn or (notes.zero_run >= notes.hangover if active else wanted == 0):
        return MUTE, 0, 0
    shift = source.wanted_shift(notes, uniform, active)
    grid = uniform.finest * power_of_two(shift)
    set_step(channel, shift, source.wanted_level(notes, grid, 0, False))
    if not active:  # It becomes the offset.
        return -2 - shift, USUAL_SCALE, 0
    centre = quantizer.centre(uniform, predicted)
    steps = (wanted - centre) * uniform.inverse_step
    scale = to_half_octaves(max(channel.predictor.scaling.base_scale * uniform.inverse_step, abs(steps) / 3))
    scale = max(LEAST_SCALE, min(scale, MOST_SCALE))
    context = entropy.context(quantizer.ratio(uniform, _scale_of(channel, scale)))
    if abs(steps) < entropy.reach(context, entropy.LARGE):
        index = int(np.rint(steps))
        if quantizer.tolerates(uniform, wanted, centre + index * uniform.step):
            return shift, scale, index
    return -2 - shift, scale, 0


@helper
def _verbatim(coder: RangeCoder, uniform: Record, wanted: float) -> float:
    sample, width = wanted / uniform.gain, uniform.width
    if uniform.integers:
        sample = float(range_coder.many_bits(coder, int(sample), width) << 64 - width >> 64 - width)
    elif width == 32:
        sample = np.int32(range_coder.many_bits(coder, int(F32(sample).view(np.int32)), 32)).view(F32)
    else:
        sample = np.int64(range_coder.many_bits(coder, int(np.float64(sample).view(np.int64)), 64)).view(
            np.float64
        )
    return float(sample * uniform.gain) if LEAST_SAMPLE <= abs(sample) <= MAX_SAMPLE else 0.0


@helper
def state(
    coder: RangeCoder, tables: Record, channel: Record, memory: Memory, wanted: float, predicted: float
) -> tuple[float, int]:
    """Write or read a statement. Returns the decoded sample, and its index or `ESCAPED`."""
    uniform, scaling = channel.quantizer, channel.predictor.scaling
    first, scale, index = _choose(channel, wanted, predicted) if coder.writing else (0, 0, 0)
    first = range_coder.integer(coder, first, 0)
    if first == MUTE:
        channel.predictor.active, channel.predictor.residual = False, ZERO
        return 0.0, entropy.ESCAPED
    level = uniform.usual_level + range_coder.integer(coder, uniform.level - uniform.usual_level, LEVEL_ORDER)
    set_step(channel, max(first, -2 - first), level)
    stated = _scale_of(channel, USUAL_SCALE + range_coder.integer(coder, scale - USUAL_SCALE, SCALE_ORDER))
    if first < MUTE:
        decoded, index = _verbatim(coder, uniform, wanted), entropy.ESCAPED
    else:
        index = code_index(coder, tables, entropy.context(quantizer.ratio(uniform, stated)), index)
        decoded = quantizer.centre(uniform, predicted) + index * uniform.step
    if channel.predictor.active:
        scale_factor.reset(scaling, stated)
    else:
        predictor.reset(channel.predictor, memory, decoded, stated)
        channel.predictor.active, channel.shaper.pending[:] = True, 0
    return decoded, index
