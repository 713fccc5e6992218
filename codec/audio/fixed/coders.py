"""The fixed rate's encoder and decoder."""

import math

import numpy as np

from zerodelay.audio.coder import Coder
from zerodelay.audio.fixed import kernels, presets, quantizer
from zerodelay.audio.parameters import model_of
from zerodelay.audio.plan import GENERAL, Plan, plan_for
from zerodelay.bitstream import packing
from zerodelay.core.mode import Samples, Symbols
from zerodelay.errors import StreamError


class _Fixed(Coder):
    _kernels = kernels

    @property
    def plan(self) -> Plan:
        plan = plan_for(model_of(self._config), self._config.channels)
        return plan if plan in presets.PLANS and self._config.levels > 2 else GENERAL


class _Decoder(_Fixed):
    def bridge(self, guess: Samples) -> None:
        kernels.encoder(GENERAL)(self._state, guess, np.empty(guess.size, np.uint8), False)


class FixedDecoder(_Decoder):
    """See `zerodelay.core.mode.Decoding`."""

    def decode(self, payload: bytes, decoded: Samples) -> None:
        if not self._kernel(self._state, decoded, np.empty(decoded.size, np.uint8), payload):
            raise StreamError(packing.OUT_OF_RANGE)


class SymbolDecoder(_Decoder):
    """See `zerodelay.core.mode.SymbolDecoding`."""

    def decode(self, symbols: Symbols, decoded: Samples) -> None:
        self._kernel(self._state, decoded, symbols.reshape(-1), b"")


class _Encoder(_Fixed):
    clipped = 0

    @property
    def restart_interval(self) -> int:
        bits = presets.RESTART_SHARE * math.log2(self._config.levels)
        return self._restart_interval(quantizer.KNOTS // model_of(self._config).pooling, bits)


class FixedEncoder(_Encoder):
    """See `zerodelay.core.mode.Encoding`."""

    debt = 0.0

    def encode(self, samples: Samples, room: int | None = None) -> tuple[int, bytes]:
        """The caller knows how many frames fit."""
        data = np.empty(samples.size + packing.SLACK, np.uint8)
        return len(samples), data[: self._kernel(self._state, samples, data, True)].tobytes()

    def charge(self, bits: float, overhead: float) -> None:
        """A fixed rate leaves them out."""


class SymbolEncoder(_Encoder):
    """See `zerodelay.core.mode.SymbolEncoding`."""

    def encode(self, samples: Samples, symbols: Symbols, decoded: Samples) -> None:
        decoded[:] = samples
        self._kernel(self._state, decoded, symbols.reshape(-1), False)
