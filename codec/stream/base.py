"""What every kind of encoder shares: checking samples, coding them, and making restart points."""

from typing import Generic, TypeVar

import numpy as np

from zerodelay.bitstream.config import Config
from zerodelay.checks import known_options
from zerodelay.core.history import History
from zerodelay.core.intake import Intake, as_samples
from zerodelay.core.lock import Lock
from zerodelay.core.meter import Meter
from zerodelay.core.mode import AnyEncoding, Array, Encoding, ModeOptions
from zerodelay.errors import InputError
from zerodelay.stream.modes import RATES, at_rate, mode_of, rate_in
from zerodelay.stream.warmup import Ready, ready_to_encode

TRAINING_FRAMES = 4096  # for the coder that takes over at a change of rate

Coder = TypeVar("Coder", bound=AnyEncoding)


class BaseEncoder(Ready, Generic[Coder]):
    def __init__(self, config: Config, options: ModeOptions, coder: Coder, measure: bool) -> None:
        self._config, self._options, self._coder = config, options, coder
        self._intake, self._meter = Intake(config, options), Meter() if measure else None
        self._clipped_before = 0
        self._lock = Lock()
        self._get_ready()

    def _get_ready(self) -> None:
        ready_to_encode(self._config)

    @property
    def levels(self) -> int:
        """M: each sample becomes a symbol below this. At a variable rate, 0."""
        return self._config.levels

    @property
    def clipped(self) -> int:
        """How many samples lay outside a universal mode's `value_range`."""
        return self._clipped_before + self._coder.clipped

    @property
    def snr(self) -> float | None:
        """The signal-to-noise ratio so far in dB, if `measure=True` was given."""
        return self._meter.snr if self._meter else None


class RestartingEncoder(BaseEncoder[Encoding]):
    _packets = _restart_due = _reset_due = False
    _position = 0

    def __init__(self, config: Config, options: ModeOptions, measure: bool) -> None:
        super().__init__(config, options, mode_of(config).encoder(config, options, self._packets, 0), measure)
        self._history = History(TRAINING_FRAMES, np.empty((0, config.channels)))

    def _code(self, frames: Array, room: int | None = None) -> tuple[int, bytes]:
        """How many of the frames fit, and their payload."""
        count, payload = self._coder.encode(decoded := as_samples(frames), room)
        if count < len(frames):
            frames, decoded = frames[:count], decoded[:count]
        self._history.add(frames[-TRAINING_FRAMES:].copy() if count > TRAINING_FRAMES else frames.copy())
        self._position += count
        if self._meter:
            self._meter.add(as_samples(frames), decoded, self._config)
        return count, payload

    @known_options
    def change(
        self,
        *,
        bits: int | None = None,
        levels: int | None = None,
        bitrate: float | None = None,
        lossless: bool | None = None,
        max_error: float | None = None,
    ) -> None:
        """Code the next samples at another rate. They come with a restart point that says so."""
        if not (rate := rate_in(dict(zip(RATES, (bits, levels, bitrate, lossless, max_error), strict=True)))):
            raise InputError("give bits or levels, or bitrate, lossless=True or max_error")
        with self._lock.held:
            if (config := at_rate(self._config, rate, self._options, self._packets)) != self._config:
                self._take_up(config)

    def _take_up(self, config: Config) -> None:
        """The new coder first learns from the latest input, since one that knew nothing would click."""
        past, clipped = self._history.latest(), self.clipped
        coder = mode_of(config).encoder(config, self._options, self._packets, self._position - len(past))
        coder.encode(as_samples(past))
        self._replace_coder(coder)
        self._config, self._clipped_before = config, clipped - coder.clipped
        self._intake.require(config)
        self._restart_due = True

    def _replace_coder(self, coder: Encoding) -> None:
        if self._config.bitrate:  # Else frequent changes would escape it.
            coder.charge(self._coder.debt - coder.debt, 0)
        self._coder = coder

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
        self._replace_coder(
            mode_of(self._config).encoder(self._config, self._options, self._packets, self._position)
        )
        return b""
