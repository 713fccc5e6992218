"""Where the receiver is playing, and when it must move to follow the sender's clock."""

LATE_PULLS, LATE_SECONDS = 5, 0.04
WINDOW_SECONDS, TOLERANCE_SECONDS = 1.0, 0.002


class Playhead:
    def __init__(self, position: int, depth: int, samplerate: int) -> None:
        self.position = position - depth
        self._depth, self._rate = depth, samplerate
        self._late_since = self._last_late = self._late_pulls = 0
        self._window_end = self.position + WINDOW_SECONDS * samplerate
        self._least_surplus: int | None = None
        self._newest_frames = 0  # the size of a packet that came in this window

    def note_newest(self, position: int, frames: int) -> bool:
        """Take note of a packet newer than all before. Returns whether it moved the playhead back.

        That takes a run of late packets over several pulls. A burst after a stall is not one.
        """
        self._newest_frames = frames
        if position >= self.position:
            self._late_pulls = 0
            return False
        if not self._late_pulls:
            self._late_since = self.position
        self._late_pulls += not self._late_pulls or self._last_late != self.position
        self._last_late = self.position
        if self._late_pulls < LATE_PULLS or self.position - self._late_since < LATE_SECONDS * self._rate:
            return False
        self._move(position - self._depth)
        return True

    def note_pull(self, frontier: int) -> bool:
        """Take note of a finished pull. Returns whether it moved the playhead on.

        That takes a whole window in which packets came and more than the depth lay waiting.
        """
        surplus = frontier - self.position
        if self._least_surplus is None or surplus < self._least_surplus:
            self._least_surplus = surplus
        if self.position < self._window_end:
            return False
        excess = self._least_surplus - self._depth
        skip = self._newest_frames > 0 and excess >= max(self._newest_frames, TOLERANCE_SECONDS * self._rate)
        self._move(self.position + (excess if skip else 0))
        return skip

    def _move(self, position: int) -> None:
        self.position, self._window_end = position, position + WINDOW_SECONDS * self._rate
        self._late_pulls, self._least_surplus, self._newest_frames = 0, None, 0
