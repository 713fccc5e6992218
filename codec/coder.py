"""What a mode provides. Streams, packets and files are built on this alone.

A coder sees C-contiguous, writable `(frames, channels)` arrays: samples as float64 in the units of
the stream's dtype, finite and no larger than `MAX_SAMPLE`, and symbols as uint8 below M. How they
are cut into calls never changes the result. Coders can be pickled and deep-copied.
"""

from importlib import import_module
from typing import Any, Protocol, cast

import numpy as np
from numpy.typing import NDArray

from zerodelay.bitstream.config import Config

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
    clipped: int
    """How many samples lay outside the mode's range."""

    restart_interval: int
    """Frames between a byte stream's restart points, so that they cost under 1% of it."""

    def encode(self, samples: Samples, symbols: Symbols, decoded: Samples) -> None:
        """Fill `symbols`, and `decoded` with what a decoder makes of them."""

    def restart(self) -> bytes:
        """The state from which a new decoder can go on. The encoder may round its own to match."""


class Mode(Protocol):
    def plan(self, config: Config, *, packets: bool = False, **options: Any) -> bytes:
        """`Config.model` for the caller's options, or `InputError`. For packets, keep the state small."""

    def encoder(self, config: Config, position: int = 0, **options: Any) -> Encoding:
        """An encoder that knows nothing yet, whose next frame is number `position`. Options are `plan`'s."""

    def decoder(self, config: Config, position: int = 0, state: bytes = b"") -> Decoding:
        """A decoder to match a new encoder or, given its state, a restart. Raises `StreamError` if forged."""


def mode_of(config: Config) -> Mode:
    """The module that implements a configuration's mode. Numba is not imported before this."""
    return cast(Mode, import_module("zerodelay.audio" if config.mode == "audio" else "zerodelay.universal"))
