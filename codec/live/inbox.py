"""One sender's packets and restart points in order, with the packets that parity rebuilds."""

from bisect import bisect_left, bisect_right, insort
from operator import attrgetter
from typing import NamedTuple

from zerodelay.bitstream import parity
from zerodelay.bitstream.config import Config
from zerodelay.bitstream.packets import Datagram, contents
from zerodelay.bitstream.parser import Start
from zerodelay.live.counters import Counters
from zerodelay.live.losses import Losses

MAX_BYTES, BOOKKEEPING = 1 << 26, 400
MAX_PARITIES = 16

_position = attrgetter("position")


class Packet(NamedTuple):
    position: int
    frames: int  # 0 for parity
    config: Config
    datagram: Datagram
    payload: bytes = b""
    rebuilt: bool = False

    @classmethod
    def of(cls, position: int, config: Config, datagram: Datagram) -> "Packet | None":
        """A data packet, if it makes sense."""
        found = contents(datagram, config)
        return cls(position, found[0], config, datagram, found[1]) if found else None

    def same_as(self, other: "Packet") -> bool:
        return self[:2] == other[:2] and self.datagram.body == other.datagram.body


class Inbox:
    def __init__(self, start: Start, counters: Counters) -> None:
        self.frontier = start.position  # where the newest packet ends
        self.packets: dict[int, Packet] = {}
        self.losses = Losses(start.position)
        self._positions: list[int] = []
        self._restarts: list[Start] = []
        self._parities: dict[int, Packet] = {}
        self._size, self._counters = 0, counters
        self.add_restart(start)

    def add_restart(self, start: Start) -> None:
        known = self.restart_before(start.position)
        if known is None or known.position < start.position:
            insort(self._restarts, start, key=_position)
            self._size += len(start.state) + BOOKKEEPING
            self._keep_within_bounds()

    def add_data(self, packet: Packet) -> bool:
        """Whether it is new. It must overlap no other packet than its own copy."""
        known = self.packets.get(packet.position)
        if known and not known.rebuilt:
            self._counters.duplicates += 1
            return False
        self._counters.received += 1
        self.losses.note_arrival(packet.position, packet.frames)
        if known:  # Its parity overtook it.
            self._counters.repaired -= 1
            self.packets[packet.position] = packet
        else:
            self._insert(packet)
            for protection in list(self._parities.values()):
                self._repair(protection)
        return True

    def add_parity(self, protection: Packet) -> None:
        self._parities[protection.position] = protection
        self._repair(protection)
        if len(self._parities) > MAX_PARITIES:
            del self._parities[next(iter(self._parities))]

    def _insert(self, packet: Packet) -> None:
        self.packets[packet.position] = packet
        if packet.position >= self.frontier:
            self._positions.append(packet.position)
            self.frontier = packet.position + packet.frames
        else:
            insort(self._positions, packet.position)
        self._size += len(packet.datagram.body) + BOOKKEEPING
        self._keep_within_bounds()

    def _repair(self, protection: Packet) -> None:
        start, config = protection.position, protection.config
        count, frames = parity.extent(protection.datagram)
        first, last = bisect_left(self._positions, start), bisect_left(self._positions, start + frames)
        if last - first < count - 1:
            return  # More than one is missing, but a late packet may yet change that.
        del self._parities[start]
        if last - first >= count:
            return
        others, hole = [self.packets[at] for at in self._positions[first:last]], start
        for packet in others:
            hole, frames = hole + packet.frames * (packet.position == hole), frames - packet.frames
        datagram = parity.rebuild(
            protection.datagram, [each.datagram for each in others], hole, frames, config
        )
        rebuilt = datagram and Packet.of(hole, config, datagram)
        if rebuilt and rebuilt.frames == frames and not self.overlapping(hole, frames):
            self._counters.repaired += 1
            self._insert(rebuilt._replace(rebuilt=True))

    def overlapping(self, position: int, frames: int = 1) -> Packet | None:
        """The last packet that holds any of these frames."""
        index = bisect_left(self._positions, position + frames)
        packet = self.packets[self._positions[index - 1]] if index else None
        return packet if packet and position < packet.position + packet.frames else None

    def next_after(self, position: int) -> int | None:
        index = bisect_right(self._positions, position)
        return self._positions[index] if index < len(self._positions) else None

    def restart_before(self, position: int) -> Start | None:
        """The last restart point at or before a frame."""
        index = bisect_right(self._restarts, position, key=_position)
        return self._restarts[index - 1] if index else None

    def first_playable(self) -> int | None:
        """The first restart point that has a packet at or after it."""
        ready = self._restarts and self._restarts[0].position < self.frontier
        return self._restarts[0].position if ready else None

    def forget_before(self, position: int) -> None:
        count = bisect_left(self._positions, position)
        restarts = bisect_left(self._restarts, position, key=_position)
        dropped = [self.packets.pop(at).datagram.body for at in self._positions[:count]]
        dropped += [start.state for start in self._restarts[:restarts]]
        self._size -= sum(map(len, dropped)) + BOOKKEEPING * len(dropped)
        del self._positions[:count], self._restarts[:restarts]
        self.losses.give_up_before(position)

    def forget_from(self, position: int) -> None:
        while self._positions and self._positions[-1] >= position:
            self._size -= len(self.packets.pop(self._positions.pop()).datagram.body) + BOOKKEEPING
        self.frontier = min(self.frontier, position)

    def _keep_within_bounds(self) -> None:
        while self._size > MAX_BYTES:
            positions = sorted(self._positions + [start.position for start in self._restarts])
            self.forget_before(positions[len(positions) // 2] + 1)
