"""What a mode provides. Streams, packets and files are built on this alone.

A coder sees C-contiguous, writable `(frames, channels)` arrays: samples as float64 in the units of
the stream's dtype, finite and no larger than `MAX_SAMPLE`, and symbols as uint8 below M. How they
are cut into calls never changes the result. Coders can be pickled and deep-copied.
"""

from collections.abc import Mapping
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from zerodelay.bitstream.config import Config

Array = NDArray[Any]
ModeOptions = Mapping[str, Any]
Samples = NDArray[np.float64]
Symbols = NDArray[np.uint8]

MAX_SAMPLE = 2.0**40


class Decoding(Protocol):
    def decode(self, symbols: Symbols, decoded: Samples) -> None:
        """Fill `decoded` with finite samples, or raise `StreamError`."""

    def restart(self) -> object:
        """Do to this end's state what the encoder's `restart` did to its own."""

    def bridge(self, guess: Samples) -> None:
        """Step over frames whose symbols were lost, given a guess at their samples."""


class Encoding(Protocol):
    @property
    def clipped(self) -> int:
        """How many samples lay outside the mode's range."""

    @property
    def restart_interval(self) -> int:
        """Frames between a byte stream's restart points, so that they cost under 1% of it."""

    def encode(self, samples: Samples, symbols: Symbols, decoded: Samples) -> None:
        """Fill `symbols`, and `decoded` with what a decoder makes of them."""

    def restart(self) -> bytes:
        """The state from which a new decoder can go on. The encoder may round its own to match."""


class Mode(Protocol):
    OPTIONS: Mapping[str, set[str]]
    """The names of the options that it takes, under each name that it goes by."""

    def plan(self, config: Config, options: ModeOptions, packets: bool) -> bytes:
        """`Config.model` for the caller's options, or `InputError`. For packets, keep the state small."""

    def encoder(self, config: Config, options: ModeOptions, packets: bool, position: int) -> Encoding:
        """An encoder that knows nothing yet, whose next frame is number `position`."""

    def decoder(self, config: Config, position: int = 0, state: bytes = b"") -> Decoding:
        """A decoder to match a new encoder or, given its state, a restart. Raises `StreamError` if forged."""
