"""Parity packets: the XOR of a group of data packets, from which any one of them can be rebuilt."""

from collections.abc import Sequence

from zerodelay.bitstream.packets import MAX_PAYLOAD, PARITY, SHORT, Datagram


def _combined(group: Sequence[Datagram], start: int = 0) -> int:
    """Parity covers each packet's first byte and its body."""
    for packet in group:
        start ^= packet.kind | packet.extra << 3 | int.from_bytes(packet.body, "little") << 8
    return start


def protect(group: Sequence[Datagram], frames: int) -> Datagram:
    size = 1 + max(len(packet.body) for packet in group)
    body = SHORT.pack(frames) + _combined(group).to_bytes(size, "little")
    return Datagram(PARITY, len(group) - 1, 0, group[0].position, body)


def extent(parity: Datagram) -> tuple[int, int]:
    """The packets and the frames in its group."""
    return parity.extra + 1, int.from_bytes(parity.body[: SHORT.size], "little")


def rebuild(parity: Datagram, others: Sequence[Datagram], position: int, size: int) -> Datagram | None:
    """The packet that `others` lack, whose body has `size` bytes. None if they contradict the parity."""
    bits = _combined(others, int.from_bytes(parity.body[SHORT.size :], "little"))
    if not 0 < size <= MAX_PAYLOAD or bits >> 8 * size + 8 or bits & 7 >= PARITY:
        return None
    return Datagram(bits & 7, bits >> 3 & 31, 0, position, (bits >> 8).to_bytes(size, "little"))
