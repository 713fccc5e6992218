"""The variable rate's encoder and decoder."""

from collections.abc import Callable
from typing import Any

import numpy as np

from zerodelay.audio.coder import Coder
from zerodelay.audio.parameters import model_of
from zerodelay.audio.plan import GENERAL, Plan, plan_for
from zerodelay.audio.variable import kernels, presets, rate_control
from zerodelay.bitstream import range_coder
from zerodelay.bitstream.container import most_frame_bytes
from zerodelay.core.mode import Samples


class _Variable(Coder):
    _kernels = kernels
    _owed = _overhead = 0.0

    @property
    def plan(self) -> Plan:
        plan = plan_for(model_of(self._config), self._config.channels)
        return plan if plan in presets.PLANS else GENERAL

    def _write(self, kernel: Callable[..., Any], samples: Samples, room: int | None) -> tuple[int, bytes]:
        room = room or (len(samples) + 1) * most_frame_bytes(self._config)
        data = np.empty(room + range_coder.MARGIN, np.uint8)
        frames, size = kernel(self._state, samples, data, self._owed, self._overhead)
        self._owed = 0.0
        return frames, data[:size].tobytes()


class VariableDecoder(_Variable):
    """See `zerodelay.core.mode.Decoding`."""

    def decode(self, payload: bytes, decoded: Samples) -> None:
        self._kernel(self._state, decoded, range_coder.with_margins(payload))

    def bridge(self, guess: Samples) -> None:
        self._write(kernels.encoder(GENERAL), guess, None)


class VariableEncoder(_Variable):
    """See `zerodelay.core.mode.Encoding`."""

    clipped = 0

    @property
    def restart_interval(self) -> int:
        return self._restart_interval(0, presets.RESTART_SHARE * presets.expected_bits(self._config))

    def encode(self, samples: Samples, room: int | None = None) -> tuple[int, bytes]:
        return self._write(self._kernel, samples, room)

    @property
    def debt(self) -> float:
        return rate_control.debt(np.frombuffer(self._state, kernels.SHARED, 1)["control"][0]) + self._owed

    def charge(self, bits: float, overhead: float) -> None:
        self._owed, self._overhead = self._owed + bits, float(overhead)
