"""Sorts datagrams by sender, and puts restart points together from their parts."""

from collections import deque

from zerodelay.bitstream import packets
from zerodelay.bitstream.container import RESTART
from zerodelay.bitstream.packets import Datagram
from zerodelay.bitstream.parser import Start, parse_start
from zerodelay.errors import StreamError
from zerodelay.live.counters import Counters
from zerodelay.live.peer import Fit, Peer, Settings

MAX_PEERS, MAX_UNCLAIMED, MAX_UNFINISHED = 8, 256, 8


class Reassembler:
    def __init__(self) -> None:
        self._unfinished: dict[tuple[int, int, int], dict[int, bytes]] = {}

    def add(self, session: int, datagram: Datagram) -> Start | None:
        """The restart point that a part completes. Raises `StreamError` if that makes no sense."""
        _, number, count = packets.PART.unpack_from(datagram.body)
        parts = self._unfinished.setdefault(key := (session, datagram.position, count), {})
        if number < count:
            parts[number] = datagram.body[packets.PART.size :]
        if len(parts) == count:
            del self._unfinished[key]
            return parse_start(RESTART, b"".join(parts[number] for number in range(count)))
        if len(self._unfinished) > MAX_UNFINISHED:
            del self._unfinished[next(iter(self._unfinished))]
        return None


class Router:
    def __init__(self, settings: Settings, counters: Counters) -> None:
        self.peers: list[Peer] = []  # The first is the one playing, and is never dropped.
        self._settings, self._counters = settings, counters
        self._reassembler = Reassembler()
        self._sessions: list[int] = []
        self._unclaimed: deque[bytes] = deque(maxlen=MAX_UNCLAIMED)  # Their restart point may yet come.

    def route(self, now: int, data: bytes, overtaken: bool = False, *, held: bool = False) -> None:
        """A datagram that was `held` here for its restart point says nothing of the network."""
        parsed = packets.parse(data, self._sessions)
        if parsed and parsed[1].kind == packets.RESTART:
            if start := self._reassembler.add(*parsed):
                self._add_restart(now, parsed[0], start, overtaken)
        elif not (parsed and self._deliver(now, *parsed, held)):
            self._counters.rejected += 1
            if len(data) <= packets.MAX_DATAGRAM:
                self._unclaimed.append(data)

    def _deliver(self, now: int, session: int, datagram: Datagram, held: bool) -> bool:
        claims, conflicts = [], []
        for peer in self.peers:
            if session in peer.configs:
                fit, packet = peer.fit(now, session, datagram)
                if fit is Fit.OWN and packet:
                    claims.append((peer, packet))
                elif fit is Fit.CONFLICT:
                    conflicts.append((peer, packet))
        if len(claims) > 1:
            claims.sort(key=lambda claim: claim[0].distance(now, claim[1].position))
        if claims:
            claims[0][0].add(now, claims[0][1], held)
        else:
            for peer, known in conflicts:
                peer.close(known)
        return bool(claims)

    def _add_restart(self, now: int, session: int, start: Start, overtaken: bool) -> None:
        """One that fits no peer begins a new one, unless its seal shows that it is merely old."""
        config, (samplerate, channels, *_) = start.config, self._settings
        if (config.samplerate, config.channels) != (samplerate, channels):
            sent = f"{config.channels} channels at {config.samplerate} Hz"
            raise StreamError(
                f"the sender has {sent}, but this decoder was made for {channels} at {samplerate} Hz"
            )
        owners = [peer for peer in self.peers if peer.owns(now, session, start)]
        known = session in self._sessions
        if owner := min(owners, key=lambda peer: peer.distance(now, start.position), default=None):
            owner.add_restart(session, start)
        elif overtaken and known:
            self._counters.rejected += 1
        else:
            self.peers.append(Peer(now, session, start, self._settings, self._counters))
            if len(self.peers) > MAX_PEERS:
                self._drop(min(self.peers[1:-1], key=lambda peer: peer.heard))
        self._sessions = [session for peer in self.peers for session in reversed(peer.configs)]
        if not (owner and known):
            waiting, self._unclaimed = self._unclaimed, deque(maxlen=MAX_UNCLAIMED)
            self._counters.rejected -= len(waiting)
            for data in waiting:
                self.route(now, data, held=True)

    def put_first(self, peer: Peer) -> None:
        self.peers.sort(key=lambda other: other is not peer)

    def drop_superseded(self, now: int) -> None:
        """Those that fell silent while another took their session, lest they claim its packets."""
        for peer in self.peers[1:]:
            shared = peer.configs.keys() & self.peers[0].configs.keys()
            if (shared or not peer.configs) and peer.gone(now):
                self._drop(peer)

    def _drop(self, peer: Peer) -> None:
        self._counters.lost += peer.lost
        self.peers.remove(peer)
