"""Samples to the bytes of a stream."""

from collections.abc import Mapping
from typing import Any

from numpy.typing import ArrayLike, DTypeLike

from zerodelay.bitstream.config import LIMITS
from zerodelay.bitstream.frames import MAX_FRAME_SYMBOLS, FrameWriter
from zerodelay.bitstream.packing import pack
from zerodelay.errors import InputError
from zerodelay.files import File, replacing
from zerodelay.options import configure, frames_in
from zerodelay.samples import Chunk, as_array
from zerodelay.sender import RestartingSender


class Encoder(RestartingSender):
    """Codes a stream chunk by chunk, and keeps nothing back. The options are those of `encode`."""

    def __init__(
        self,
        samplerate: int,
        channels: int,
        dtype: DTypeLike = "int16",
        *,
        tags: Mapping[str, str] | None = None,
        restart_interval: float | None = None,
        measure: bool = False,
        **options: Any,
    ) -> None:
        super().__init__(*configure(samplerate, channels, dtype, **options), measure)
        self._interval = self._coder.restart_interval
        if restart_interval is not None:
            self._interval = max(frames_in("restart_interval", restart_interval, self._config.samplerate), 1)
        self._writer = FrameWriter()
        self._header = self._writer.header(self._config, {} if tags is None else tags)
        self._closed = False

    def encode(self, chunk: Chunk) -> bytes:
        """Bytes that decode to every sample given so far. `chunk` may be raw little-endian PCM too."""
        return b"".join(self._pieces(chunk))

    def _pieces(self, chunk: Chunk) -> list[bytes]:
        if self._closed:
            raise InputError("this encoder is closed")
        frames, config = self._intake.take(chunk), self._config
        pieces, self._header = [self._header], b""
        while len(frames):
            if self._restart_due:
                pieces.append(self._writer.restart(config, self._position, self._restart_state()))
            # Restart points keep to fixed places, so that how the input is cut cannot change the sound.
            room = self._interval - self._position % self._interval
            count = min(len(frames), room, MAX_FRAME_SYMBOLS // config.channels)
            pieces.append(self._writer.frame(count, pack(self._code(frames[:count]), config.levels)))
            frames, self._restart_due = frames[count:], count == room
        return pieces

    def close(self) -> bytes:
        """The closing bytes, which tell a whole stream from one that was cut short."""
        if self._closed:
            return b""
        self._intake.require_whole_frames()
        self._closed = True
        return self._header + self._writer.closing(self._position)


def encode(samples: ArrayLike, samplerate: int, **options: Any) -> bytes:
    """The bytes of a .zdc stream, for `(frames,)` or `(frames, channels)` of int16, int32 or floats.

    Options: `bits` (1 to 8, by default 4) or `levels` (2 to 256); `mode`; `seed`; `tags`; `subtype`;
    `channel_mask`; `restart_interval` in seconds. For the audio mode: `effort`, `shaping`, `learn`.
    For the universal and tracking modes: `value_range`, `horizon`, `block`, `grid`, `switches`.
    """
    array = as_array(samples)
    if array.ndim not in (1, 2) or (array.ndim == 2 and array.shape[1] > LIMITS["channels"][1]):
        raise InputError(
            f"samples must be (frames,) or (frames, channels) with up to 64 channels, not {array.shape}"
        )
    flat = array.ndim == 1
    encoder = Encoder(samplerate, 1 if flat else array.shape[1], array.dtype, flat=flat, **options)
    return b"".join([*encoder._pieces(array), encoder.close()])


def write(file: File, samples: ArrayLike, samplerate: int, **options: Any) -> None:
    """Write a .zdc file, with the options of `encode`. A failure leaves any old file as it was."""
    data = encode(samples, samplerate, **options)
    with replacing(file) as output:
        output.write(data)
