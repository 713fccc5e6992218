"""Arrays of any shape, with time first, to bytes and back. The caller keeps the shape, dtype and options.

Values are rounded to multiples of a step, and streams hold those losslessly. Exceptions are what no multiple
stands for, such as NaN. An array that coding would enlarge is all exceptions. docs/FORMAT.md has the layout.
"""

import math
import zlib
from typing import Any, Literal, NamedTuple, TypedDict

import construct
import numpy as np

from zerodelay.bitstream.config import LEAST_ERROR, LIMITS, SUBTYPES
from zerodelay.bitstream.container import CHECKSUM
from zerodelay.bitstream.varint import Varint
from zerodelay.checks import number, one_of
from zerodelay.core.mode import Array
from zerodelay.errors import InputError, StreamError
from zerodelay.stream import encoder, reader
from zerodelay.stream.modes import configure, given, rate_in
from zerodelay.stream.rounding import Rounding

GROUP = LIMITS["channels"][1]
FEWEST_FRAMES = 64  # Shorter channels go end to end, since each takes some 5 bytes to begin.
NEVER = 2**40  # seconds between restart points: an array is only decoded whole

_BYTES = construct.Prefixed(Varint(), construct.GreedyBytes)
_LAYOUT = construct.Sequence(_BYTES, construct.PrefixedArray(Varint(), _BYTES), construct.Terminated)


class ArrayOptions(TypedDict, total=False):
    lossless: bool | None
    max_error: float | None
    subtype: str | None
    effort: Literal["fast", "normal", "best"] | None
    learn: bool | None
    samplerate: int | None


class ArrayCoder(NamedTuple):
    max_error: float = 0
    subtype: str | None = None
    effort: Literal["fast", "normal", "best"] = "normal"
    learn: bool = True
    samplerate: int = 48_000  # It only chooses the presets, and these suit most slow signals too.

    @classmethod
    def of(cls, options: ArrayOptions) -> "ArrayCoder":
        if len(rate_in(options)) > 1:
            raise InputError("give lossless or max_error, not both")
        if options.get("lossless") is False and options.get("max_error") is None:
            raise InputError("an array that is not lossless needs a max_error")
        raw = cls(**given({**options, "lossless": None}))
        config, _ = configure(raw.samplerate, 1, "int32", {"lossless": True, "effort": raw.effort})
        return raw._replace(
            max_error=0 if raw.max_error == 0 else number("max_error", raw.max_error, LEAST_ERROR, 2.0**100),
            subtype=None if raw.subtype is None else one_of("subtype", raw.subtype, SUBTYPES),
            learn=bool(raw.learn),
            samplerate=config.samplerate,
        )

    def rounding(self, dtype: np.dtype[Any]) -> Rounding:
        """Raises if these options cannot code that dtype."""
        return Rounding.of(dtype, self.max_error, self.subtype)

    def encode(self, array: Array, fill: Any = 0) -> bytes:
        """Values equal to `fill` come back exactly."""
        rounding = self.rounding(array.dtype)
        values = _as_frames(array.astype(rounding.dtype, copy=False))
        indices, exceptional = rounding.indices(values, fill)
        streams = [
            self._stream(words[:, first : first + GROUP])
            for words in _words(_bridged(indices, exceptional))
            for first in range(0, values.shape[1], GROUP)
        ]
        data = _LAYOUT.build([_pack_exceptions(values, exceptional), streams, None])
        if len(data) > values.nbytes:
            data = _LAYOUT.build([_pack_exceptions(values, np.ones_like(exceptional)), [], None])
        return bytes(data + CHECKSUM.pack(zlib.crc32(data)))

    def decode(self, data: bytes, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
        rounding, body = self.rounding(dtype), data[: -CHECKSUM.size]
        if data[-CHECKSUM.size :] != CHECKSUM.pack(zlib.crc32(body)):
            raise StreamError("the array's bytes are damaged or cut short")
        try:
            exceptions, streams, _ = _LAYOUT.parse(body)
            values = rounding.values(_indices(streams, *_frames_and_channels(shape)))
            if exceptions:
                _unpack_exceptions(exceptions, values)
        except (construct.ConstructError, zlib.error, OverflowError, ValueError) as error:
            raise StreamError(f"the bytes are not an array of {dtype} in shape {shape}: {error}") from None
        array = values.reshape(shape[::-1]).T if _is_short(shape) else values.reshape(shape)
        return array.astype(dtype, copy=False)

    def _stream(self, words: Array) -> bytes:
        narrow = words.astype(np.int16)
        return encoder.encode(
            narrow if np.array_equal(narrow, words) else words,
            self.samplerate,
            lossless=True,
            effort=self.effort,
            learn=self.learn,
            restart_interval=NEVER,
        )


def _is_short(shape: tuple[int, ...]) -> bool:
    return not shape or shape[0] < FEWEST_FRAMES


def _frames_and_channels(shape: tuple[int, ...]) -> tuple[int, int]:
    return (math.prod(shape), 1) if _is_short(shape) else (shape[0], math.prod(shape[1:]))


def _as_frames(array: Array) -> Array:
    return (array.T if _is_short(array.shape) else array).reshape(_frames_and_channels(array.shape))


def _bridged(indices: Array, gaps: Array) -> Array:
    """Each channel holds its last value through a gap, so that the predictor meets no jump."""
    if not gaps.any():
        return indices
    latest = np.maximum.accumulate(np.where(gaps, 0, np.arange(len(gaps))[:, None]))
    return np.take_along_axis(np.where(gaps, 0, indices), latest, axis=0)


def _words(indices: Array) -> list[Array]:
    """The low words are signed, so that small indices need no high ones."""
    low = indices.astype(np.int32)
    high = (indices - low >> 32).astype(np.int32)
    return [low, high] if high.any() else [low]


def _indices(streams: list[bytes], frames: int, channels: int) -> Array:
    indices, firsts = np.zeros((frames, channels), np.int64), range(0, channels, GROUP)
    places = [(shift, first) for shift in (0, 32) for first in firsts]
    if len(streams) not in (0, len(firsts), len(places)):
        raise StreamError(f"there are {len(streams)} streams")
    for stream, (shift, first) in zip(streams, places, strict=False):
        words, _ = reader.decode(stream, stop=frames + 1, workers=1)
        group = indices[:, first : first + GROUP]
        if words.shape != group.shape or words.dtype.kind != "i":
            raise StreamError(f"a stream has {words.dtype} in shape {words.shape}")
        group += words.astype(np.int64) << shift
    return indices


def _pack_exceptions(values: Array, marked: Array) -> bytes:
    exact = values[marked].astype(values.dtype.newbyteorder("<"))
    return zlib.compress(np.packbits(marked).tobytes() + exact.tobytes()) if exact.size else b""


def _unpack_exceptions(packed: bytes, values: Array) -> None:
    mask_size = -(-values.size // 8)
    data = zlib.decompressobj().decompress(packed, mask_size + values.nbytes + 1)
    marked = np.unpackbits(np.frombuffer(data, np.uint8, mask_size), count=values.size).view(bool)
    exact = np.frombuffer(data[mask_size:], values.dtype.newbyteorder("<"))
    values[marked.reshape(values.shape)] = exact.reshape(np.count_nonzero(marked))
