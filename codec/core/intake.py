"""From the caller's arrays and PCM bytes to checked frames."""

import numpy as np
from numpy.typing import ArrayLike

from zerodelay.bitstream.config import Config
from zerodelay.core.mode import MAX_SAMPLE, Array
from zerodelay.errors import InputError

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
