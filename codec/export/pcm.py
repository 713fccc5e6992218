"""Between the caller's PCM and a coder's float64 samples, as `core.intake` and `core.output` have it."""

import inspect

import numpy as np

from zerodelay.audio.records import Record
from zerodelay.audio.variable.source import lies_on
from zerodelay.bitstream.config import DTYPES, FULL_SCALE
from zerodelay.bitstream.packing import Bytes
from zerodelay.core import output
from zerodelay.core.mode import MAX_SAMPLE, Array, Samples
from zerodelay.export import fields
from zerodelay.intrinsics import on_stack, view
from zerodelay.jit import helper, inline

INT16, INT32, FLOAT32, FLOAT64 = map(DTYPES.index, ("int16", "int32", "float32", "float64"))
SIZES = np.array([np.dtype(dtype).itemsize for dtype in DTYPES])
FULL_SCALES = np.array([FULL_SCALE[dtype] for dtype in DTYPES])
SLICE = 256  # samples converted at a time, so that a long block needs no more memory

_round_to_step = inline(inspect.unwrap(output.round_to_step))


@inline
def _scale(source: Array, gain: float, target: Array) -> None:
    for at in range(min(len(source), len(target))):
        target[at] = source[at] * gain


@helper
def load(pcm: Bytes, dtype: int, gain: float, samples: Samples) -> None:
    if dtype == INT16:
        _scale(view(pcm, np.int16), gain, samples)
    elif dtype == INT32:
        _scale(view(pcm, np.int32), gain, samples)
    elif dtype == FLOAT32:
        _scale(view(pcm, np.float32), gain, samples)
    else:
        _scale(view(pcm, np.float64), gain, samples)


@helper
def store(samples: Samples, step: float, dtype: int, pcm: Bytes) -> None:
    if dtype == INT16:
        _round_to_step(samples, step, FULL_SCALES[INT16], view(pcm, np.int16))
    elif dtype == INT32:
        _round_to_step(samples, step, FULL_SCALES[INT32], view(pcm, np.int32))
    elif dtype == FLOAT32:
        _scale(samples, 1.0, view(pcm, np.float32))
    else:
        _scale(samples, 1.0, view(pcm, np.float64))


@helper
def checksum(pcm: Bytes, dtype: int, start: int) -> int:
    """No zero counts as negative."""
    if dtype in (INT16, INT32):
        return fields.checksum(pcm, start)
    size, sample = SIZES[dtype], on_stack(8, np.uint8)
    for at in range(0, len(pcm), size):
        bits = fields.read(pcm, at, size)
        fields.write(sample, 0, size, 0 if bits == 1 << 8 * size - 1 else bits)
        start = fields.checksum(sample[:size], start)
    return start


@inline
def acceptable(pcm: Bytes, parameters: Record, scratch: Samples) -> bool:
    """Whether every sample is in range and, where the error is bounded, on the source's grid."""
    grid = parameters.resolution if parameters.lossless or parameters.max_error else 0.0
    if parameters.step and grid <= 1:
        return True
    size = SIZES[parameters.dtype]
    for at in range(0, len(pcm), SLICE * size):
        load(pcm[at:], parameters.dtype, 1.0, scratch)
        for sample in scratch[: (len(pcm) - at) // size]:
            if not abs(sample) <= MAX_SAMPLE or (grid and not lies_on(sample, grid)):
                return False
    return True
