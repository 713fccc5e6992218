"""Between the caller's arrays and the float64 frames that the modes work on."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from zerodelay.bitstream.config import FULL_SCALE, Config
from zerodelay.coder import MAX_SAMPLE, Samples
from zerodelay.errors import InputError
from zerodelay.jit import kernel

Array = NDArray[Any]
Chunk = ArrayLike | bytes | bytearray | memoryview


def as_array(values: ArrayLike) -> Array:
    try:
        return np.asarray(values)
    except (TypeError, ValueError) as error:
        raise InputError(f"this is not an array of samples: {error}") from None


def as_frames(array: Array, channels: int) -> Array:
    """`(frames, channels)`, from that, from `(frames,)` of one channel, or from a single frame."""
    if array.ndim == 2 and array.shape[1] == channels:
        return array
    if array.ndim < 2 and (channels == 1 or array.size in (0, channels)):
        return array.reshape(-1, channels)
    raise InputError(f"expected frames by {channels} channels, not an array of shape {array.shape}")


class Intake:
    """Checks each chunk before any of it is coded, and keeps raw bytes that end in mid-frame."""

    def __init__(self, config: Config) -> None:
        self._channels, self._dtype = config.channels, np.dtype(config.dtype).newbyteorder("<")
        self._rest = b""
        self._position = 0

    def take(self, chunk: Chunk) -> Array:
        rest = b""
        if isinstance(chunk, bytes | bytearray | memoryview):
            data = self._rest + bytes(chunk)
            whole = len(data) - len(data) % (self._channels * self._dtype.itemsize)
            frames, rest = (
                np.frombuffer(memoryview(data)[:whole], self._dtype).reshape(-1, self._channels),
                data[whole:],
            )
        else:
            self.require_whole_frames()
            frames = as_frames(as_array(chunk), self._channels)
        if frames.size and (frames.dtype != self._dtype or self._dtype.kind == "f"):
            self._check(frames)
        self._rest, self._position = rest, self._position + len(frames)
        return frames

    def require_whole_frames(self) -> None:
        if self._rest:
            raise InputError(f"the PCM bytes end {len(self._rest)} bytes into frame {self._position}")

    def _check(self, frames: Array) -> None:
        if frames.dtype.kind != "f" or self._dtype.kind != "f":
            if frames.dtype.name != self._dtype.name:
                raise InputError(f"this encoder takes {self._dtype.name} samples, not {frames.dtype.name}")
        elif not -MAX_SAMPLE <= float(frames.min()) <= float(frames.max()) <= MAX_SAMPLE:
            frame, channel = np.argwhere(~(np.abs(frames) <= np.float32(MAX_SAMPLE)))[0]
            place = f"frame {self._position + frame}, channel {channel}"
            raise InputError(
                f"the sample at {place} is {frames[frame, channel]}: it must be finite and within 2**40"
            )


def finish(decoded: Samples, config: Config, dtype: str) -> Array:
    """Round and saturate as the source was, then scale to `dtype`. This overwrites `decoded`."""
    if config.step:
        _round(decoded, config.step, config.full_scale)
    if dtype != config.dtype:
        if config.dtype == "float32":
            decoded[:] = decoded.astype(np.float32)
        decoded *= FULL_SCALE[dtype] / config.full_scale
        return saturated(decoded, dtype)
    return decoded.astype(dtype, copy=False)


def saturated(samples: Samples, dtype: str) -> Array:
    """Samples that are in a dtype's units, as that dtype. This overwrites them."""
    if dtype.startswith("int"):
        _round(samples, 1.0, FULL_SCALE[dtype])
    return samples.astype(dtype, copy=False)


class Meter:
    """The signal-to-noise ratio of all that an encoder has coded."""

    def __init__(self) -> None:
        self._signal = self._noise = 0.0

    def add(self, samples: Samples, decoded: Samples, config: Config) -> None:
        if config.step:
            _round(decoded, config.step, config.full_scale)
        decoded -= samples
        self._signal += np.einsum("ij,ij->", samples, samples)
        self._noise += np.einsum("ij,ij->", decoded, decoded)

    @property
    def snr(self) -> float:
        """In dB, and infinite if nothing was lost."""
        if not self._noise or not self._signal:
            return -math.inf if self._noise else math.inf
        return 10 * math.log10(self._signal / self._noise)


@kernel
def _round(frames: Samples, step: float, full_scale: float) -> None:
    samples, steps, lowest, highest = frames.reshape(frames.size), 1 / step, -full_scale, full_scale - step
    for at in range(len(samples)):
        sample = np.rint(samples[at] * steps) * step
        sample = sample if sample > lowest else lowest
        samples[at] = sample if sample < highest else highest
