"""The bytes of a stream to samples, as they arrive."""

from collections.abc import Iterable, Mapping

import numpy as np
from numpy.typing import DTypeLike

from zerodelay.bitstream.config import LIMITS, Config
from zerodelay.bitstream.parser import DataBlock, Start
from zerodelay.checks import as_bytes, known_options, whole_number
from zerodelay.core.lock import Lock
from zerodelay.core.mode import Array, Decoding, Samples
from zerodelay.core.options import dtype_name
from zerodelay.core.output import checksum_of, converted, finish
from zerodelay.errors import StreamError
from zerodelay.stream.modes import given, mode_of
from zerodelay.stream.precision import require_fit
from zerodelay.stream.timeline import Gap, Silence, Step, Timeline
from zerodelay.stream.warmup import Ready, ready_to_decode_any_stream


def decode_payload(coder: Decoding, config: Config, frames: int, payload: bytes) -> Samples:
    coder.decode(payload, decoded := np.empty((frames, config.channels)))
    return decoded


class Player:
    """Carries out a timeline's steps."""

    _config: Config
    _coder: Decoding
    _checksum: int

    def play(self, steps: Iterable[Step], channels: int, dtype: str) -> Array:
        parts = []
        for step in steps:
            if isinstance(step, DataBlock):
                parts.append(self._decode(step, dtype))
            elif isinstance(step, Start):
                self._config, self._checksum = step.config, 0
                self._coder = mode_of(step.config).decoder(step.config, step.position, step.state)
            elif isinstance(step, Silence):
                parts.append(np.zeros((step.frames, channels), dtype))
            elif step.value != self._checksum:
                raise StreamError("the decoded samples do not match the checksum of those that were encoded")
        return parts[0] if len(parts) == 1 else np.concatenate([np.empty((0, channels), dtype), *parts])

    def _decode(self, block: DataBlock, dtype: str) -> Array:
        config, decoded = self._config, decode_payload(self._coder, self._config, *block)
        if config.goal != "lossless":
            return finish(decoded, config, dtype)
        samples = finish(decoded, config, config.dtype)
        self._checksum = checksum_of(samples, config.dtype, self._checksum)
        return converted(samples, dtype)


class Decoder(Ready):
    """Decodes a stream whose bytes may be cut anywhere.

    With `join`, it starts at the first restart point that it meets. With `salvage`, damage becomes
    silence and an entry in `gaps`, where otherwise it raises `StreamError`.
    Without a `dtype` it gives the first stream's, and a finer stream after it is a `PrecisionError`.
    Given `samplerate` or `channels`, it refuses a stream of any other before it allocates for it.
    """

    @known_options
    def __init__(
        self,
        *,
        samplerate: int | None = None,
        channels: int | None = None,
        join: bool = False,
        salvage: bool = False,
        dtype: DTypeLike | None = None,
    ) -> None:
        form = given({"samplerate": samplerate, "channels": channels})
        required = {name: whole_number(name, value, *LIMITS[name]) for name, value in form.items()}
        self._timeline, self._player = Timeline(join=join, salvage=salvage, required=required), Player()
        self._dtype = None if dtype is None else dtype_name(dtype)
        self._lock = Lock()
        self._get_ready()

    def _get_ready(self) -> None:
        ready_to_decode_any_stream()

    @property
    def samplerate(self) -> int | None:
        """None until the header has come."""
        return self._timeline.config.samplerate if self._timeline.config else None

    @property
    def channels(self) -> int | None:
        return self._timeline.config.channels if self._timeline.config else None

    @property
    def tags(self) -> Mapping[str, str]:
        return self._timeline.tags

    @property
    def gaps(self) -> list[Gap]:
        return self._timeline.gaps

    def decode(self, data: bytes) -> Array:
        """`(frames, channels)`: whatever these bytes complete. Before the header, the shape is `(0, 0)`."""
        with self._lock.held:
            return self._play(list(self._timeline.feed(as_bytes(data))))

    def close(self) -> Array:
        """Raises if the stream was cut short. Salvage may still find samples behind a damaged length."""
        with self._lock.held:
            return self._play(list(self._timeline.close()))

    def _play(self, steps: list[Step]) -> Array:
        config = self._timeline.config
        if config is None:
            return np.empty((0, 0), self._dtype or "int16")
        if len(self._timeline.precisions) > 1 and self._dtype is None:
            require_fit(self._timeline.precisions, self._timeline.position, config.dtype)
        return self._player.play(steps, config.channels, self._dtype or config.dtype)
