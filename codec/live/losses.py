"""Counts lost packets from the gaps between those that came, since packets have no sequence numbers."""

from bisect import bisect_left
from typing import NamedTuple


class Gap(NamedTuple):
    start: int
    stop: int
    frames: int  # of the packet after it

    @property
    def packets(self) -> int:
        return max(round((self.stop - self.start) / self.frames), 1)


class Losses:
    def __init__(self, position: int) -> None:
        self._gaps: list[Gap] = []  # that a late packet may yet fill
        self._end, self._final = position, 0

    def note_arrival(self, position: int, frames: int) -> None:
        if position > self._end:
            self._gaps.append(Gap(self._end, position, frames))
        elif position < self._end and (at := bisect_left(self._gaps, (position + 1,))):
            gap = self._gaps[at - 1]
            if position < gap.stop:
                rest = Gap(gap.start, position, frames), gap._replace(start=position + frames)
                self._gaps[at - 1 : at] = [part for part in rest if part.start < part.stop]
        self._end = max(self._end, position + frames)

    def give_up_before(self, position: int) -> None:
        self._final = self.before(position)
        del self._gaps[: bisect_left(self._gaps, (position,))]

    def before(self, position: float) -> int:
        return self._final + sum(gap.packets for gap in self._gaps if gap.start < position)
