"""The variable rate's encoder and decoder."""

import numpy as np
from numpy.typing import NDArray

from zerodelay.audio import predictor
from zerodelay.audio.coder import Coder, State
from zerodelay.audio.options import MUTE_HANGOVER
from zerodelay.audio.shaper import Shape
from zerodelay.audio.state_io import StateIO
from zerodelay.audio.variable import entropy, kernels, presets, quantizer, rate_control, source
from zerodelay.bitstream import range_coder
from zerodelay.bitstream.audio_model import AudioModel
from zerodelay.bitstream.config import Config
from zerodelay.bitstream.container import most_frame_bytes
from zerodelay.core.mode import Samples

SCALE_FLOOR = 2.0**-6  # of the finest step
LEAST_HANGOVER = 128  # frames


class VariableDecoder(Coder):
    """See `zerodelay.core.mode.Decoding`."""

    _owed = _overhead = 0.0

    @staticmethod
    def _prepare(config: Config, model: AudioModel) -> State:
        state = State(np.zeros(1, kernels.CHANNEL), np.zeros(1, kernels.SHARED))
        channel, shared = state.channels[0], state.shared[0]
        quantizer.prepare(channel["quantizer"], config)
        floor = max(channel["quantizer"]["least_step"] * SCALE_FLOOR, predictor.QUIETEST_FLOAT)
        predictor.prepare(channel["predictor"], config, model, floor)
        source.prepare(channel["source"], config, max(int(config.samplerate * MUTE_HANGOVER), LEAST_HANGOVER))
        shared["prior"], shared["tables"]["learning"] = entropy.prior_counts(model), model.learning
        shared["seed"], shared["frame_bytes"] = config.seed, most_frame_bytes(config)
        shared["step_interval"], shared["self_contained"] = model.step_interval, model.self_contained
        shared["eager"] = model.eager
        return state

    def _begin(self) -> None:
        kernels.begin(self._channels, self._shared)

    def _serialize(self, io: StateIO) -> None:
        kernels.serialize(self._channels, self._shared, io, self._model.state_precision)

    def _run(
        self, encoding: bool, samples: Samples, data: NDArray[np.uint8], decoded: Samples
    ) -> tuple[int, int]:
        frames, size = kernels.run(
            self._channels,
            self._shared,
            self._position,
            encoding,
            samples,
            data,
            decoded,
            self._owed,
            self._overhead,
        )
        self._position, self._owed = self._position + frames, 0.0
        return frames, size

    def decode(self, payload: bytes, decoded: Samples) -> None:
        self._run(False, decoded, np.frombuffer(bytearray(payload), np.uint8), decoded)

    def encode(self, samples: Samples, decoded: Samples, room: int | None = None) -> tuple[int, bytes]:
        room = room or (len(samples) + 1) * most_frame_bytes(self._config)
        data = np.empty(room + range_coder.SLACK, np.uint8)
        frames, size = self._run(True, samples, data, decoded)
        return frames, data[:size].tobytes()

    def bridge(self, guess: Samples) -> None:
        self.encode(guess, np.empty_like(guess))


class VariableEncoder(VariableDecoder):
    """See `zerodelay.core.mode.Encoding`."""

    clipped = 0

    @staticmethod
    def _prepare(config: Config, model: AudioModel) -> State:
        state = VariableDecoder._prepare(config, model)
        rate_control.prepare(state.shared[0]["control"], config, model.self_contained)
        return state

    @property
    def restart_interval(self) -> int:
        return self._restart_interval(0, presets.RESTART_SHARE * presets.expected_bits(self._config))

    def shape_noise(self, shape: Shape, amount: float) -> None:
        super().shape_noise(shape, amount)
        self._shared["control"]["agility"] = 0 if self._model.self_contained else min(amount, 1)

    def charge(self, bits: float, overhead: float) -> None:
        self._owed, self._overhead = self._owed + bits, overhead
