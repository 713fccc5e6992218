"""What a mode provides. Streams, packets and files are built on this alone.

A coder sees C-contiguous, writable `(frames, channels)` arrays: samples as float64 in the units of
the stream's dtype, finite and no larger than `MAX_SAMPLE`, and symbols as uint8 below M. How they
are cut into calls never changes the samples, but in packets at a variable rate. Coders can be pickled and
deep-copied. Streams and packets carry payloads, and `packed` makes those of a mode that has symbols.
"""

from collections.abc import Mapping
from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from zerodelay.bitstream.config import Config

Array = NDArray[Any]
ModeOptions = Mapping[str, Any]
Samples = NDArray[np.float64]
Symbols = NDArray[np.uint8]

MAX_SAMPLE = 2.0**40


class _Decoding(Protocol):
    def restart(self) -> object:
        """Do to this end's state what the encoder's `restart` did to its own."""

    def bridge(self, guess: Samples) -> None:
        """Step over frames that were lost, given a guess at their samples, which it may overwrite."""


class Decoding(_Decoding, Protocol):
    def decode(self, payload: bytes, decoded: Samples) -> None:
        """Fill `decoded` with finite samples, or raise `StreamError`."""


class SymbolDecoding(_Decoding, Protocol):
    def decode(self, symbols: Symbols, decoded: Samples) -> None:
        """Fill `decoded` with finite samples, or raise `StreamError`."""


class AnyEncoding(Protocol):
    @property
    def clipped(self) -> int:
        """How many samples lay outside the mode's range."""

    @property
    def restart_interval(self) -> int:
        """Frames between a byte stream's restart points, so that they cost under 1% of it."""

    def restart(self) -> bytes:
        """The state from which a new decoder can go on. The encoder may round its own to match."""


class Encoding(AnyEncoding, Protocol):
    def encode(self, samples: Samples, room: int | None = None) -> tuple[int, bytes]:
        """How many frames fit in `room` bytes, and their payload. They are overwritten as decoded."""

    @property
    def debt(self) -> float:
        """The bits by which it is ahead of its bitrate, if it has one."""

    def charge(self, bits: float, overhead: float) -> None:
        """Count bits sent beside the payloads toward a bitrate, and expect `overhead` more for each frame."""


class SymbolEncoding(AnyEncoding, Protocol):
    def encode(self, samples: Samples, symbols: Symbols, decoded: Samples) -> None:
        """Fill `symbols`, and `decoded` with what a decoder makes of them."""


Encoder = TypeVar("Encoder", bound=AnyEncoding, covariant=True)
Decoder = TypeVar("Decoder", bound=_Decoding, covariant=True)


class Mode(Protocol[Encoder, Decoder]):
    OPTIONS: Mapping[str, set[str]]
    """The names of the options that it takes, under each name that it goes by."""

    def plan(self, config: Config, options: ModeOptions, packets: bool) -> bytes:
        """`Config.model` for the caller's options, or `InputError`. For packets, keep the state small."""

    def encoder(self, config: Config, options: ModeOptions, packets: bool, position: int) -> Encoder:
        """An encoder that knows nothing yet, whose next frame is number `position`."""

    def decoder(self, config: Config, position: int = 0, state: bytes = b"") -> Decoder:
        """A decoder to match a new encoder or, given its state, a restart. Raises `StreamError` if forged."""
