"""What `send` does: audio from a card, a file or a pipe, to a socket as it comes."""

import gc
import math
import time
from collections.abc import Iterable, Iterator
from typing import Any

import zerodelay as zd
from zerodelay.cli import devices
from zerodelay.cli.network import Transmitter
from zerodelay.cli.pcm import Array
from zerodelay.cli.recording import POLL, Recording
from zerodelay.cli.sources import open_source
from zerodelay.cli.status import Status

CATCH_UP = 1.002  # A live pipe's clock may be faster than ours, and what it gains must not pile up.


def usual_block(samplerate: int) -> int:
    """The power of two nearest 2.7 ms. Under 64 frames, the headers would outweigh the audio."""
    return max(1 << round(math.log2(max(samplerate / 375, 1))), 64)


def from_device(
    link: Transmitter,
    quiet: bool,
    device: str | None = None,
    rate: int | None = None,
    channels: int | None = None,
    packet: int | None = None,
    **options: Any,
) -> None:
    def send(block: Array) -> None:
        link.send(encoder.encode(block))
        status.hear(block)

    def details() -> list[str]:
        return [
            f"delay {1000 * max(card.latency, length / samplerate):.1f} ms",
            f"dropouts {card.dropouts}",
            *_unsent(link),
        ]

    card = devices.Device(device, "input")
    samplerate, channels = rate or card.samplerate, channels or min(card.channels, 2)
    length = packet or usual_block(samplerate)
    encoder = zd.PacketEncoder(samplerate, channels, devices.DTYPE, **options)
    status = Status(quiet, details)
    with Recording() as recording, card.running(samplerate, channels, length, send):
        recording.start()
        while not recording.stopped:
            time.sleep(POLL)
            card.check()
            status.show(link.size)
        status.close(link.size)


def from_file(
    link: Transmitter,
    quiet: bool,
    name: str,
    raw: str | None = None,
    rate: int | None = None,
    channels: int | None = None,
    packet: int | None = None,
    **options: Any,
) -> None:
    with open_source(name, raw, rate, channels) as source:
        options = {"subtype": source.subtype, "channel_mask": source.channel_mask, **options}
        encoder = zd.PacketEncoder(source.samplerate, source.channels, source.dtype, **options)
        length, status = packet or usual_block(source.samplerate), Status(quiet, lambda: _unsent(link))
        gc.freeze()
        try:
            for piece in paced(source.blocks, length, source.samplerate, live=source.frames is None):
                link.send(encoder.encode(piece))
                status.hear(piece)
                status.show(link.size)
        finally:
            if link.size:
                status.close(link.size)
        if encoder.clipped:
            status.say(f"zerodelay: {encoder.clipped} samples were outside --value-range and were clipped")


def paced(blocks: Iterable[Array], length: int, samplerate: int, *, live: bool) -> Iterator[Array]:
    """Pieces of at most `length` frames, no sooner than they would play.

    A source that may be `live` and has kept us waiting sets the time itself.
    """
    due, speed, asked = None, 1.0, time.monotonic()
    for block in blocks:
        now = time.monotonic()
        if due is None:
            due = now
        elif live and now > due and now - asked > length / samplerate / 2:
            due, speed = now, CATCH_UP
        for start in range(0, len(block), length):
            time.sleep(max(due - time.monotonic(), 0))
            yield (piece := block[start : start + length])
            due += len(piece) / (samplerate * speed)
        asked = time.monotonic()


def _unsent(link: Transmitter) -> list[str]:
    return [f"unsent {link.failures}"] if link.failures else []
