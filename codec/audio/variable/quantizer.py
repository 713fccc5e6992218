"""The uniform quantizer: a sample is its prediction plus a whole number of steps.

The prediction is first rounded to a grid, a power of two, and the step is a whole number of those. So a
source on that grid stays on it, and comes back exactly at a step of one.
"""

import numpy as np

from zerodelay.audio.predictor import QUIETEST_FLOAT
from zerodelay.audio.records import F32, Record, exponent_of, power_of_two, record
from zerodelay.jit import helper, inline

QUANTIZER = record(
    step="f8",
    inverse_step="f8",
    grid="f8",
    rounder="f8",  # adding it rounds to the grid
    finest="f8",  # the grid at a shift of 0
    least_step="f8",
    gain="f8",  # from the dtype's units to those of all these, so that faint floats can be predicted
    tolerance="f8",  # the error allowed
    shift="i8",  # of the grid, in octaves
    level="i8",  # of the step, in half octaves
    usual_level="i8",
    size="f4",  # the step again,
    inverse_size="f4",  # and its inverse
    width="i8",  # the dtype's, in bits
    integers="?",
)

MAX_SHIFT, MAX_LEVEL = 80, 180
USUAL_STEP = 2.0**-11  # of full scale
LEAST_TOLERANCE = 2.0**-24  # of floats, after the gain

_ONE_BITS = int(np.float64(1).view(np.int64))


@inline
def from_half_octaves(count: int) -> float:
    """1, 1.5, 2, 3, 4, 6 and so on, and the same downward."""
    return float(np.int64(_ONE_BITS + (count << 51)).view(np.float64))


@inline
def to_half_octaves(value: float) -> int:
    """The nearest."""
    return int(np.float64(value).view(np.int64) - _ONE_BITS + (1 << 50) >> 51)


@helper
def prepare(quantizer: Record, parameters: Record) -> None:
    finest = parameters.resolution if parameters.resolution else QUIETEST_FLOAT
    gain, tolerance = 1.0, parameters.max_error
    if parameters.resolution:
        least_step = (2 * np.floor(tolerance / finest) + 1) * finest
    else:
        while 0 < tolerance * gain < LEAST_TOLERANCE:
            gain *= 2
        least_step, single = 2 * (tolerance * (gain * (1 - 2.0**-23))), F32(tolerance)
        if parameters.width == 32:  # Rounded down, so that it also holds when checked in float32.
            tolerance = np.float64(np.int32(F32(single).view(np.int32) - (single > tolerance)).view(F32))
        tolerance *= gain
    quantizer.finest, quantizer.least_step, quantizer.gain = finest, least_step, gain
    quantizer.tolerance = np.inf if parameters.bitrate else tolerance
    octaves = exponent_of(max(USUAL_STEP * parameters.full_scale / finest, 1.0))
    quantizer.usual_level = 2 * octaves if parameters.bitrate else 0
    quantizer.width, quantizer.integers = parameters.width, parameters.step > 0


@helper
def set_step(quantizer: Record, shift: int, level: int) -> None:
    """The step is 1, 2, 3, 5, 7, 11, 15 or more times the grid. Odd ones waste least."""
    quantizer.shift, quantizer.level = max(0, min(shift, MAX_SHIFT)), max(0, min(level, MAX_LEVEL))
    quantizer.grid = quantizer.finest * power_of_two(quantizer.shift)
    step = quantizer.grid * (2 * from_half_octaves(quantizer.level) - 1)
    quantizer.step = min(max(step, quantizer.least_step), 2.0**50)
    quantizer.inverse_step, quantizer.rounder = 1 / quantizer.step, quantizer.grid * (3 * 2.0**51)
    quantizer.size, quantizer.inverse_size = quantizer.step, quantizer.inverse_step


@inline
def centre(quantizer: Record, predicted: float) -> float:
    """What an index of 0 means."""
    return float(predicted + quantizer.rounder - quantizer.rounder)


@inline
def ratio(quantizer: Record, scale: F32) -> F32:
    return F32(scale * quantizer.inverse_size)


@inline
def tolerates(quantizer: Record, wanted: float, decoded: float) -> bool:
    if quantizer.integers:
        return True
    output = np.float64(F32(decoded)) if quantizer.width == 32 else decoded
    return bool(abs(output - wanted) <= quantizer.tolerance)
