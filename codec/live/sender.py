"""Samples to datagrams."""

import secrets
from typing import Unpack

import numpy as np
from numpy.typing import DTypeLike

from zerodelay.bitstream import packets, parity, sealing
from zerodelay.bitstream.config import Config
from zerodelay.bitstream.container import restart_body
from zerodelay.bitstream.packets import Datagram, frames_that_fit
from zerodelay.checks import known_options, whole_number
from zerodelay.core.intake import Chunk, as_samples
from zerodelay.core.mode import Array
from zerodelay.core.options import CodingOptions, frames_in
from zerodelay.live import loudness
from zerodelay.live.budget import DATA_PER_RESTART_BYTE, Budget
from zerodelay.stream.base import RestartingEncoder
from zerodelay.stream.modes import at_rate, configure
from zerodelay.stream.warmup import ready_to_encode

LONGEST_WAIT = 0.5  # seconds between restart points
VARIABLE_EXTRAS = 3  # bytes that a variable rate takes from a payload: its frames, and its parity's end mark


class PacketEncoder(RestartingEncoder):
    """Sends each call's samples at once, in datagrams of at most 1,200 bytes.

    One parity packet follows every `parity` data packets; 0 sends none. Restart points come every
    `restart_interval` seconds, or by default as often as a seventh of the bytes pays for, and at least
    every half second. `session` tells this sender from the last, and is random unless given.
    With a `key` of 32 bytes, datagrams are encrypted and authenticated.
    The other options are those of `zerodelay.encode`, without `tags`. A `bitrate` counts every byte sent.
    """

    _packets = True

    @known_options
    def __init__(
        self,
        samplerate: int,
        channels: int,
        dtype: DTypeLike = "int16",
        *,
        parity: int = 8,
        restart_interval: float | None = None,
        session: int | None = None,
        key: bytes | None = None,
        measure: bool = False,
        **options: Unpack[CodingOptions],
    ) -> None:
        super().__init__(*configure(samplerate, channels, dtype, options, packets=True), measure)
        config = self._config
        self._parity = whole_number("parity", parity, 0, packets.MAX_GROUP)
        self._session = (
            secrets.randbits(16) if session is None else whole_number("session", session, 0, 0xFFFF)
        )
        self._paced = restart_interval is None
        seconds = LONGEST_WAIT if restart_interval is None else restart_interval
        self._interval = max(frames_in("restart_interval", seconds, config.samplerate), 1)
        self._sealer = None if key is None else sealing.Sealer(key)
        self._overhead = 0 if key is None else sealing.OVERHEAD
        self._budget = Budget(self._parity, self._overhead, self._interval, self._paced)
        self._longest = self._longest_packet()
        self._last_restart = 0
        self._bytes_to_restart = 0.0
        self._group: list[Datagram] = []
        self._waiting: list[bytes] = []  # datagrams that go with the next samples
        self._changed = False
        self.reset()

    def _get_ready(self) -> None:
        """With every kernel that `change` could need."""
        super()._get_ready()
        rates: list[dict[str, object]] = [{"bits": 1}, {"levels": 3}, {"bits": 4}, {"max_error": 1}]
        for rate in rates if self._config.mode == "audio" else []:
            ready_to_encode(at_rate(self._config, rate, self._options, packets=True))
        loudness.measure(np.ones((1, 1)), self._config)

    def encode(self, chunk: Chunk) -> list[bytes]:
        """The datagrams to send now, in order. `chunk` may be raw little-endian PCM too."""
        with self._lock.held:
            if self._config.bitrate:
                self._budget.check(self._config.bitrate)
            frames, datagrams, first = self._intake.take(chunk), [], self._position
            while (start := self._position - first) < len(frames):
                datagrams += self._send(frames[start : start + self._longest])
            return list(map(self._sealer.seal, datagrams)) if self._sealer else datagrams

    def _longest_packet(self) -> int:
        """At a variable rate, a little more than is likely to fit."""
        config, room = self._config, packets.MAX_PAYLOAD - self._overhead
        if not config.goal:
            return min(frames_that_fit(room, config), self._interval)
        bits = min(config.bitrate / config.samplerate / config.channels, 4) if config.bitrate else 2
        return min(int(12 * room / bits) // config.channels, self._interval)

    def _take_up(self, config: Config) -> None:
        if self._group:
            self._waiting.append(self._close_group())
        super()._take_up(config)
        self._longest = self._longest_packet()
        if not self._changed:
            self._session, self._changed = packets.next_session(self._session), True

    def _send(self, frames: Array) -> list[bytes]:
        """A data packet with as many of the frames as fit, and what is due before and after it."""
        config, position, kind = self._config, self._position, packets.DATA
        datagrams, self._waiting = self._waiting, []
        if self._group and position + len(frames) - self._group[0].position > packets.MAX_SPAN:
            datagrams.append(self._close_group())
        overdue = position + len(frames) - self._last_restart > self._interval
        if self._restart_due or overdue or (self._paced and self._bytes_to_restart <= 0):
            kind = packets.DATA_AFTER_RESET if self._reset_due else packets.DATA_AFTER_RESTART
            datagrams += self._restart_packets()

        if config.bitrate:
            self._budget.charge(self._coder, config, config.bitrate, len(frames))
        count, payload = self._code(frames, packets.MAX_PAYLOAD - self._overhead - VARIABLE_EXTRAS)
        packet = packets.data_packet(
            kind, loudness.measure(as_samples(frames[:count]), config), position, count, payload, config
        )
        datagrams.append(packet.to_bytes(self._session))
        self._bytes_to_restart -= len(datagrams[-1])
        if self._parity:
            self._group.append(packet)
            if len(self._group) == self._parity:
                datagrams.append(self._close_group())
        if config.bitrate:
            self._budget.note(datagrams, payload)
        return datagrams

    def _restart_packets(self) -> list[bytes]:
        body = restart_body(self._config, self._position, self._restart_state())
        parts = packets.restart_packets(
            self._session, self._position, body, packets.MAX_PART - self._overhead
        )
        if self._changed:  # Nothing more can be decoded without this one, so it goes twice.
            self._waiting, self._changed = parts, False
        self._last_restart, self._bytes_to_restart = self._position, DATA_PER_RESTART_BYTE * len(body)
        self._budget.note_restart(parts, body)
        return parts

    def _close_group(self) -> bytes:
        packet = parity.protect(self._group, self._position - self._group[0].position, self._config)
        self._group = []
        return packet.to_bytes(self._session)
