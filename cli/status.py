"""The status line of a live link."""

import math
import shutil
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache

import numpy as np

from zerodelay.bitstream.config import FULL_SCALE
from zerodelay.cli import reports
from zerodelay.cli.pcm import Array

REDRAW, LOG = 0.5, 10.0  # seconds between lines, on a terminal and elsewhere


class Status:
    """Redrawn in place on a terminal. `details` gives what only one end knows."""

    def __init__(self, quiet: bool, details: Callable[[], list[str]]) -> None:
        self._quiet, self._details = quiet, details
        self._terminal = bool(sys.stderr and sys.stderr.isatty())
        self._size, self._peak, self._loudest, self._width = 0, 0.0, 0.0, 0
        self.begin()

    def begin(self) -> None:
        self._began = self._shown = time.monotonic()

    def hear(self, samples: Array) -> None:
        if not self._quiet and len(samples):
            peak = max(float(samples.max()), -float(samples.min())) / _full_scale(samples.dtype)
            self._peak = max(self._peak, peak)

    def show(self, size: int) -> None:
        """If a line is due. `size` is the bytes so far."""
        now = time.monotonic()
        if self._quiet or now - self._shown < (REDRAW if self._terminal else LOG):
            return
        line = self._line(size - self._size, now - self._shown, self._peak)
        self._shown, self._size, self._peak, self._loudest = now, size, 0.0, max(self._loudest, self._peak)
        if self._terminal:
            self._draw(line)
        else:
            reports.say(line)

    def say(self, line: str) -> None:
        """A line that stays."""
        if self._width:
            self._draw("")
        reports.say(line)

    def close(self, size: int) -> None:
        """The same figures for the whole run."""
        if not self._quiet:
            self.say(self._line(size, time.monotonic() - self._began, max(self._loudest, self._peak)))

    def _line(self, size: int, seconds: float, peak: float) -> str:
        minutes, rest = divmod(round(time.monotonic() - self._began), 60)
        level = f"{round(20 * math.log10(peak))} dB" if peak else "silent"
        rate = f"{size / max(seconds, 1e-3) / 125:.0f} kbit/s"
        return ", ".join([f"{minutes}:{rest:02}", *self._details(), rate, f"level {level}"])

    def _draw(self, line: str) -> None:
        line = line[: shutil.get_terminal_size().columns - 1]
        with suppress(OSError):
            print(f"\r{'':{self._width}}\r{line}", end="", file=sys.stderr, flush=True)
        self._width = len(line)


@cache
def _full_scale(dtype: np.dtype[np.generic]) -> float:
    return FULL_SCALE[dtype.name]
