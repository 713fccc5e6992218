"""Decodes an inbox: exactly where it can, and as well as it can after a loss.

The exact decoder waits at the first missing packet until parity or a late arrival fills the gap,
or a restart point makes it moot. Meanwhile an unsynced copy of it steps over the gap and plays on.
"""

from contextlib import suppress
from copy import deepcopy
from typing import NamedTuple

import numpy as np

from zerodelay.bitstream import packets
from zerodelay.bitstream.config import FULL_SCALE
from zerodelay.bitstream.parser import Start
from zerodelay.core.mode import Array, Decoding, Samples
from zerodelay.core.output import finish
from zerodelay.errors import StreamError
from zerodelay.live import loudness
from zerodelay.live.envelope import Envelope
from zerodelay.live.inbox import Inbox, Packet
from zerodelay.stream.decoder import decode_payload
from zerodelay.stream.modes import mode_of

MAX_GUESSES = 1024


class Block(NamedTuple):
    position: int
    samples: Array
    smooth: bool  # it carries on from the last block, if that ended here


class Follower:
    def __init__(self, inbox: Inbox, start: Start, dtype: str) -> None:
        self._inbox, self._dtype, self._config = inbox, dtype, start.config
        self._exact: Decoding | None = None
        self._position = -1  # of the exact decoder's next frame
        self._restarted = False  # its state came from the restart point here
        self._unsynced: Decoding | None = None
        self._unsynced_position = 0
        self._gain: float | None = None
        self._refused = -1  # the position of a packet whose unsynced audio was implausible
        self._guesses: list[tuple[int, Array]] = []  # what was played for missing packets, by position
        self._was_exact, self.envelope = True, Envelope(start.config.samplerate)

    def block_at(self, position: int) -> Block | None:
        """The decoded packet that holds a frame."""
        packet = self._inbox.packets.get(position) if position == self._position else None
        if packet is None or packet.config is not self._config or self._exact is None:
            start = self._inbox.restart_before(position)
            if start and start.position >= self._position + self._restarted:
                self._enter(start)
        while self._position <= position and (packet := self._inbox.packets.get(self._position)):
            if (decoded := self._decode_exactly(packet)) is None:
                break
            if self._position > position:
                smooth, self._was_exact = self._was_exact, True
                self._guesses.clear()
                self.envelope.learn(packet.position, decoded, packet.datagram.extra)
                return Block(packet.position, finish(decoded, self._config, self._dtype), smooth)
        packet = self._inbox.overlapping(position) if self._position <= position else None
        if packet is None or packet.position == self._refused or packet.config is not self._config:
            return None
        return self._decode_unsynced(packet)

    def note_guess(self, position: int, guess: Array) -> None:
        if len(self._guesses) < MAX_GUESSES:
            self._guesses.append((position, guess))

    def _enter(self, start: Start) -> None:
        self._config, self._position, self._restarted = start.config, start.position, True
        self._exact = self._unsynced = None
        self._guesses = [(at, guess) for at, guess in self._guesses if at + len(guess) > start.position]
        with suppress(StreamError):
            self._exact = mode_of(start.config).decoder(start.config, start.position, start.state)

    def _decode_exactly(self, packet: Packet) -> Samples | None:
        if self._exact is None or packet.config is not self._config:
            return None
        kind = packets.DATA if self._restarted else packet.datagram.kind
        if kind == packets.DATA_AFTER_RESET:
            self._exact = mode_of(self._config).decoder(self._config, packet.position)
        elif kind == packets.DATA_AFTER_RESTART:
            self._exact.restart()
        self._position, self._restarted, self._unsynced = packet.position + packet.frames, False, None
        if (decoded := self._decode(self._exact, packet)) is None:
            self._exact = None
        return decoded

    def _decode(self, coder: Decoding, packet: Packet) -> Samples | None:
        try:
            return decode_payload(coder, self._config, packet.frames, packet.payload)
        except StreamError:
            return None

    def _decode_unsynced(self, packet: Packet) -> Block | None:
        smooth = self._unsynced is not None and self._unsynced_position == packet.position
        if self._unsynced is None or self._unsynced_position > packet.position:
            self._unsynced, self._unsynced_position = deepcopy(self._exact), self._position
        if self._unsynced is None:
            return None
        self._catch_up(self._unsynced, packet.position)
        self._unsynced_position, self._was_exact = packet.position + packet.frames, False
        if (decoded := self._decode(self._unsynced, packet)) is None:
            return None
        stated = packet.datagram.extra
        self._gain = loudness.limit(decoded, stated, self._gain if smooth else None, self._config)
        if not self.envelope.admits(decoded, stated):
            self._refused, self._gain = packet.position, None
            return None
        return Block(packet.position, finish(decoded, self._config, self._dtype), smooth)

    def _catch_up(self, unsynced: Decoding, stop: int) -> None:
        """Decode the packets that there are, and bridge the gaps with what was played for them."""
        position, gain = self._unsynced_position, self._config.full_scale / FULL_SCALE[self._dtype]
        while position < stop:
            if (packet := self._inbox.packets.get(position)) and packet.config is self._config:
                self._decode(unsynced, packet)
                position += packet.frames
                continue
            end = min(self._inbox.next_after(position) or stop, stop)
            for at, guess in self._guesses:
                if position < at + len(guess) and at < end:
                    unsynced.bridge(guess[max(position - at, 0) : end - at] * np.float64(gain))
                    position = at + len(guess)
            position = end
