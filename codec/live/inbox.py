"""One sender's packets in order, with those rebuilt from parity."""

from bisect import bisect_left, bisect_right, insort
from dataclasses import dataclass
from typing import NamedTuple

from zerodelay.bitstream import packets, parity
from zerodelay.bitstream.config import Config
from zerodelay.bitstream.groups import packed_size
from zerodelay.bitstream.packets import Datagram, frames_that_fit, unwrap
from zerodelay.bitstream.parser import Start

MAX_BYTES, BOOKKEEPING = 1 << 26, 400
MAX_PARITIES = 16


@dataclass
class Counters:
    """Of packets, unless they say frames."""

    received: int = 0  # data packets, late ones included
    lost: int = 0  # never came, going by the size of the gaps; repaired ones included
    late: int = 0  # came after their time to play
    repaired: int = 0  # rebuilt from parity
    duplicates: int = 0
    rejected: int = 0  # damaged, or not of the present sender
    concealed_frames: int = 0
    buffered_frames: int = 0  # from the playhead to the newest packet's end
    slips: int = 0  # times that the playhead was moved to follow the sender's clock


class Packet(NamedTuple):
    position: int
    frames: int
    datagram: Datagram


class Inbox:
    def __init__(self, start: Start, counters: Counters) -> None:
        self.config: Config = start.config
        self.frontier = start.position  # where the newest packet ends
        self.packets: dict[int, Packet] = {}
        self._positions: list[int] = []
        self._restarts: list[Start] = []
        self._parities: dict[int, Datagram] = {}
        self._size, self._counters = 0, counters
        self.add_restart(start)

    def add_restart(self, start: Start) -> None:
        known = self.restart_before(start.position)
        if known is None or known.position < start.position:
            insort(self._restarts, start, key=_position)
            self._size += len(start.state) + BOOKKEEPING
        # After a long outage, only a restart point can say how often the positions have wrapped.
        self.frontier = max(self.frontier, start.position - packets.POSITIONS // 4)
        self._keep_within_bounds()

    def add_data(self, datagram: Datagram) -> Packet | None:
        """The packet, if it is new."""
        config, counters = self.config, self._counters
        position = unwrap(datagram.position, self.frontier)
        frames = frames_that_fit(len(datagram.body), config.channels, config.levels) - datagram.spare
        if frames <= 0 or packed_size(frames * config.channels, config.levels) != len(datagram.body):
            counters.rejected += 1
            return None
        if position in self.packets:
            counters.duplicates += 1
            return None
        counters.received += 1
        if position < self.frontier and counters.lost:
            counters.lost -= 1
        packet = self._insert(Packet(position, frames, datagram))
        for start in list(self._parities):
            self._repair(start)
        return packet

    def add_parity(self, datagram: Datagram) -> None:
        start = unwrap(datagram.position, self.frontier)
        self._parities[start] = datagram
        self._repair(start)
        if len(self._parities) > MAX_PARITIES:
            del self._parities[next(iter(self._parities))]

    def _insert(self, packet: Packet) -> Packet:
        if packet.position > self.frontier:
            self._counters.lost += max(round((packet.position - self.frontier) / packet.frames), 1)
        self.packets[packet.position] = packet
        insort(self._positions, packet.position)
        self.frontier = max(self.frontier, packet.position + packet.frames)
        self._size += len(packet.datagram.body) + BOOKKEEPING
        self._keep_within_bounds()
        return packet

    def _repair(self, start: int) -> None:
        count, frames = parity.extent(protection := self._parities[start])
        first, last = bisect_left(self._positions, start), bisect_left(self._positions, start + frames)
        if last - first < count - 1:
            return  # More than one is missing, but a late packet may yet change that.
        del self._parities[start]
        others, hole = [self.packets[at] for at in self._positions[first:last]], start
        for packet in others:
            hole, frames = hole + packet.frames * (packet.position == hole), frames - packet.frames
        size = packed_size(max(frames, 0) * self.config.channels, self.config.levels)
        datagram = parity.rebuild(protection, [packet.datagram for packet in others], hole, size)
        if datagram and len(others) < count and hole not in self.packets:
            self._counters.repaired += 1
            self._counters.lost += hole >= self.frontier
            self._insert(Packet(hole, frames, datagram))

    def covering(self, position: int) -> Packet | None:
        index = bisect_right(self._positions, position)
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
        """Drop what neither playing from a frame nor its parity group can need."""
        count = bisect_left(self._positions, position) - packets.MAX_GROUP
        if count >= packets.MAX_GROUP:
            self._drop_before(self._positions[count])

    def _keep_within_bounds(self) -> None:
        while self._size > MAX_BYTES:
            positions = sorted(self._positions + [start.position for start in self._restarts])
            self._drop_before(positions[len(positions) // 2] + 1)

    def _drop_before(self, position: int) -> None:
        count, restarts = (
            bisect_left(self._positions, position),
            bisect_left(self._restarts, position, key=_position),
        )
        dropped = [self.packets.pop(at).datagram.body for at in self._positions[:count]]
        dropped += [start.state for start in self._restarts[:restarts]]
        self._size -= sum(map(len, dropped)) + BOOKKEEPING * len(dropped)
        del self._positions[:count], self._restarts[:restarts]


def _position(start: Start) -> int:
    return start.position
