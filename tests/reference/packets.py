"""Packets, decoded once all that will come have come."""

from binascii import crc_hqx
from collections import defaultdict, namedtuple
from itertools import count, zip_longest

from .configuration import join
from .fields import Fields, require
from .restarts import RestartPoint, decode_payload
from .symbols import packed_size

DATA, DATA_AFTER_RESTART, DATA_AFTER_RESET, PARITY, RESTART = range(5)
USUAL_FRAMES = [64, 128, 160, 240, 256, 320, 480]

Packet = namedtuple("Packet", "kind extra spare position body")


def decode_packets(datagrams):
    """The samples, as (frames, channels). Each session's first restart point must come before its data."""
    sessions, number = defaultdict(Session), None
    for datagram in datagrams:
        named = int.from_bytes(datagram[4:6], "little")
        if is_intact(datagram, named) and datagram[0] % 8 == RESTART:
            number = named
        if number is not None and is_intact(datagram, number):
            sessions[number].receive(datagram)
    require(sessions, "no restart point came")
    return join([block for session in sessions.values() for block in session.decode()])


def is_intact(datagram, session):
    checksum = int.from_bytes(datagram[-2:], "little")
    return 6 < len(datagram) <= 1200 and crc_hqx(datagram[:-2], session) == checksum


class Session:
    def __init__(self):
        self.newest = 0
        self.data, self.parity, self.parts = {}, {}, defaultdict(dict)  # each by position

    def receive(self, datagram):
        word, body = int.from_bytes(datagram[:4], "little"), datagram[4:-2]
        # The newest packet's start serves as well as its end, unless a million frames are lost.
        position = self.newest + ((word >> 11) - self.newest + 2**20) % 2**21 - 2**20
        self.newest = max(self.newest, position)
        packet = Packet(word & 7, word >> 3 & 31, word >> 8 & 7, position, body)
        if packet.kind == RESTART:
            fields = Fields(body[2:], "a restart packet")
            part, parts = fields.unsigned(8), fields.unsigned(8)
            self.parts[position][part] = parts, fields.rest()
        elif packet.kind == PARITY:
            self.parity[position] = packet
        elif packet.kind < PARITY:
            self.data[position] = packet

    def restart_point(self, position):
        """None unless all its parts have come."""
        found = self.parts[position]
        if found and all(sorted(found) == list(range(parts)) for parts, _ in found.values()):
            return RestartPoint.parse(b"".join(found[part][1] for part in sorted(found)))
        return None

    def decode(self):
        position = min(self.parts)  # 0, unless the session began with a change of rate
        require(self.restart_point(position), "the session's first restart point is lost")
        ends = [at + int.from_bytes(parity.body[:2], "little") for at, parity in self.parity.items()]
        while position <= max(self.data, default=-1) or position < max(ends, default=0):
            if point := self.restart_point(position):
                config, decoder = point.config, point.decoder()
            if position in self.data:
                packet = self.data[position]
                kind, (frames, payload) = packet.kind, contents(packet.spare, packet.body, config)
            else:
                kind, frames, payload = self.rebuild(position, config)
            if not point and kind == DATA_AFTER_RESTART:
                decoder.round_own_state()
            if not point and kind == DATA_AFTER_RESET:
                decoder = RestartPoint(config, position).decoder()
            yield decode_payload(decoder, payload, frames)
            position += frames

    def rebuild(self, position, config):
        """The kind, frame count and payload of the data packet that is missing there."""
        start = max((at for at in self.parity if at <= position), default=None)
        require(start is not None, "a lost packet has no parity")
        parity = self.parity[start]
        end = start + int.from_bytes(parity.body[:2], "little")
        others = [packet for at, packet in self.data.items() if start <= at < end]
        require(position < end and len(others) == parity.extra, "a lost packet cannot be rebuilt")
        lost, mark = parity.body[2:], b"\1" if config.version == 2 else b""
        for packet in others:
            covered = bytes([packet.kind | packet.extra << 3]) + packet.body + mark
            lost = bytes(a ^ b for a, b in zip_longest(lost, covered, fillvalue=0))
        stop = min((packet.position for packet in others if packet.position > position), default=end)
        kind, frames, body = lost[0] & 7, stop - position, lost[1:]
        if config.version == 1:
            return kind, frames, body
        spare = USUAL_FRAMES.index(frames) + 1 if frames in USUAL_FRAMES else 0
        return kind, *contents(spare, body.rstrip(b"\0").removesuffix(mark), config)


def contents(spare, body, config):
    """A data packet's frame count and payload."""
    if config.version == 2:
        fields = Fields(body, "a data packet")
        frames = USUAL_FRAMES[spare - 1] if spare else fields.varint(longest=3)
        payload = fields.rest()
        require(
            1 <= frames * config.channels <= min(32768, 1024 * len(payload)),
            "a packet's frames are out of range",
        )
        return frames, payload

    def size(frames):
        return packed_size(frames * config.channels, config.M)

    frames = next(n for n in count() if size(n + 1) > len(body)) - spare
    require(frames > 0 and size(frames) == len(body), "a packet's frames do not fill it")
    return frames, body
