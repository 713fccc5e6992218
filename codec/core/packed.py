"""Makes a mode that codes symbols into one that codes payloads, by packing them."""

import numpy as np

from zerodelay.bitstream.config import Config
from zerodelay.bitstream.packing import pack, unpack
from zerodelay.core.mode import Mode, ModeOptions, Samples, SymbolDecoding, SymbolEncoding


class PackedDecoder:
    """See `zerodelay.core.mode.Decoding`."""

    def __init__(self, coder: SymbolDecoding, levels: int) -> None:
        self._coder, self._levels = coder, levels

    def decode(self, payload: bytes, decoded: Samples) -> None:
        self._coder.decode(unpack(payload, len(decoded), decoded.shape[1], self._levels), decoded)

    def restart(self) -> object:
        return self._coder.restart()

    def bridge(self, guess: Samples) -> None:
        self._coder.bridge(guess)


class PackedEncoder:
    """See `zerodelay.core.mode.Encoding`."""

    debt = 0.0

    def __init__(self, coder: SymbolEncoding, levels: int) -> None:
        self.coder, self._levels = coder, levels

    @property
    def clipped(self) -> int:
        return self.coder.clipped

    @property
    def restart_interval(self) -> int:
        return self.coder.restart_interval

    def encode(self, samples: Samples, room: int | None = None) -> tuple[int, bytes]:
        """The caller knows how many frames fit."""
        self.coder.encode(samples.copy(), symbols := np.empty(samples.shape, np.uint8), samples)
        return len(samples), pack(symbols, self._levels)

    def restart(self) -> bytes:
        return self.coder.restart()

    def charge(self, bits: float, overhead: float) -> None:
        """A fixed rate leaves them out."""


class Packed:
    """See `zerodelay.core.mode.Mode`."""

    def __init__(self, symbols: Mode[SymbolEncoding, SymbolDecoding]) -> None:
        self._symbols, self.OPTIONS = symbols, symbols.OPTIONS

    def plan(self, config: Config, options: ModeOptions, packets: bool) -> bytes:
        return self._symbols.plan(config, options, packets)

    def encoder(self, config: Config, options: ModeOptions, packets: bool, position: int) -> PackedEncoder:
        return PackedEncoder(self._symbols.encoder(config, options, packets, position), config.levels)

    def decoder(self, config: Config, position: int = 0, state: bytes = b"") -> PackedDecoder:
        return PackedDecoder(self._symbols.decoder(config, position, state), config.levels)
