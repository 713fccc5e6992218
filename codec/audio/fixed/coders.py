"""The fixed rate's encoder and decoder."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from zerodelay.audio.coder import Coder, State
from zerodelay.audio.fixed import channel, kernels, learner, presets, quantizer
from zerodelay.audio.plan import GENERAL, Plan, plan_for
from zerodelay.audio.state_io import StateIO
from zerodelay.bitstream import packing
from zerodelay.bitstream.audio_model import AudioModel
from zerodelay.bitstream.config import Config
from zerodelay.core.mode import Samples, Symbols
from zerodelay.errors import StreamError


class _Fixed(Coder):
    @staticmethod
    def _prepare(config: Config, model: AudioModel) -> State:
        channels, shared = np.zeros(1, channel.CHANNEL), np.zeros(1, kernels.SHARED)
        length = channel.prepare(channels[0], config, model)
        learner.prepare(shared[0]["learner"], model, config.levels, config.seed)
        shared["packing"] = packing.groups_of(config.levels)
        return State(channels, np.zeros((1, length), np.float32), shared)

    def _plan(self) -> Plan:
        plan = plan_for(self._model, self._config.channels)
        return plan if plan in presets.PLANS and self._config.levels > 2 else GENERAL

    def _serialize(self, io: StateIO) -> None:
        channels, model = self._channels[: self._config.channels], self._model
        kernels.serialize(
            channels, self._memory, self._shared, self._position, io, model.state_precision, model.pooling
        )

    def _run(
        self, kernel: Callable[..., Any], samples: Samples, symbols: Symbols, packed: bytes | bool
    ) -> int:
        result: int = kernel(
            self._channels, self._memory, self._shared, self._position, samples, symbols, packed
        )
        self._position += len(samples)
        return result


class _Decoder(_Fixed):
    def _choose_kernel(self) -> Callable[..., Any]:
        return kernels.decoder(self._plan())

    def bridge(self, guess: Samples) -> None:
        self._run(kernels.encoder(GENERAL), guess, np.empty(guess.size, np.uint8), False)


class FixedDecoder(_Decoder):
    """See `zerodelay.core.mode.Decoding`."""

    def decode(self, payload: bytes, decoded: Samples) -> None:
        if not self._run(self._kernel, decoded, np.empty(decoded.size, np.uint8), payload):
            raise StreamError(packing.OUT_OF_RANGE)


class SymbolDecoder(_Decoder):
    """See `zerodelay.core.mode.SymbolDecoding`."""

    def decode(self, symbols: Symbols, decoded: Samples) -> None:
        self._run(self._kernel, decoded, symbols.reshape(-1), b"")


class _Encoder(_Fixed):
    clipped, _spare = 0, kernels.SPARE_CHANNELS

    def _choose_kernel(self) -> Callable[..., Any]:
        return kernels.encoder(self._plan())

    @property
    def restart_interval(self) -> int:
        bits = presets.RESTART_SHARE * math.log2(self._config.levels)
        return self._restart_interval(quantizer.KNOTS // self._model.pooling, bits)


class FixedEncoder(_Encoder):
    """See `zerodelay.core.mode.Encoding`."""

    debt = 0.0

    def encode(self, samples: Samples, room: int | None = None) -> tuple[int, bytes]:
        """The caller knows how many frames fit."""
        data = np.empty(samples.size + packing.SLACK, np.uint8)
        return len(samples), data[: self._run(self._kernel, samples, data, True)].tobytes()

    def charge(self, bits: float, overhead: float) -> None:
        """A fixed rate leaves them out."""


class SymbolEncoder(_Encoder):
    """See `zerodelay.core.mode.SymbolEncoding`."""

    def encode(self, samples: Samples, symbols: Symbols, decoded: Samples) -> None:
        decoded[:] = samples
        self._run(self._kernel, decoded, symbols.reshape(-1), False)
