"""From a mode's float64 frames to the caller's arrays."""

from zlib import crc32

import numpy as np

from zerodelay.bitstream.config import FULL_SCALE, Config
from zerodelay.core.mode import Array, Samples
from zerodelay.intrinsics import flat
from zerodelay.jit import realtime_kernel


def finish(decoded: Samples, config: Config, dtype: str) -> Array:
    """Round and saturate as the source was, then scale to `dtype`. This may overwrite `decoded`."""
    if dtype == config.dtype:
        return _rounded(decoded, config.step, dtype) if config.step else decoded.astype(dtype, copy=False)
    if config.step:
        round_to_step(decoded, config.step, config.full_scale, decoded)
    elif config.dtype == "float32":
        decoded[:] = decoded.astype(np.float32)
    decoded *= FULL_SCALE[dtype] / config.full_scale
    return saturated(decoded, dtype)


def converted(samples: Array, dtype: str) -> Array:
    """At the same level in another dtype."""
    if samples.dtype == dtype:
        return samples
    return saturated(samples * np.float64(FULL_SCALE[dtype] / FULL_SCALE[samples.dtype.name]), dtype)


def checksum_of(frames: Array, dtype: str, start: int) -> int:
    """The CRC-32 of little-endian PCM, in which no zero is negative."""
    frames = frames + 0.0 if frames.dtype.kind == "f" else frames
    return crc32(np.ascontiguousarray(frames, np.dtype(dtype).newbyteorder("<")).data, start)


def saturated(samples: Samples, dtype: str) -> Array:
    """Samples that are in a dtype's units, as that dtype."""
    return _rounded(samples, 1.0, dtype) if dtype.startswith("int") else samples.astype(dtype, copy=False)


def _rounded(samples: Samples, step: float, dtype: str) -> Array:
    round_to_step(samples, step, FULL_SCALE[dtype], output := np.empty(samples.shape, dtype))
    return output


@realtime_kernel
def round_to_step(frames: Samples, step: float, full_scale: float, rounded: Array) -> None:
    samples, output, steps, lowest, highest = (
        flat(frames),
        flat(rounded),
        1 / step,
        -full_scale,
        full_scale - step,
    )
    for at in range(len(samples)):
        sample = np.rint(samples[at] * steps) * step
        sample = sample if sample > lowest else lowest
        output[at] = sample if sample < highest else highest
