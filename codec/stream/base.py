"""What every kind of encoder shares: checking samples, coding them, and making restart points."""

import numpy as np

from zerodelay.bitstream.config import Config
from zerodelay.core.intake import Intake
from zerodelay.core.lock import Lock
from zerodelay.core.meter import Meter
from zerodelay.core.mode import Array, ModeOptions, Symbols
from zerodelay.stream.modes import mode_of
from zerodelay.stream.warmup import Ready, ready_to_encode


class BaseEncoder(Ready):
    _packets = False

    def __init__(self, config: Config, options: ModeOptions, measure: bool = False) -> None:
        self._config, self._options = config, options
        self._coder = mode_of(config).encoder(config, options, self._packets, 0)
        self._intake, self._meter = Intake(config, options), Meter() if measure else None
        self._position = self._clipped_before_reset = 0
        self._lock = Lock()
        self._get_ready()

    def _get_ready(self) -> None:
        ready_to_encode(self._config)

    @property
    def levels(self) -> int:
        """M: each sample becomes a symbol below this."""
        return self._config.levels

    @property
    def clipped(self) -> int:
        """How many samples lay outside a universal mode's `value_range`."""
        return self._clipped_before_reset + self._coder.clipped

    @property
    def snr(self) -> float | None:
        """The signal-to-noise ratio so far in dB, if `measure=True` was given."""
        return self._meter.snr if self._meter else None

    def _code(self, frames: Array) -> Symbols:
        samples = frames.astype(np.float64, order="C")
        symbols, decoded = np.empty(samples.shape, np.uint8), np.empty(samples.shape)
        self._coder.encode(samples, symbols, decoded)
        self._position += len(frames)
        if self._meter:
            self._meter.add(samples, decoded, self._config)
        return symbols


class RestartingEncoder(BaseEncoder):
    _restart_due = _reset_due = False

    def restart(self) -> None:
        """Send a restart point with the next samples, at which a listener can join."""
        with self._lock.held:
            self._restart_due = True

    def reset(self) -> None:
        """Forget all that was learned. The next samples come with a restart point that says so."""
        with self._lock.held:
            self._restart_due = self._reset_due = True

    def _restart_state(self) -> bytes:
        reset, self._restart_due, self._reset_due = self._reset_due, False, False
        if not reset:
            return self._coder.restart()
        self._clipped_before_reset = self.clipped
        self._coder = mode_of(self._config).encoder(
            self._config, self._options, self._packets, self._position
        )
        return b""
