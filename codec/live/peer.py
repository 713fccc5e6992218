"""One sender, as the receiver knows it: which datagrams are its, and its audio at the pace of the pulls."""

import math
from enum import Enum, auto
from typing import NamedTuple

from zerodelay.bitstream import packets, sealing
from zerodelay.bitstream.container import most_frame_bytes
from zerodelay.bitstream.packets import POSITIONS, Datagram, unwrap
from zerodelay.bitstream.parser import Start
from zerodelay.core.mode import Array
from zerodelay.live.concealment import Concealer
from zerodelay.live.counters import Counters
from zerodelay.live.follower import Block, Follower
from zerodelay.live.inbox import Inbox, Packet
from zerodelay.live.playhead import Playhead

ALIVE = 0.3  # seconds after its last packet
STALE, AHEAD = 0.2, 0.5  # seconds by which a duplicate may trail the stream, and a packet lead it
KEPT, FORGET_EVERY = 2.0, 0.05  # seconds of packets behind the playhead; seconds
MAX_SESSIONS = 8
FULL_PAYLOAD = packets.MAX_PAYLOAD - sealing.OVERHEAD - 64  # Another frame may not fit.


class Settings(NamedTuple):
    samplerate: int
    channels: int
    dtype: str
    buffer: int | None  # in frames


class Fit(Enum):
    """How a packet of a peer's session stands to its stream. Two senders can share a session."""

    OWN = auto()
    APART = auto()  # too far behind or ahead
    CONFLICT = auto()  # it cannot be of this stream


class Peer:
    def __init__(self, now: int, session: int, start: Start, settings: Settings, counters: Counters) -> None:
        self.configs = {session: start.config}  # the newest last
        self.inbox = Inbox(start, counters)
        self.playhead = Playhead(settings.samplerate, settings.buffer, counters)
        self.since = self.heard = -math.inf  # the times of the first and last packet of its present run
        self.first = self.newest = start.position  # and their positions
        self._rate, self._counters = settings.samplerate, counters
        self._follower = Follower(self.inbox, start, settings.dtype)
        self._block: Block | None = None
        self._played = start.position  # where the audio last played ends
        self._taking_over = False  # from silence or another sender
        self._frames, self._call_goes_on = 0, False  # of the last packet
        self._announced, self._forgotten = now, -math.inf

    @property
    def buffered(self) -> int:
        position = self.playhead.position if self.playhead.started else self.inbox.first_playable()
        return 0 if position is None else max(self.inbox.frontier - position, 0)

    @property
    def lost(self) -> int:
        """What the playhead has yet to reach may still come."""
        return self.inbox.losses.before(self.playhead.position if self.playhead.started else math.inf)

    @property
    def unplayed(self) -> bool:
        return self.inbox.frontier > self._played and self.heard > -math.inf

    def alive(self, now: int) -> bool:
        return now - self.heard <= ALIVE * self._rate + 2 * self._frames

    def gone(self, now: int) -> bool:
        return not self.alive(now) and now - self._announced > ALIVE * self._rate

    def distance(self, now: int, position: int) -> int:
        return abs(position + self._frames - self._expected_at(now))

    def _position_of(self, now: int, datagram: Datagram) -> int:
        """Positions wrap. After an outage they are near the clock's, and after a pause near the frontier."""
        position = unwrap(datagram.position, self.inbox.frontier)
        if POSITIONS // 4 < now - self.heard < math.inf:
            by_clock = unwrap(datagram.position, expected := self._expected_at(now))
            if abs(by_clock - expected) < self._rate + (now - self.heard) / 1000:
                return by_clock
        return position

    def _expected_at(self, now: int) -> int:
        """Where the sender is, if it has gone on since it was last heard."""
        return self.inbox.frontier + int(now - self.heard if self.heard > -math.inf else 0)

    def _apart(self, now: int, position: int, known: bool) -> bool:
        """Whether a position is too far from the stream's. Until it is played, any order will do."""
        if not self.playhead.started and self._forgotten == -math.inf:
            return False
        expected, slack = self._expected_at(now), self.playhead.allowance + 4 * self._frames
        stale = known and position < expected - STALE * self._rate - slack
        return stale or not self._forgotten <= position <= expected + AHEAD * self._rate + slack

    def fit(self, now: int, session: int, datagram: Datagram) -> tuple[Fit, Packet | None]:
        position, config = self._position_of(now, datagram), self.configs[session]
        if datagram.kind == packets.PARITY:
            apart = self._apart(now, position, False)
            return Fit.APART if apart else Fit.OWN, Packet(position, 0, config, datagram)
        packet = Packet.of(position, config, datagram)
        if packet and position == self.inbox.frontier:
            return Fit.OWN, packet
        known = self.inbox.overlapping(position, packet.frames if packet else 1)
        if known and not (packet and known.same_as(packet)):
            return Fit.CONFLICT, known
        return Fit.APART if self._apart(now, position, bool(known and not known.rebuilt)) else Fit.OWN, packet

    def close(self, doubtful: Packet | None) -> None:
        """Another sender has this session, and its packets would decode as noise. This may be one."""
        self.configs.clear()
        if doubtful and doubtful.position >= self._played:
            self.inbox.forget_from(doubtful.position)

    def owns(self, now: int, session: int, start: Start) -> bool:
        """Whether a restart point is of this stream, perhaps after some changes of rate."""
        if session in self.configs:
            related = self.configs[session] == start.config
        else:
            steps = range(-MAX_SESSIONS, MAX_SESSIONS + 1)
            related = any(
                packets.next_session(known, step) == session for known in self.configs for step in steps
            )
        behind = start.position < self.inbox.frontier and start.position <= self._played
        return related and not self._apart(now, start.position, behind)

    def add_restart(self, session: int, start: Start) -> None:
        # One object for each session, so that telling them apart is quick.
        self.inbox.add_restart(start._replace(config=self.configs.setdefault(session, start.config)))
        if len(self.configs) > MAX_SESSIONS:
            del self.configs[next(iter(self.configs))]

    def add(self, now: int, packet: Packet, held: bool) -> None:
        if not packet.frames:
            self.inbox.add_parity(packet)
        elif self.inbox.add_data(packet):
            if not held:
                timed = not (self._call_goes_on and now == self.heard)
                self.playhead.note_arrival(now, packet.position, packet.frames, timed)
            if not self.alive(now):
                self.since, self.first = now, packet.position
            self.heard, self.newest, self._frames = now, max(self.newest, packet.position), packet.frames
            reserve = most_frame_bytes(packet.config) if packet.config.goal else 0
            self._call_goes_on = len(packet.payload) >= FULL_PAYLOAD - reserve

    def forget_before(self, position: int) -> None:
        """Keeps enough to tell a duplicate from another sender's packet, and a restart point."""
        if position - self._forgotten > (KEPT + FORGET_EVERY) * self._rate:
            self._forgotten = position - KEPT * self._rate
            self.inbox.forget_before(int(self._forgotten))

    def play_from(self, now: int, position: int, arrived: float) -> None:
        earliest = self._played if self._block else self.inbox.first_playable() or 0
        self.playhead.start(now, max(position, earliest), int(arrived))
        self._taking_over = True

    def steer(self, now: int, frames: int) -> float | None:
        """The speed for the next pull."""
        self.playhead.steer(now, frames, self._played, self.inbox.frontier)
        self.forget_before(min(self.playhead.position, self.inbox.frontier))
        return self.playhead.speed

    def read(self, frames: int, concealer: Concealer) -> list[Array]:
        """Parts that add up to `frames`."""
        playhead, parts = self.playhead, []
        stop = playhead.position + frames
        while playhead.position < stop:
            parts.append(self._next_part(playhead.position, stop, concealer))
            playhead.position += len(parts[-1])
        return parts

    def _next_part(self, position: int, stop: int, concealer: Concealer) -> Array:
        last = block = self._block
        if last and position < self._played:  # The playhead went back, and nothing is played twice.
            return self._conceal(min(stop, self._played) - position, concealer)
        if last is None or not 0 <= position - last.position < len(last.samples):
            block = self._follower.block_at(position)
        if block is None:
            following, audible = self.inbox.next_after(position), not concealer.faded
            guess = self._conceal((stop if following is None else min(stop, following)) - position, concealer)
            if audible:
                self._follower.note_guess(position, guess)
            return guess
        samples = block.samples[position - block.position : stop - block.position]
        new, self._taking_over = self._taking_over, False
        if new:  # Only the very start of a stream needs no fade.
            splice = position > 0 or concealer.begun
        else:
            splice = position != self._played or not (block is last or block.smooth)
        if splice:
            concealer.fade = self._follower.envelope.fade
        self._block, self._played = block, position + len(samples)
        return concealer.play(samples, splice=splice, new=new)

    def _conceal(self, frames: int, concealer: Concealer) -> Array:
        self._counters.concealed_frames += frames * (not self._taking_over)
        concealer.fade = self._follower.envelope.fade
        return concealer.conceal(frames)
