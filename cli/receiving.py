"""What `receive` does: datagrams from a socket, to a card, a file or a pipe."""

import gc
import math
import threading
import time
from collections.abc import Iterator
from itertools import count, repeat
from typing import Any

import numpy as np

import zerodelay as zd
from zerodelay.bitstream.config import Config
from zerodelay.cli import devices
from zerodelay.cli.network import Listener
from zerodelay.cli.pcm import Array
from zerodelay.cli.recording import POLL, Recording
from zerodelay.cli.sending import usual_block
from zerodelay.cli.sinks import Sink, Sound
from zerodelay.cli.status import Status
from zerodelay.core.output import converted
from zerodelay.live.conference import Conference

PATIENCE = 1.0  # seconds, in which a sender without a key has sent two restart points
BEHIND = 0.02  # seconds
SEALED_TRIES, MAX_STRANGERS = 5, 64


class Reception:
    """A conference behind a socket. One thread may pull while another shows the status."""

    def __init__(
        self,
        listener: Listener,
        recording: Recording,
        key: bytes | None,
        buffer: float | None,
        timeout: float | None,
        quiet: bool,
        dtype: str | None,
    ) -> None:
        self.conference, self.status = Conference(key, buffer, dtype), Status(quiet, self._details)
        self.device: devices.Device | None = None
        self._listener, self._recording, self._sealed = listener, recording, key is not None
        self._timeout, self._heard = math.inf if timeout is None else timeout, time.monotonic()
        self._size, self._samplerate, self._lock = 0, 0, threading.Lock()
        self._strangers: dict[Any, tuple[float, int]] = {}  # by address: since when, and how many datagrams
        self._reported: set[str] = set()
        if not quiet:
            self.status.say(f"listening on {listener.place}")
        recording.start()

    def wait_for_sender(self) -> Config:
        while not (self.conference.config and self.conference.buffered):
            self._recording.exit_if_stopped()
            if not self.goes_on():
                raise zd.InputError(f"no sender was heard in {self._timeout:g} s")
            self._listener.wait(POLL)
            self._take_datagrams()
        self.status.begin()
        return self.conference.config

    def goes_on(self) -> bool:
        """Also says whatever is due."""
        with self._lock:
            strangers, now = list(self._strangers.items()), time.monotonic()
        for (host, *_), (since, tries) in strangers:
            if (
                host not in self._reported
                and tries >= SEALED_TRIES
                and (self._sealed or now - since > PATIENCE)
            ):
                self._reported.add(host)
                advice = (
                    "give both ends the same --key file" if self._sealed else "if it has a --key, give that"
                )
                self.status.say(f"zerodelay: cannot read what {host.removeprefix('::ffff:')} sends; {advice}")
        if self._samplerate:
            self.status.show(self._size)
        return not self._recording.stopped and now - self._heard < self._timeout

    def pull(self, frames: int, samplerate: int, channels: int, *, listening: bool = True) -> Array:
        with self._lock:
            if listening:
                self._take_datagrams()
            samples, self._samplerate = self.conference.pull(frames, samplerate, channels), samplerate
        self.status.hear(samples)
        return samples

    def close(self) -> None:
        self.status.close(self._size)

    def _take_datagrams(self) -> None:
        for data, address in self._listener.waiting():
            if self.conference.push(data, address):
                self._size, self._heard = self._size + len(data), time.monotonic()
                self._strangers.pop(address, None)
            elif address in self._strangers or len(self._strangers) < MAX_STRANGERS:
                since, tries = self._strangers.get(address, (time.monotonic(), 0))
                self._strangers[address] = since, tries + 1

    def _details(self) -> list[str]:
        """Of the senders that are heard or, once all have stopped, of those that were."""
        with self._lock:
            heard = self.conference.counters(self._samplerate)
            senders = heard or self.conference.counters(math.inf) or [zd.Counters()]
        delay = max(each.delay for each in senders) + (self.device.latency if self.device else 0)
        missed = sum(each.lost - each.repaired + each.late for each in senders)
        sent = sum(each.received + each.lost for each in senders)
        return [
            *([] if len(heard) == 1 else [f"{len(heard)} senders"]),
            f"delay {1000 * delay:.1f} ms",
            f"loss {max(missed, 0) / max(sent, 1):.2%}",
            f"drift {max((each.drift for each in senders), key=abs):+.0f} ppm",
            *([f"dropouts {self.device.dropouts}"] if self.device else []),
        ]


def to_device(reception: Reception, card: devices.Device, block: int | None) -> None:
    def fill(samples: Array) -> None:
        samples[:] = reception.pull(len(samples), samplerate, channels)

    config = reception.wait_for_sender()
    samplerate, channels = card.output_format(config.samplerate, config.channels)
    if channels < config.channels:
        reception.status.say(f"zerodelay: {card.name} lacks {config.channels} channels; playing them as mono")
    with card.running(samplerate, channels, block or usual_block(samplerate), fill):
        reception.device = card
        while reception.goes_on():
            time.sleep(POLL)
            card.check()
        reception.close()


def to_file(
    reception: Reception, recording: Recording, name: str, raw: str | None, block: int | None, lead: float
) -> None:
    """The system's clock stands in for a card's. The first `lead` seconds only fill the buffer."""
    config = reception.wait_for_sender()
    samplerate, channels, sink = config.samplerate, config.channels, Sink(name, config.subtype, raw)
    frames = block or usual_block(samplerate)

    def blocks() -> Iterator[Array]:
        began, skipped, silent = time.monotonic(), round(lead * samplerate), 0
        for position in count(0, frames):
            listening, idle = reception.goes_on(), not reception.conference.buffered
            if idle and not listening:
                return
            early = began + position / samplerate - time.monotonic()
            time.sleep(max(early, 0) * listening)
            # While catching up, each datagram would seem to have come early.
            samples = reception.pull(
                frames, samplerate, channels, listening=listening and (idle or early > -BEHIND)
            )
            samples = samples[max(skipped - position, 0) :]
            if lead and idle and not samples.any():  # A pause is written only if more follows.
                silent += 1
                continue
            yield from repeat(np.zeros((frames, channels), sink.dtype), silent)
            yield converted(samples, sink.dtype)
            silent = 0

    gc.freeze()
    sink.write(Sound(samplerate, channels, config.channel_mask), blocks(), recording)
    reception.close()
