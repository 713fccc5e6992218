"""From the caller's arrays and PCM bytes to checked frames."""

import numpy as np
from numpy.typing import ArrayLike

from zerodelay.bitstream.config import Config
from zerodelay.bitstream.universal_model import unpack_model
from zerodelay.core.mode import MAX_SAMPLE, Array, ModeOptions, Samples
from zerodelay.errors import InputError

Chunk = ArrayLike | bytes | bytearray | memoryview

BYTES = bytes, bytearray, memoryview

FAINTEST_PEAK = 1e-10
"""Under this, float samples near the floor of a mode's scale, and each halving costs 6 dB."""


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


def as_samples(frames: Array) -> Samples:
    """A copy as coders take it."""
    return frames.astype(np.float64, "C")


def faint_channels(frames: Array) -> list[int]:
    """The channels that are not silent, yet never reach `FAINTEST_PEAK`."""
    if frames.dtype.kind != "f" or not len(frames):
        return []
    # A few frames clear most channels, which saves a pass over the rest.
    suspects = np.flatnonzero(np.abs(frames[:: len(frames) // 256 + 1]).max(axis=0) < FAINTEST_PEAK)
    return [int(at) for at in suspects if 0 < max(frames[:, at].max(), -frames[:, at].min()) < FAINTEST_PEAK]


def _clips_unasked(config: Config, options: ModeOptions) -> bool:
    """Whether the mode has a range that is only the default. A configuration may bring one of its own."""
    if config.mode not in ("universal", "tracking") or "value_range" in options:
        return False
    model = unpack_model(config)
    return (model.low, model.high) == (-config.full_scale, config.full_scale)


class Intake:
    """Checks each chunk before any of it is coded, and keeps raw bytes that end in mid-frame.

    Given the mode's `options`, it also refuses samples that the default `value_range` would clip.
    """

    def __init__(self, config: Config, options: ModeOptions | None = None) -> None:
        bounded = options is not None and _clips_unasked(config, options)
        self._limit, self._mode = config.full_scale if bounded else MAX_SAMPLE, config.mode
        self._channels, self._dtype = config.channels, np.dtype(config.dtype).newbyteorder("<")
        self._floats, self._rest = self._dtype.kind == "f", b""
        self._position = 0
        self.require(config)

    def require(self, config: Config) -> None:
        """Where the error is bounded, refuse samples that the output could not hold."""
        self._bounded = config if config.goal in ("lossless", "max_error") else None

    def take(self, chunk: Chunk) -> Array:
        rest = b""
        if type(chunk) is np.ndarray and not self._rest:
            frames = as_frames(chunk, self._channels)
        elif isinstance(chunk, BYTES):
            data = self._rest + bytes(chunk)
            whole = len(data) - len(data) % (self._channels * self._dtype.itemsize)
            frames, rest = (
                np.frombuffer(memoryview(data)[:whole], self._dtype).reshape(-1, self._channels),
                data[whole:],
            )
        else:
            self.require_whole_frames()
            frames = as_frames(as_array(chunk), self._channels)
        if (self._floats or frames.dtype != self._dtype) and frames.size:
            self._check(frames)
        if self._bounded and frames.size:
            self._check_precision(frames, self._bounded)
        self._rest, self._position = rest, self._position + len(frames)
        return frames

    def require_whole_frames(self) -> None:
        if self._rest:
            raise InputError(f"the PCM bytes end {len(self._rest)} bytes into frame {self._position}")

    def _check(self, frames: Array) -> None:
        if frames.dtype.kind != "f" or self._dtype.kind != "f":
            if frames.dtype.name != self._dtype.name:
                raise InputError(f"this encoder takes {self._dtype.name} samples, not {frames.dtype.name}")
        elif not -self._limit <= float(frames.min()) <= float(frames.max()) <= self._limit:
            place, sample = self._first(frames, ~(np.abs(frames) <= np.float32(self._limit)))
            rule = (
                f"beyond full scale, the {self._mode} mode needs a value_range"
                if abs(float(sample)) <= MAX_SAMPLE
                else "it must be finite and within 2**40"
            )
            raise InputError(f"the sample at {place} is {sample}: {rule}")

    def _check_precision(self, frames: Array, config: Config) -> None:
        if frames.dtype.itemsize > self._dtype.itemsize:
            raise InputError(f"for {config.goal}, this encoder takes {config.dtype}, not {frames.dtype.name}")
        if config.resolution in (0, 1):
            return
        off = (
            frames & int(config.step) - 1
            if config.step
            else np.modf(frames / np.float64(config.resolution))[0]
        )
        if off.any():
            place, sample = self._first(frames, off != 0)
            remedy = "give a finer subtype" if config.step else "give max_error instead of lossless"
            raise InputError(
                f"the sample at {place} is {sample}, which {config.subtype} cannot hold: {remedy}"
            )

    def _first(self, frames: Array, faults: Array) -> tuple[str, float]:
        frame, channel = divmod(int(np.argmax(faults)), self._channels)
        return f"frame {self._position + frame}, channel {channel}", frames[frame, channel]
