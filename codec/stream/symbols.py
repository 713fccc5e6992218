"""One symbol for each sample, with no framing at all."""

from typing import Self, Unpack

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from zerodelay.bitstream.config import Config
from zerodelay.checks import as_bytes, known_options
from zerodelay.core.intake import Chunk, as_array, as_frames, as_samples
from zerodelay.core.lock import Lock
from zerodelay.core.mode import Array, ModeOptions, SymbolEncoding, Symbols
from zerodelay.core.options import CodingOptions, EncoderOnlyOptions
from zerodelay.core.output import finish
from zerodelay.errors import InputError, StreamError
from zerodelay.stream.base import BaseEncoder
from zerodelay.stream.modes import configure, for_mode, given, symbol_mode_of
from zerodelay.stream.warmup import Ready, ready_to_decode

SLICE = 1 << 15
"""The samples coded at a time, so that their float64 copies stay in the cache."""


class SymbolEncoder(BaseEncoder[SymbolEncoding]):
    """Turns each sample into a symbol below M. The options are `zerodelay.encode`'s, at a fixed rate."""

    @known_options
    def __init__(
        self,
        samplerate: int,
        channels: int,
        dtype: DTypeLike = "int16",
        *,
        measure: bool = False,
        **options: Unpack[CodingOptions],
    ) -> None:
        self._begin(*configure(samplerate, channels, dtype, options), measure)

    def _begin(self, config: Config, options: ModeOptions, measure: bool) -> None:
        super().__init__(config, options, symbol_mode_of(config).encoder(config, options, False, 0), measure)

    @classmethod
    @known_options
    def from_config(cls, config: bytes, **options: Unpack[EncoderOnlyOptions]) -> Self:
        """An encoder for another coder's `config`. Options that only an encoder needs may be added."""
        encoder, parsed = cls.__new__(cls), Config.from_bytes(as_bytes(config))
        encoder._begin(parsed, for_mode(parsed, given(options)), False)
        return encoder

    @property
    def config(self) -> bytes:
        """All that a decoder must know. With it, the symbols decode under any later release."""
        return self._config.to_bytes()

    def encode(self, chunk: Chunk) -> Symbols:
        """uint8 symbols in the shape of `chunk`, or `(frames, channels)` of them for raw PCM bytes."""
        with self._lock.held:
            frames, length = self._intake.take(chunk), SLICE // self._config.channels
            symbols = np.empty(frames.shape, np.uint8)
            for start in range(0, len(frames), length):
                samples = as_samples(frames[start : start + length])
                self._coder.encode(
                    samples, symbols[start : start + length], decoded := np.empty(samples.shape)
                )
                if self._meter:
                    self._meter.add(samples, decoded, self._config)
        return (
            symbols if isinstance(chunk, bytes | bytearray | memoryview) else symbols.reshape(np.shape(chunk))
        )


class SymbolDecoder(Ready):
    """Turns each symbol into a sample. Give it the encoder's arguments, or use `from_config`."""

    @known_options
    def __init__(
        self, samplerate: int, channels: int, dtype: DTypeLike = "int16", **options: Unpack[CodingOptions]
    ) -> None:
        self._begin(configure(samplerate, channels, dtype, options)[0])

    @classmethod
    @known_options
    def from_config(cls, config: bytes) -> Self:
        decoder = cls.__new__(cls)
        decoder._begin(Config.from_bytes(as_bytes(config)))
        return decoder

    def _begin(self, config: Config) -> None:
        self._config, self._coder = config, symbol_mode_of(config).decoder(config)
        self._lock = Lock()
        self._get_ready()

    def _get_ready(self) -> None:
        ready_to_decode(self._config)

    @property
    def config(self) -> bytes:
        return self._config.to_bytes()

    def decode(self, symbols: ArrayLike) -> Array:
        """Samples in the shape of `symbols`."""
        config, array = self._config, as_array(symbols)
        frames, length = as_frames(array, config.channels), SLICE // config.channels
        if frames.size and frames.dtype.kind not in "iu":
            raise InputError(f"symbols must be integers, not {frames.dtype.name}")
        if frames.size and (frames.max() >= config.levels or (frames.dtype.kind == "i" and frames.min() < 0)):
            raise StreamError(f"symbols must be from 0 to {config.levels - 1}")
        samples = np.empty(frames.shape, config.dtype)
        with self._lock.held:
            for start in range(0, len(frames), length):
                part = frames[start : start + length].astype(np.uint8, order="C")
                self._coder.decode(part, decoded := np.empty(part.shape))
                samples[start : start + length] = finish(decoded, config, config.dtype)
        return samples.reshape(array.shape)
