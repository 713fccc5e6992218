"""When a byte stream's restart points come, and how a bitrate pays for them.

`export` compiles the two functions on a schedule too, so they keep to what Numba takes.
"""

from dataclasses import dataclass
from typing import Self

from zerodelay.bitstream.config import Config
from zerodelay.bitstream.container import CLOSING_SIZE, StreamWriter
from zerodelay.core.options import frames_in

MOST_RESTARTS = 80  # times the usual number, which then take about a quarter of a bitrate


@dataclass(slots=True)
class Schedule:
    """Intervals and positions are in frames."""

    chosen: int  # or 0, for the coder's usual one
    usual: int = 0
    least: int = 0
    interval: int = 0
    last: int = 0
    was_early: bool = False
    paid_ahead: int = 0  # bits

    @classmethod
    def asked(cls, seconds: object, samplerate: int) -> Self:
        return cls(0 if seconds is None else max(frames_in("restart_interval", seconds, samplerate), 1))

    def space(self, usual: int, config: Config) -> None:
        self.usual, self.least = usual, max(usual // MOST_RESTARTS, 1) if config.bitrate else 1
        self.interval = max(self.chosen, self.least) if self.chosen else usual


def opening_bits(config: Config) -> int:
    """Those of the header, less its tags, and of the closing chunk."""
    return 8 * (len(StreamWriter().header(config, {})) + CLOSING_SIZE)


def frames_to_restart(schedule: Schedule, position: int) -> int:
    """Restart points keep to fixed places, so that how the input is cut cannot change the sound."""
    return schedule.interval - position % schedule.interval


def charge_restart(schedule: Schedule, position: int, bits: int) -> tuple[int, float]:
    """The bits to charge now, and those to expect for each frame.

    Where they keep coming early, the next is paid for ahead, in the time that this one took.
    """
    since = max(position - schedule.last, schedule.least)
    early = since < schedule.usual
    ahead = bits if early and (schedule.was_early or schedule.chosen) else 0
    due = bits - schedule.paid_ahead + ahead
    schedule.last, schedule.was_early, schedule.paid_ahead = position, early, ahead
    return due, ahead / since
