"""The variable rate's encoder and decoder."""

from collections.abc import Callable
from typing import Any

import numpy as np

from zerodelay.audio import predictor
from zerodelay.audio.coder import Coder, State
from zerodelay.audio.plan import GENERAL, Plan, plan_for
from zerodelay.audio.presets import MUTE_HANGOVER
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


class _Variable(Coder):
    _owed = _overhead = 0.0

    @staticmethod
    def _prepare(config: Config, model: AudioModel) -> State:
        channels, records = np.zeros(1, kernels.CHANNEL), np.zeros(1, kernels.SHARED)
        channel, shared = channels[0], records[0]
        quantizer.prepare(channel["quantizer"], config)
        floor = max(channel["quantizer"]["least_step"] * SCALE_FLOOR, predictor.QUIETEST_FLOAT)
        length = predictor.prepare(channel["predictor"], config, model, floor)
        source.prepare(channel["source"], config, max(int(config.samplerate * MUTE_HANGOVER), LEAST_HANGOVER))
        shared["prior"], shared["tables"]["learning"] = entropy.prior_counts(model), model.learning
        shared["seed"], shared["frame_bytes"], shared["eager"] = (
            config.seed,
            most_frame_bytes(config),
            model.eager,
        )
        shared["step_interval"], shared["self_contained"] = model.step_interval, model.self_contained
        return State(channels, np.zeros((1, length), np.float32), records)

    def _plan(self) -> Plan:
        plan = plan_for(self._model, self._config.channels)
        return plan if plan in presets.PLANS else GENERAL

    def _serialize(self, io: StateIO) -> None:
        kernels.serialize(self._channels, self._memory, self._shared, io, self._model.state_precision)

    def _write(self, kernel: Callable[..., Any], samples: Samples, room: int | None) -> tuple[int, bytes]:
        room = room or (len(samples) + 1) * most_frame_bytes(self._config)
        data = np.empty(room + range_coder.MARGIN, np.uint8)
        frames, size = kernel(
            self._channels,
            self._memory,
            self._shared,
            self._position,
            samples,
            data,
            self._owed,
            self._overhead,
        )
        self._position, self._owed = self._position + frames, 0.0
        return frames, data[:size].tobytes()


class VariableDecoder(_Variable):
    """See `zerodelay.core.mode.Decoding`."""

    def _choose_kernel(self) -> Callable[..., Any]:
        return kernels.decoder(self._plan())

    def decode(self, payload: bytes, decoded: Samples) -> None:
        data = range_coder.with_margins(payload)
        self._kernel(self._channels, self._memory, self._shared, self._position, decoded, data)
        self._position += len(decoded)

    def bridge(self, guess: Samples) -> None:
        self._write(kernels.encoder(GENERAL), guess, None)


class VariableEncoder(_Variable):
    """See `zerodelay.core.mode.Encoding`."""

    clipped = 0

    @staticmethod
    def _prepare(config: Config, model: AudioModel) -> State:
        state = _Variable._prepare(config, model)
        rate_control.prepare(state.shared[0]["control"], config, model.self_contained)
        return state

    def _choose_kernel(self) -> Callable[..., Any]:
        return kernels.encoder(self._plan())

    @property
    def restart_interval(self) -> int:
        return self._restart_interval(0, presets.RESTART_SHARE * presets.expected_bits(self._config))

    def shape_noise(self, shape: Shape, amount: float) -> None:
        super().shape_noise(shape, amount)
        self._shared["control"]["agility"] = 0 if self._model.self_contained else min(amount, 1)

    def encode(self, samples: Samples, room: int | None = None) -> tuple[int, bytes]:
        return self._write(self._kernel, samples, room)

    @property
    def debt(self) -> float:
        return rate_control.debt(self._shared[0]["control"]) + self._owed

    def charge(self, bits: float, overhead: float) -> None:
        self._owed, self._overhead = self._owed + bits, float(overhead)
