"""Datagrams. Each begins with one 32-bit word and ends with a CRC-16 that starts from the session number.

    word      kind (3 bits) | extra (5) | spare (3) | position (21), from the least significant bit
    data      word | packed symbols                            extra: loudness
    parity    word | frames covered (16) | XOR of the group    extra: packets covered, less one
    restart   word | session (16) | part (8) | parts (8) | a part of a restart point's body

These are packed by hand, since construct would take most of a small packet's time.
"""

import struct
from binascii import crc_hqx
from collections.abc import Iterable
from typing import NamedTuple

from zerodelay.bitstream.groups import capacity

DATA, DATA_AFTER_RESTART, DATA_AFTER_RESET, PARITY, RESTART = range(5)

MAX_DATAGRAM = 1200
POSITIONS, SESSIONS = 1 << 21, 1 << 16
SESSION_STEP = 0x9E37  # from a sender's session to its next: far from numbers that people choose
MAX_GROUP, MAX_SPAN = 32, (1 << 16) - 1
KEY_SIZE = 32  # for `sealing`, which is slow to import

WORD, SHORT, PART = struct.Struct("<I"), struct.Struct("<H"), struct.Struct("<HBB")
MAX_PAYLOAD = MAX_DATAGRAM - WORD.size - 2 * SHORT.size - 1  # so that its parity fits too
MAX_PART = MAX_DATAGRAM - WORD.size - PART.size - SHORT.size


class Datagram(NamedTuple):
    kind: int
    extra: int
    spare: int
    position: int  # modulo POSITIONS
    body: bytes

    def to_bytes(self, session: int) -> bytes:
        word = self.kind | self.extra << 3 | self.spare << 8 | self.position % POSITIONS << 11
        data = WORD.pack(word) + self.body
        return data + SHORT.pack(crc_hqx(data, session))


def parse(data: bytes, sessions: Iterable[int]) -> tuple[int, Datagram] | None:
    """A sound datagram and its session. Only a restart packet can be of another session than these."""
    if not WORD.size + SHORT.size < len(data) <= MAX_DATAGRAM:
        return None
    (word,), body = WORD.unpack_from(data), data[WORD.size : -SHORT.size]
    if word & 7 == RESTART and len(body) > PART.size:
        sessions = [PART.unpack_from(body)[0]]
    elif word & 7 >= RESTART:
        return None
    for session in sessions:
        if SHORT.pack(crc_hqx(data[: -SHORT.size], session)) == data[-SHORT.size :]:
            return session, Datagram(word & 7, word >> 3 & 31, word >> 8 & 7, word >> 11, body)
    return None


def frames_that_fit(size: int, channels: int, levels: int) -> int:
    """A data packet holds this many frames less its `spare`."""
    return capacity(size, levels) // channels


def restart_packets(session: int, position: int, body: bytes, room: int = MAX_PART) -> list[bytes]:
    parts = [body[start : start + room] for start in range(0, len(body), room)]
    return [
        Datagram(RESTART, 0, 0, position, PART.pack(session, number, len(parts)) + part).to_bytes(session)
        for number, part in enumerate(parts)
    ]


def unwrap(position: int, near: int) -> int:
    return near + (position - near + POSITIONS // 2) % POSITIONS - POSITIONS // 2


def next_session(session: int, steps: int = 1) -> int:
    """A change of configuration begins a new session, so that each packet's checksum tells which it has."""
    return (session + steps * SESSION_STEP) % SESSIONS
