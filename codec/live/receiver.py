"""Datagrams to samples, whatever the network did to them."""

from functools import cache

import numpy as np
from numpy.typing import DTypeLike

from zerodelay.bitstream.config import LIMITS
from zerodelay.bitstream.sealing import Opener
from zerodelay.checks import as_bytes, known_options, whole_number
from zerodelay.core.lock import Lock
from zerodelay.core.mode import Array
from zerodelay.core.options import dtype_name, frames_in
from zerodelay.live import envelope, loudness, period, skew
from zerodelay.live.concealment import Concealer
from zerodelay.live.counters import Counters
from zerodelay.live.peer import Settings
from zerodelay.live.playout import Playout
from zerodelay.stream.warmup import Ready, ready_to_decode_any_stream

MAX_PULL = 1 << 31


@cache
def ready_to_receive() -> None:
    ready_to_decode_any_stream(packets=True)
    concealer, block = Concealer(8000, 1, "int16"), np.ones((1, 1))
    concealer.play(block.astype("int16"), splice=False)
    concealer.conceal(1)
    envelope.peak_and_step(block)
    loudness.least_power(block, 1)
    loudness.glide(block, 1.0, 1.0, 1.0)
    skew.lower_hull_slope(np.arange(2.0), np.arange(2.0))
    skew.lowest_line(0.0, np.arange(2.0), np.arange(2.0), 1.0)
    period.summarize(np.zeros(2), 0.0, 1)


class PacketDecoder(Ready):
    """Takes datagrams in any order, late, twice or never, and always has audio to give.

    It finds the least delay at which packets are in time, unless `buffer` fixes the allowance for jitter,
    in seconds. It follows the sender's clock, taking the frames pulled for its own. With a `key`, it plays
    only what was sealed with that key. One thread may push while another pulls.
    """

    @known_options
    def __init__(
        self,
        samplerate: int,
        channels: int,
        dtype: DTypeLike = "int16",
        *,
        buffer: float | None = None,
        key: bytes | None = None,
    ) -> None:
        self.samplerate = whole_number("samplerate", samplerate, *LIMITS["samplerate"])
        self.channels = whole_number("channels", channels, *LIMITS["channels"])
        allowance = None if buffer is None else frames_in("buffer", buffer, self.samplerate)
        self._playout = Playout(Settings(self.samplerate, self.channels, dtype_name(dtype), allowance))
        self._opener, self._lock = None if key is None else Opener(key), Lock()
        self._get_ready()

    def _get_ready(self) -> None:
        ready_to_receive()

    @property
    def counters(self) -> Counters:
        """A snapshot."""
        with self._lock.held:
            return self._playout.counters()

    def push(self, datagram: bytes) -> None:
        """Bad datagrams are only counted. With no sender playing, one of another format is an error."""
        data = as_bytes(datagram)
        with self._lock.held:
            if self._opener is None:
                self._playout.push(data)
            elif opened := self._opener.open(data):
                self._playout.push(opened.datagram, opened.overtaken)
            else:
                self._playout.reject()

    def pull(self, frames: int) -> Array:
        """`(frames, channels)`, always: silence until a restart point, and a guess for what is lost."""
        if type(frames) is not int or not 0 <= frames <= MAX_PULL:
            frames = whole_number("frames", frames, 0, MAX_PULL)
        if not frames:
            return np.empty((0, self.channels), self._playout.settings.dtype)
        with self._lock.held:
            return self._playout.pull(frames).copy()
