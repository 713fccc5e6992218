"""Samples to the bytes of a stream."""

import warnings
from collections.abc import Mapping
from typing import Unpack

from numpy.typing import ArrayLike, DTypeLike

from zerodelay.bitstream.config import LIMITS, Config
from zerodelay.bitstream.container import MAX_BLOCK_SAMPLES, StreamWriter
from zerodelay.checks import known_options
from zerodelay.core.intake import FAINTEST_PEAK, Chunk, as_array, as_frames, faint_channels
from zerodelay.core.options import CodingOptions, StreamOptions
from zerodelay.core.output import checksum_of
from zerodelay.errors import ClippingWarning, InputError, UnderflowWarning
from zerodelay.stream import restarts
from zerodelay.stream.base import RestartingEncoder
from zerodelay.stream.files import File, replacing
from zerodelay.stream.modes import configure


class Encoder(RestartingEncoder):
    """Codes a stream chunk by chunk, and keeps nothing back. The options are those of `encode`."""

    _flat = False

    @known_options
    def __init__(
        self,
        samplerate: int,
        channels: int,
        dtype: DTypeLike = "int16",
        *,
        tags: Mapping[str, str] | None = None,
        restart_interval: float | None = None,
        measure: bool = False,
        **options: Unpack[CodingOptions],
    ) -> None:
        super().__init__(*configure(samplerate, channels, dtype, options, flat=self._flat), measure)
        self._schedule = restarts.Schedule.asked(restart_interval, self._config.samplerate)
        self._writer = StreamWriter()
        self._header = self._writer.header(self._config, {} if tags is None else tags)
        self._checksum: int | None = None  # of the lossless samples since the last restart point
        self._closed = False
        self._schedule.space(self._coder.restart_interval, self._config)
        self._coder.charge(restarts.opening_bits(self._config), 0)

    def _take_up(self, config: Config) -> None:
        super()._take_up(config)
        self._schedule.space(self._coder.restart_interval, config)

    def encode(self, chunk: Chunk) -> bytes:
        """Bytes that decode to every sample given so far. `chunk` may be raw little-endian PCM too."""
        with self._lock.held:
            return b"".join(self._pieces(chunk))

    def _pieces(self, chunk: Chunk) -> list[bytes]:
        if self._closed:
            raise InputError("this encoder is closed")
        frames, config = self._intake.take(chunk), self._config
        pieces, self._header = [self._header], b""
        while len(frames):
            if self._restart_due:
                pieces.append(self._checksum_chunk())
                pieces.append(self._writer.restart(config, self._position, self._restart_state()))
                self._coder.charge(
                    *restarts.charge_restart(self._schedule, self._position, 8 * len(pieces[-1]))
                )
            room = restarts.frames_to_restart(self._schedule, self._position)
            count = min(len(frames), room, MAX_BLOCK_SAMPLES // config.channels)
            pieces.append(self._writer.block(count, self._code(frames[:count])[1]))
            if config.goal == "lossless":
                self._checksum = checksum_of(frames[:count], config.dtype, self._checksum or 0)
            frames, self._restart_due = frames[count:], count == room
        return pieces

    def _checksum_chunk(self) -> bytes:
        checksum, self._checksum = self._checksum, None
        return b"" if checksum is None else self._writer.sample_checksum(checksum)

    def close(self) -> bytes:
        """The closing bytes, which tell a whole stream from one that was cut short."""
        with self._lock.held:
            if self._closed:
                return b""
            self._intake.require_whole_frames()
            self._closed = True
            return self._header + self._checksum_chunk() + self._writer.closing(self._position)


class _FlatEncoder(Encoder):
    """For one channel that came as `(frames,)`, and should go back so."""

    _flat = True


@known_options
def encode(samples: ArrayLike, samplerate: int, **options: Unpack[StreamOptions]) -> bytes:
    """The bytes of a .zdc stream, for `(frames,)` or `(frames, channels)` of int16, int32 or floats.

    The rate is fixed by `bits` (1 to 8, by default 4) or `levels` (2 to 256). Or it varies, to meet a
    `bitrate` in bits a second, `lossless=True`, or a `max_error` in the dtype's units.
    Other options: `mode`; `seed`; `tags`; `subtype`; `channel_mask`; `restart_interval` in seconds.
    For the audio mode: `effort`, `shaping`, `learn`.
    For the universal and tracking modes: `value_range`, `horizon`, `block`, `grid`, `switches`.
    Samples that a `value_range` clips are counted in a `ClippingWarning`.
    """
    return _encode_whole(samples, samplerate, options)


def _encode_whole(samples: ArrayLike, samplerate: int, options: StreamOptions) -> bytes:
    array = as_array(samples)
    if array.ndim not in (1, 2) or (array.ndim == 2 and array.shape[1] > LIMITS["channels"][1]):
        raise InputError(
            f"samples must be (frames,) or (frames, channels) with up to 64 channels, not {array.shape}"
        )
    kind, channels = (_FlatEncoder, 1) if array.ndim == 1 else (Encoder, array.shape[1])
    encoder = kind(samplerate, channels, array.dtype, **options)
    data = b"".join([*encoder._pieces(array), encoder.close()])
    if encoder.clipped:
        count = f"{encoder.clipped} of {array.size} samples"
        warnings.warn(ClippingWarning(f"{count} were outside value_range and were clipped"), stacklevel=4)
    bounded = options.get("value_range") is not None or options.get("max_error") is not None
    if not bounded and (faint := faint_channels(as_frames(array, channels))):
        loss = f"channel {', '.join(map(str, faint))} stays under {FAINTEST_PEAK:g}, too faint to code well"
        warnings.warn(UnderflowWarning(f"{loss}: scale it up"), stacklevel=4)
    return data


@known_options
def write(file: File, samples: ArrayLike, samplerate: int, **options: Unpack[StreamOptions]) -> None:
    """Write a .zdc file, with the options of `encode`. A failure leaves any old file as it was."""
    data = _encode_whole(samples, samplerate, options)
    with replacing(file) as output:
        output.write(data)
