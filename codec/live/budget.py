"""Tells a coder how much of its bitrate goes to headers, parity, restart points and seals."""

import math

from zerodelay.bitstream import packets
from zerodelay.bitstream.config import Config
from zerodelay.core.mode import Encoding
from zerodelay.errors import InputError

DATA_PER_RESTART_BYTE = 5.3  # where restart points are paced
STATEMENT_BYTES = 1.5  # about, for each channel of each packet
LEAST_BITS = 0.6  # a sample
PATIENCE = 0.25  # seconds, by which packets that are too short may outlast the others


class Budget:
    """The overhead is foreseen, so that the step is right from the first packet, and then paid exactly."""

    def __init__(self, parity: int, seal: int, interval: int, paced: bool) -> None:
        self._parity, self._seal, self._interval, self._paced = parity, seal, interval, paced
        self._unpaid = 0  # bytes
        self._shortfall = 0.0  # seconds
        self._restart_size, self._restart_share = 0, 0.0
        self._frames = 0

    def note(self, datagrams: list[bytes], payload: bytes) -> None:
        self._unpaid += sum(map(len, datagrams)) + self._seal * len(datagrams) - len(payload)

    def note_restart(self, parts: list[bytes], body: bytes) -> None:
        self._restart_size = sum(map(len, parts)) + self._seal * len(parts)
        self._restart_share = self._paced * self._restart_size / (DATA_PER_RESTART_BYTE * len(body))

    def charge(self, coder: Encoding, config: Config, bitrate: float, frames: int) -> None:
        """Before a packet of so many frames."""
        total, header = bitrate / 8 / config.samplerate * frames, packets.header_size(frames)
        parity = self._parity and 1 / self._parity
        left = total - self._seal * (1 + parity)
        data = min(
            left / (1 + parity + self._restart_share),
            (left - self._restart_size / max(self._interval // frames, 1)) / (1 + parity),
        )
        spare = data - header - STATEMENT_BYTES * config.channels - LEAST_BITS / 8 * frames * config.channels
        self._shortfall = max(self._shortfall - math.copysign(frames / config.samplerate, spare), 0)
        self._frames = frames
        coder.charge(8 * self._unpaid, 8 * (total - data + header) / frames)
        self._unpaid = 0

    def check(self, bitrate: float) -> None:
        if self._shortfall > PATIENCE:
            self._shortfall = 0
            raise InputError(
                f"a bitrate of {bitrate:g} leaves too little for the samples after the headers, parity and"
                f" restart points of {self._frames}-frame packets: raise it, or send more frames at a time"
            )
