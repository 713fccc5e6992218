"""Several senders at once: each has a playout of its own, and their audio is mixed."""

from collections import deque
from collections.abc import Hashable

import numpy as np

from zerodelay.bitstream import packets
from zerodelay.bitstream.config import Config
from zerodelay.bitstream.sealing import Opener
from zerodelay.core.mode import Array
from zerodelay.core.options import frames_in
from zerodelay.core.output import saturated
from zerodelay.errors import StreamError
from zerodelay.live.counters import Counters
from zerodelay.live.peer import Settings
from zerodelay.live.playout import Playout
from zerodelay.live.receiver import ready_to_receive
from zerodelay.live.resampler import Resampler
from zerodelay.live.routing import MAX_UNCLAIMED, Reassembler

MAX_SENDERS = 32
IDLE = 2.0  # seconds of silence, after which a sender takes no time to mix
RATES = range(1000, 768_001)  # The resampler's ratio is bounded, and so is the memory for a second.


def remix(samples: Array, channels: int) -> Array:
    """Mono goes to every channel, fewer channels to the first ones, and too many are mixed to mono."""
    if samples.shape[1] == channels:
        return samples
    if 1 < samples.shape[1] < channels:
        return np.pad(samples, ((0, 0), (0, channels - samples.shape[1])))
    return np.repeat(samples.mean(axis=1, keepdims=True).astype(samples.dtype), channels, axis=1)


class _Member:
    """A sender, whose rate and channels are learned from its restart points."""

    def __init__(self) -> None:
        self.playout: Playout | None = None
        self.resampler: Resampler | None = None
        self.early: deque[bytes] = deque(maxlen=MAX_UNCLAIMED)
        self.heard = 0  # the frames that had been pulled by then
        self._reassembler = Reassembler()

    def announced(self, data: bytes) -> Config | None:
        self.early.append(data[: packets.MAX_DATAGRAM + 1])
        parsed = packets.parse(data, ())
        try:
            start = parsed and self._reassembler.add(*parsed)
        except StreamError:
            return None
        return start.config if start and start.config.samplerate in RATES else None


class Conference:
    """Tells senders apart by their seals or, without a key, by their addresses. It has no lock."""

    def __init__(self, key: bytes | None, buffer: float | None, dtype: str | None = None) -> None:
        self.config: Config | None = None  # of the first sender
        self._opener, self._buffer, self._dtype = None if key is None else Opener(key), buffer, dtype
        self._members: dict[Hashable, _Member] = {}
        self._now = 0
        ready_to_receive()

    @property
    def buffered(self) -> bool:
        return any(member.playout and member.playout.buffered for member in self._members.values())

    def counters(self, frames: float) -> list[Counters]:
        """Of the senders that were heard within so many frames."""
        heard = [member for member in self._members.values() if self._now - member.heard <= frames]
        return [member.playout.counters() for member in heard if member.playout]

    def push(self, data: bytes, address: Hashable) -> bool:
        """Whether it is of a sender that can be played."""
        origin, overtaken = address, False
        if self._opener:
            if (opened := self._opener.open(data)) is None:
                return False
            data, origin, overtaken = opened
        member = self._members.get(origin) or self._admit(origin)
        if member.playout is None and (config := member.announced(data)):
            self.config = self.config or config
            buffer = None if self._buffer is None else frames_in("buffer", self._buffer, config.samplerate)
            dtype = self._dtype = self._dtype or config.dtype
            member.playout = Playout(Settings(config.samplerate, config.channels, dtype, buffer))
            member.early.pop()
        if member.playout is None:
            return False
        member.heard = self._now
        try:
            while member.early:
                member.playout.push(member.early.popleft())
            member.playout.push(data, overtaken)
        except StreamError:  # Another rate or channel count now comes from the same address.
            del self._members[origin]
        return True

    def _admit(self, origin: Hashable) -> _Member:
        if len(self._members) == MAX_SENDERS:
            members = self._members
            del members[min(members, key=lambda at: (bool(members[at].playout), members[at].heard))]
        return self._members.setdefault(origin, _Member())

    def pull(self, frames: int, samplerate: int, channels: int) -> Array:
        """Once there is a `config`. The rate must stay the same from pull to pull."""
        assert self._dtype
        voices = []
        for member in self._members.values():
            playout, idle = member.playout, self._now - member.heard > IDLE * samplerate
            if playout is None or (idle and not playout.buffered):
                continue
            if (speed := playout.settings.samplerate / samplerate) == 1:
                voices.append(remix(playout.pull(frames), channels))
            else:
                if member.resampler is None:
                    member.resampler = Resampler(np.zeros((0, playout.settings.channels), self._dtype))
                voices.append(remix(member.resampler.pull(frames, speed, playout.pull), channels))
        self._now += frames
        if len(voices) == 1:
            return voices[0]
        return saturated(sum(voices, np.zeros((frames, channels))), self._dtype)
