"""Where in a sender's stream the receiver is playing, and how fast.

It steers the lag (see `jitter`) toward what the estimator wants: by a jump when packets are late or the
excess is large, and otherwise by a speed that is too close to 1 to hear.
"""

from collections import deque

from zerodelay.live.counters import Counters
from zerodelay.live.jitter import JitterEstimator

PAUSE = 0.04  # seconds. A greater change of lag is made by a jump.
TIME_CONSTANT, MAX_SLEW = 1.0, 0.004
HOLD = 2.5  # seconds after a rise, in which the estimator has yet to see its cause
SLACK = 0.0008  # seconds of excess that are not worth resampling for
BUFFER_TOLERANCE = 0.1  # and the share of a fixed buffer that is not
ROUNDING = 2  # frames by which resampling may read ahead
LATE_PULLS, AMONG_PACKETS = 5, 20  # So many late arrivals among so few in time are no chance.
LATE_IN_PERIOD = 3  # With so many, the lag does not wait to be slewed up.


class Playhead:
    position = 0  # of the next frame to play

    def __init__(self, samplerate: int, buffer: int | None, counters: Counters) -> None:
        self.started = False
        self.speed: float | None = None  # the sender's frames for each of ours, if they are resampled
        self._rate, self._adaptive, self._counters = samplerate, buffer is None, counters
        self._jitter = JitterEstimator(samplerate, buffer)
        self._target, self._hold_until = 0.0, 0.0  # The target is a lag at time 0.
        self._pulls: set[int] = set()
        self._in_time = self._lateness = 0  # packets so far; pulls after a late one since the last review
        self._late: int | None = None  # the earliest position that came late since the last pull
        # For each of the last pulls after a late packet: how many had been in time, and the lag it needed.
        self._late_pulls: deque[tuple[int, float]] = deque(maxlen=LATE_PULLS)
        self._tolerance = BUFFER_TOLERANCE * (buffer or 0)

    @property
    def allowance(self) -> int:
        return self._jitter.allowance

    @property
    def skew(self) -> float:
        return self._jitter.skew

    def delay(self, now: int) -> float:
        """The frames that the promptest packets wait."""
        return max(self._lag(now) - self._jitter.floor, 0.0)

    def note_arrival(self, now: int, position: int, frames: int, timed: bool) -> None:
        """Only the first packet of a sender's call is `timed`."""
        if timed:
            self._jitter.add(now, position, frames)
        if position >= self.position or not self.started:
            self._in_time += 1
        else:
            self._counters.late += 1
            self._late = position if self._late is None else min(self._late, position)

    def start(self, now: int, position: int, arrived: int) -> None:
        """Play from a packet, once it has waited out the allowance."""
        self._jitter.drop_arrivals_before(arrived)
        self._jitter.start_anew(arrived, arrived - position)
        self.started, self.position = True, position - max(self.allowance - (now - arrived), 0)
        self._target, self._late = self._lag(now), None
        self._late_pulls.clear()

    def steer(self, now: int, frames: int, played: int, frontier: int) -> None:
        """Prepare for a pull. Audio was played up to one position, and has come up to another."""
        self._pulls.add(frames)
        if self._late is not None:
            late, self._late = self._late, None
            self._answer_lateness(now, late, late >= played, frontier - self.position - frames)
        if now >= self._jitter.due:
            self._review(now)
        if self.speed is not None:
            slew = (self._target + ROUNDING - self._lag(now)) / max(TIME_CONSTANT * self._rate, frames)
            self.speed = 1 - self.skew - max(-MAX_SLEW, min(slew, MAX_SLEW))

    def _lag(self, now: int) -> float:
        """As it would have been at time 0."""
        return now - self.position - self.skew * now

    def _answer_lateness(self, now: int, late: int, unplayed: bool, surplus: int) -> None:
        """`surplus` is what will be left after this pull."""
        behind, pause = self.position - late, PAUSE * self._rate
        self._lateness += 1
        self._late_pulls.append((self._in_time, behind + self._lag(now)))
        in_time = self._in_time - self._late_pulls[0][0] if len(self._late_pulls) == LATE_PULLS else None
        # After a stall, a paced sender's backlog brings it just back in time. After a pause, nothing does.
        ran_dry, paced = unplayed and surplus < 0, self._jitter.paced
        ran_ahead = unplayed and surplus > self.allowance + pause
        paused = ran_ahead or (behind > pause and (ran_dry or (unplayed and not paced)))
        if paused or (not self._adaptive and (in_time == 0 or (ran_dry and self._steady))):
            self._counters.slips += 1
            self.start(now, late, now)
        elif self._adaptive and in_time is not None and in_time <= AMONG_PACKETS:
            self._raise(now, max(lag for _, lag in self._late_pulls))
            self._late_pulls.clear()
        elif ran_dry and (self._adaptive or not paced or behind + self.allowance > pause):
            self._raise(now, self._lag(now) + behind)

    @property
    def _steady(self) -> bool:
        """Whether lateness cannot be jitter, which a fixed buffer must not grow with."""
        return self._jitter.calm and not self._jitter.new

    def _raise(self, now: int, lag: float) -> None:
        if lag > self._lag(now):
            self._jump(now, lag)
            self._target, self._hold_until = max(self._target, lag), now + HOLD * self._rate

    def _jump(self, now: int, lag: float) -> None:
        self._counters.slips += 1
        self.position -= round(lag - self._lag(now))

    def _review(self, now: int) -> None:
        jitter, first = self._jitter, self._jitter.new
        jitter.review(now, self._pulls)
        self._pulls.clear()
        lateness, self._lateness = self._lateness, 0
        lag = self._lag(now)
        self._target = jitter.wanted if jitter.paced and now >= self._hold_until else max(jitter.wanted, lag)
        if self.speed is None and abs(self._target - lag) <= self._tolerance:
            self._target = lag
        error = self._target - lag
        if abs(error) > PAUSE * self._rate or (error >= 1 and (first or lateness >= LATE_IN_PERIOD)):
            self._jump(now, self._target)
            error = 0
        if self.skew or error >= 1 or error < -SLACK * self._rate - ROUNDING:
            self.speed = self.speed or 1.0
        elif jitter.calm and error >= -2 * ROUNDING:
            self.speed = None
