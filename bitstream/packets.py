"""Datagrams. Each begins with one 32-bit word and ends with a CRC-16 that starts from the session number.

    word      kind (3 bits) | extra (5) | spare (3) | position (21), from the least significant bit
    data      word | payload                                   extra: loudness
    parity    word | frames covered (16) | XOR of the group    extra: packets covered, less one
    restart   word | session (16) | part (8) | parts (8) | a part of a restart point's body

At a fixed rate a data packet holds the frames that fit, less `spare`. At a variable one, `spare` names a
usual number of frames, or is 0 if a varint before the payload does.

These are packed by hand, since construct would take most of a small packet's time.
"""

import struct
from binascii import crc_hqx
from collections.abc import Iterable
from typing import NamedTuple

from zerodelay.bitstream import varint
from zerodelay.bitstream.config import Config
from zerodelay.bitstream.container import MAX_BLOCK_SAMPLES, MAX_SAMPLES_A_BYTE
from zerodelay.bitstream.groups import capacity, packed_size

DATA, DATA_AFTER_RESTART, DATA_AFTER_RESET, PARITY, RESTART = range(5)

MAX_DATAGRAM = 1200
POSITIONS, SESSIONS = 1 << 21, 1 << 16
SESSION_STEP = 0x9E37  # from a sender's session to its next: far from numbers that people choose
MAX_GROUP, MAX_SPAN = 32, (1 << 16) - 1
USUAL_FRAMES = (0, 64, 128, 160, 240, 256, 320, 480)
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


def frames_that_fit(size: int, config: Config) -> int:
    """At a fixed rate."""
    return capacity(size, config.levels) // config.channels


def spare_for(frames: int, size: int, config: Config) -> int:
    if not config.goal:
        return frames_that_fit(size, config) - frames
    return USUAL_FRAMES.index(frames) if frames in USUAL_FRAMES else 0


def header_size(frames: int) -> int:
    """What a variable-rate data packet takes beside its payload."""
    return WORD.size + SHORT.size + (0 if frames in USUAL_FRAMES else len(varint.encode(frames)))


def data_packet(
    kind: int, loudness: int, position: int, frames: int, payload: bytes, config: Config
) -> Datagram:
    spare = spare_for(frames, len(payload), config)
    body = varint.encode(frames) + payload if config.goal and not spare else payload
    return Datagram(kind, loudness, spare, position, body)


def contents(packet: Datagram, config: Config) -> tuple[int, bytes] | None:
    """A data packet's frames and payload, if they agree."""
    if not config.goal:
        frames = frames_that_fit(len(packet.body), config) - packet.spare
        whole = frames > 0 and packed_size(frames * config.channels, config.levels) == len(packet.body)
        return (frames, packet.body) if whole else None
    frames, head = (USUAL_FRAMES[packet.spare], 0) if packet.spare else varint.decode(packet.body[:3])
    most = min(MAX_BLOCK_SAMPLES, MAX_SAMPLES_A_BYTE * (len(packet.body) - head))
    return (frames, packet.body[head:]) if 0 < frames * config.channels <= most else None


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
