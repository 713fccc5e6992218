"""Parity packets: the XOR of a group of data packets, from which any one of them can be rebuilt."""

from collections.abc import Sequence

from zerodelay.bitstream.config import Config
from zerodelay.bitstream.groups import packed_size
from zerodelay.bitstream.packets import MAX_PAYLOAD, PARITY, SHORT, Datagram, spare_for


def _end_mark(config: Config) -> bytes:
    """At a variable rate, nothing else would tell a rebuilt packet's size."""
    return b"\1" if config.goal else b""


def _combined(group: Sequence[Datagram], mark: bytes, start: int = 0) -> int:
    """Parity covers each packet's first byte and its body."""
    for packet in group:
        start ^= packet.kind | packet.extra << 3 | int.from_bytes(packet.body + mark, "little") << 8
    return start


def protect(group: Sequence[Datagram], frames: int, config: Config) -> Datagram:
    mark = _end_mark(config)
    size = 1 + max(len(packet.body) for packet in group) + len(mark)
    body = SHORT.pack(frames) + _combined(group, mark).to_bytes(size, "little")
    return Datagram(PARITY, len(group) - 1, 0, group[0].position, body)


def extent(parity: Datagram) -> tuple[int, int]:
    """The packets and the frames in its group."""
    return parity.extra + 1, int.from_bytes(parity.body[: SHORT.size], "little")


def rebuild(
    parity: Datagram, others: Sequence[Datagram], position: int, frames: int, config: Config
) -> Datagram | None:
    """The packet of so many frames that `others` lack. None if they contradict the parity."""
    mark = _end_mark(config)
    bits = _combined(others, mark, int.from_bytes(parity.body[SHORT.size :], "little"))
    size = (
        (bits.bit_length() - 9) // 8 if mark else packed_size(max(frames, 0) * config.channels, config.levels)
    )
    if not 0 < size <= MAX_PAYLOAD or bits >> 8 * size + 8 != len(mark) or bits & 7 >= PARITY:
        return None
    body = (bits >> 8).to_bytes(size + 1, "little")[:size]
    return Datagram(bits & 7, bits >> 3 & 31, spare_for(frames, size, config), position, body)
