"""The fixed rate's encoder and decoder."""

import math

import numpy as np

from zerodelay.audio.coder import Coder, State
from zerodelay.audio.fixed import channel, kernels, learner, presets, quantizer
from zerodelay.audio.state_io import StateIO
from zerodelay.bitstream.audio_model import AudioModel
from zerodelay.bitstream.config import Config
from zerodelay.core.mode import Samples, Symbols


class FixedDecoder(Coder):
    """See `zerodelay.core.mode.SymbolDecoding`."""

    @staticmethod
    def _prepare(config: Config, model: AudioModel) -> State:
        state = State(np.zeros(1, channel.CHANNEL), np.zeros(1, learner.LEARNER))
        channel.prepare(state.channels[0], config, model)
        learner.prepare(state.shared[0], model, config.levels, config.seed)
        return state

    def _begin(self) -> None:
        kernels.begin(self._channels, self._shared, self._position)

    def _serialize(self, io: StateIO) -> None:
        model = self._model
        kernels.serialize(
            self._channels, self._shared, self._position, io, model.state_precision, model.pooling
        )

    def _run(self, encoding: bool, samples: Samples, symbols: Symbols, decoded: Samples) -> None:
        kernels.run(self._channels, self._shared, self._position, encoding, samples, symbols, decoded)
        self._position += len(symbols)

    def decode(self, symbols: Symbols, decoded: Samples) -> None:
        self._run(False, decoded, symbols, decoded)

    def bridge(self, guess: Samples) -> None:
        self._run(True, guess, np.empty(guess.shape, np.uint8), np.empty_like(guess))


class FixedEncoder(FixedDecoder):
    """See `zerodelay.core.mode.SymbolEncoding`."""

    clipped = 0

    @property
    def restart_interval(self) -> int:
        bits = presets.RESTART_SHARE * math.log2(self._config.levels)
        return self._restart_interval(quantizer.KNOTS // self._model.pooling, bits)

    def encode(self, samples: Samples, symbols: Symbols, decoded: Samples) -> None:
        self._run(True, samples, symbols, decoded)
