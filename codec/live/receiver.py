"""Datagrams to samples, whatever the network did to them."""

import threading
from collections import deque
from dataclasses import replace

import numpy as np
from numpy.typing import DTypeLike

from zerodelay.bitstream import container as layout
from zerodelay.bitstream import packets
from zerodelay.bitstream.config import LIMITS
from zerodelay.bitstream.packets import Datagram
from zerodelay.bitstream.parser import Start, parse_start
from zerodelay.checks import as_bytes, known_options, whole_number
from zerodelay.core.mode import Array
from zerodelay.core.options import dtype_name, frames_in
from zerodelay.errors import StreamError
from zerodelay.live.concealment import Concealer
from zerodelay.live.inbox import Counters, Inbox
from zerodelay.live.playout import Playout
from zerodelay.stream.warmup import Ready, ready_to_decode_any_stream

MAX_PULL = 1 << 31
MAX_EARLY, MAX_UNFINISHED, MAX_RETIRED = 256, 8, 8


class _Lock:
    """A lock whose copies and pickles are new ones."""

    def __init__(self) -> None:
        self.held = threading.Lock()

    def __reduce__(self) -> tuple[type["_Lock"], tuple[()]]:
        return _Lock, ()


class PacketDecoder(Ready):
    """Takes datagrams in any order, late, twice or never, and always has audio to give.

    It plays each packet as soon as it is pulled for, unless `buffer` asks for a delay in seconds,
    in which late and repaired packets are still heard. One thread may push while another pulls.
    """

    @known_options
    def __init__(
        self, samplerate: int, channels: int, dtype: DTypeLike = "int16", *, buffer: float = 0
    ) -> None:
        self.samplerate = whole_number("samplerate", samplerate, *LIMITS["samplerate"])
        self.channels = whole_number("channels", channels, *LIMITS["channels"])
        self._dtype, self._depth = dtype_name(dtype), frames_in("buffer", buffer, self.samplerate)
        self._counters, self._concealer = Counters(), Concealer(self.samplerate, self.channels, self._dtype)
        self._session: int | None = None
        self._retired: deque[int | None] = deque(maxlen=MAX_RETIRED)
        self._early: deque[bytes] = deque(
            maxlen=MAX_EARLY
        )  # perhaps of a session that is still to be announced
        self._unfinished: dict[tuple[int, int, int], dict[int, bytes]] = {}
        self._playout: Playout | None = None
        self._lock = _Lock()
        self._get_ready()

    def _get_ready(self) -> None:
        ready_to_decode_any_stream()
        Concealer(8000, 1, "int16").conceal(1)

    @property
    def counters(self) -> Counters:
        """A snapshot."""
        with self._lock.held:
            return replace(self._counters, buffered_frames=self._playout.buffered if self._playout else 0)

    def push(self, datagram: bytes) -> None:
        """Damaged datagrams are only counted. A sender of another rate or channel count is an error."""
        with self._lock.held:
            self._accept(as_bytes(datagram))

    def pull(self, frames: int) -> Array:
        """`(frames, channels)`, always: silence until a restart point, and a guess for what is lost."""
        if type(frames) is not int or not 0 <= frames <= MAX_PULL:
            frames = whole_number("frames", frames, 0, MAX_PULL)
        with self._lock.held:
            parts = self._playout.pull(frames) if self._playout else []
            if not parts and self._retired:  # between one sender and the next
                parts = [self._concealer.conceal(frames)]
        if not parts:
            return np.zeros((frames, self.channels), self._dtype)
        return parts[0].copy() if len(parts) == 1 else np.concatenate(parts)

    def _accept(self, data: bytes) -> None:
        parsed = packets.parse(data, self._session)
        if parsed is None or parsed[0] in self._retired:
            self._counters.rejected += 1
            if parsed is None and len(data) <= packets.MAX_DATAGRAM:
                self._early.append(data)
        elif parsed[1].kind == packets.RESTART:
            self._accept_part(*parsed)
        elif self._playout:
            self._playout.push(parsed[1])

    def _accept_part(self, session: int, datagram: Datagram) -> None:
        _, number, count = packets.PART.unpack_from(datagram.body)
        parts = self._unfinished.setdefault(key := (session, datagram.position, count), {})
        if number < count:
            parts[number] = datagram.body[packets.PART.size :]
        if len(parts) == count:
            del self._unfinished[key]
            self._accept_restart(
                session, parse_start(layout.RESTART, b"".join(map(parts.__getitem__, range(count))))
            )
        elif len(self._unfinished) > MAX_UNFINISHED:
            del self._unfinished[next(iter(self._unfinished))]

    def _accept_restart(self, session: int, start: Start) -> None:
        config = start.config
        if (config.samplerate, config.channels) != (self.samplerate, self.channels):
            sent, expected = (
                f"{config.channels} channels at {config.samplerate} Hz",
                f"{self.channels} at {self.samplerate} Hz",
            )
            raise StreamError(f"the sender has {sent}, but this decoder was made for {expected}")
        if self._playout and session == self._session and config == self._playout.inbox.config:
            self._playout.inbox.add_restart(start)
            return
        if self._playout and session != self._session:
            self._retired.append(self._session)
        inbox = Inbox(start, self._counters)
        self._session, self._playout = (
            session,
            Playout(inbox, self._concealer, self._counters, self._dtype, self._depth),
        )
        self._playout.jumped = bool(self._retired)
        for parsed in filter(None, [packets.parse(data, session) for data in self._early]):
            self._counters.rejected -= 1
            self._playout.push(parsed[1])
        self._early.clear()
