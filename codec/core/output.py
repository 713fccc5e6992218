"""From a mode's float64 frames to the caller's arrays."""

from zlib import crc32

import numpy as np

from zerodelay.bitstream.config import FULL_SCALE, Config
from zerodelay.core.mode import Array, Samples
from zerodelay.jit import kernel


def finish(decoded: Samples, config: Config, dtype: str) -> Array:
    """Round and saturate as the source was, then scale to `dtype`. This overwrites `decoded`."""
    if config.step:
        round_to_step(decoded, config.step, config.full_scale)
    if dtype != config.dtype:
        if config.dtype == "float32":
            decoded[:] = decoded.astype(np.float32)
        decoded *= FULL_SCALE[dtype] / config.full_scale
        return saturated(decoded, dtype)
    return decoded.astype(dtype, copy=False)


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
    """Samples that are in a dtype's units, as that dtype. This overwrites them."""
    if dtype.startswith("int"):
        round_to_step(samples, 1.0, FULL_SCALE[dtype])
    return samples.astype(dtype, copy=False)


@kernel
def round_to_step(frames: Samples, step: float, full_scale: float) -> None:
    samples, steps, lowest, highest = frames.reshape(frames.size), 1 / step, -full_scale, full_scale - step
    for at in range(len(samples)):
        sample = np.rint(samples[at] * steps) * step
        sample = sample if sample > lowest else lowest
        samples[at] = sample if sample < highest else highest
