"""What every kind of encoder shares: checking samples, coding them, and making restart points."""

from dataclasses import replace

import numpy as np

from zerodelay.bitstream.config import Config
from zerodelay.checks import known_options
from zerodelay.core.history import History
from zerodelay.core.intake import Intake
from zerodelay.core.lock import Lock
from zerodelay.core.meter import Meter
from zerodelay.core.mode import ModeOptions, Samples, Symbols
from zerodelay.errors import InputError
from zerodelay.stream.modes import given, levels_of, mode_of
from zerodelay.stream.warmup import Ready, ready_to_encode

TRAINING_FRAMES = 4096  # for the coder that takes over at a change of rate


class BaseEncoder(Ready):
    _packets = False

    def __init__(self, config: Config, options: ModeOptions, measure: bool = False) -> None:
        self._config, self._options = config, options
        self._coder = mode_of(config).encoder(config, options, self._packets, 0)
        self._intake, self._meter = Intake(config, options), Meter() if measure else None
        self._position = self._clipped_before = 0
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
        return self._clipped_before + self._coder.clipped

    @property
    def snr(self) -> float | None:
        """The signal-to-noise ratio so far in dB, if `measure=True` was given."""
        return self._meter.snr if self._meter else None

    def _code(self, samples: Samples) -> Symbols:
        symbols, decoded = np.empty(samples.shape, np.uint8), np.empty(samples.shape)
        self._coder.encode(samples, symbols, decoded)
        self._position += len(samples)
        if self._meter:
            self._meter.add(samples, decoded, self._config)
        return symbols


class RestartingEncoder(BaseEncoder):
    _restart_due = _reset_due = False

    def __init__(self, config: Config, options: ModeOptions, measure: bool) -> None:
        super().__init__(config, options, measure)
        self._history = History(TRAINING_FRAMES, np.empty((0, config.channels)))

    def _code(self, samples: Samples) -> Symbols:
        self._history.add(samples)
        return super()._code(samples)

    @known_options
    def change(self, *, bits: int | None = None, levels: int | None = None) -> None:
        """Code the next samples at another rate. They come with a restart point that says so."""
        if not (rate := given({"bits": bits, "levels": levels})):
            raise InputError("give bits or levels")
        with self._lock.held:
            if (levels := levels_of(rate)) != self._config.levels:
                config = replace(self._config, levels=levels)
                self._take_up(
                    replace(config, model=mode_of(config).plan(config, self._options, self._packets))
                )

    def _take_up(self, config: Config) -> None:
        """The new coder first learns from the latest input, since one that knew nothing would click."""
        past, clipped = self._history.latest(), self.clipped
        coder = mode_of(config).encoder(config, self._options, self._packets, self._position - len(past))
        coder.encode(past, np.empty(past.shape, np.uint8), np.empty_like(past))
        self._config, self._coder, self._clipped_before = config, coder, clipped - coder.clipped
        self._restart_due = True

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
        self._clipped_before = self.clipped
        self._history = History(TRAINING_FRAMES, self._history.latest()[:0])
        self._coder = mode_of(self._config).encoder(
            self._config, self._options, self._packets, self._position
        )
        return b""
