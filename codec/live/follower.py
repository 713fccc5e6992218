"""Decodes an inbox: exactly where it can, and as well as it can after a loss.

The exact decoder waits at the first missing packet until parity or a late arrival fills the gap,
or a restart point makes it moot. Meanwhile a copy of it steps over the gap and plays on.
"""

from contextlib import suppress
from copy import deepcopy
from typing import NamedTuple

from zerodelay.bitstream import packets
from zerodelay.bitstream.config import FULL_SCALE, Config
from zerodelay.bitstream.parser import Start
from zerodelay.core.mode import Array, Decoding, Samples
from zerodelay.core.output import finish
from zerodelay.errors import StreamError
from zerodelay.live import loudness
from zerodelay.live.inbox import Inbox, Packet
from zerodelay.stream.decoder import decode_payload
from zerodelay.stream.modes import mode_of


class Block(NamedTuple):
    position: int
    samples: Array
    exact: bool


class Follower:
    def __init__(self, inbox: Inbox, dtype: str) -> None:
        self._inbox, self._dtype = inbox, dtype
        self._config: Config = inbox.config
        self._exact: Decoding | None = None
        self._position = -1  # of the exact decoder's next frame
        self._restarted = False  # its state came from the restart point here
        self._unsynced: Decoding | None = None
        self._gain = 1.0

    def block_at(self, position: int) -> Block | None:
        """The decoded packet that holds a frame."""
        if self._position != position or position not in self._inbox.packets:
            start = self._inbox.restart_before(position)
            if start and start.position > self._position:
                self._enter(start)
        while (
            self._exact and self._position <= position and (packet := self._inbox.packets.get(self._position))
        ):
            decoded = self._decode_exactly(self._exact, packet)
            if decoded is not None and self._position > position:
                self._inbox.forget_before(packet.position)
                return Block(packet.position, finish(decoded, self._config, self._dtype), True)
        packet = self._inbox.covering(position) if self._position <= position else None
        return self._decode_unsynced(packet) if packet else None

    def bridge(self, guess: Samples) -> None:
        """Tell the unsynced decoder what was played in place of lost packets."""
        if unsynced := self._unsynced_decoder():
            unsynced.bridge(guess * (self._config.full_scale / FULL_SCALE[self._dtype]))

    def _enter(self, start: Start) -> None:
        self._position, self._restarted, self._exact, self._unsynced = start.position, True, None, None
        with suppress(StreamError):
            self._exact = mode_of(start.config).decoder(start.config, start.position, start.state)

    def _decode_exactly(self, coder: Decoding, packet: Packet) -> Samples | None:
        kind = packets.DATA if self._restarted else packet.datagram.kind
        if kind == packets.DATA_AFTER_RESET:
            coder = self._exact = mode_of(self._config).decoder(self._config, packet.position)
        elif kind == packets.DATA_AFTER_RESTART:
            coder.restart()
        self._position, self._restarted, self._unsynced = packet.position + packet.frames, False, None
        try:
            return decode_payload(coder, self._config, packet.frames, packet.datagram.body)
        except StreamError:
            self._exact = None
            return None

    def _unsynced_decoder(self) -> Decoding | None:
        if self._unsynced is None and self._exact:
            self._unsynced, self._gain = deepcopy(self._exact), 1.0
        return self._unsynced

    def _decode_unsynced(self, packet: Packet) -> Block | None:
        if (unsynced := self._unsynced_decoder()) is None:
            return None
        try:
            decoded = decode_payload(unsynced, self._config, packet.frames, packet.datagram.body)
        except StreamError:
            return None
        self._gain = loudness.limit(decoded, packet.datagram.extra, self._gain, self._config)
        return Block(packet.position, finish(decoded, self._config, self._dtype), False)
