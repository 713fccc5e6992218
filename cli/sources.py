"""Audio files and pipes as blocks of samples, at their own precision."""

import os
import shutil
import sys
import tempfile
from collections.abc import Generator, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import soundfile

import zerodelay as zd
from zerodelay.cli import sndfile, wav
from zerodelay.cli.pcm import BLOCK_SAMPLES, RAW_FORMATS, Array, Pcm, Source, kept_subtype
from zerodelay.cli.reports import say

MAX_TRAILER = 1 << 10  # what may follow a WAV file unremarked, such as an ID3v1 tag


@contextmanager
def open_input(name: str) -> Iterator[BinaryIO]:
    if name != "-":
        with Path(name).open("rb") as file:
            yield file
    elif sys.stdin is None or sys.stdin.isatty():
        raise zd.InputError("name a file, or pipe one in")
    else:
        yield sys.stdin.buffer


@contextmanager
def open_source(
    name: str, raw: str | None = None, rate: int | None = None, channels: int | None = None
) -> Iterator[Source]:
    """A file, or stdin for "-". `raw`, `rate` and `channels` describe headerless PCM."""
    if (raw is None) != (rate is None) or (raw is None) != (channels is None):
        raise zd.InputError("headerless PCM needs all of --raw, --rate and --channels")
    with ExitStack() as stack:
        file = stack.enter_context(open_input(name))
        try:
            if raw and rate and channels:
                pcm = RAW_FORMATS[raw]
                yield _pcm_source(file, pcm, rate, channels, _raw_blocks(file, pcm, channels))
            else:
                yield _open_audio(file, name, stack)
        except soundfile.LibsndfileError as error:
            raise zd.InputError(f"cannot read this as audio: {error.error_string}") from None


def _open_audio(file: BinaryIO, name: str, stack: ExitStack) -> Source:
    start, mask = file.read(12), 0
    if not start:
        raise zd.InputError("the input is empty")
    if start.startswith(b"\0ZDC"):
        raise zd.InputError("this is a zerodelay stream already")
    if start.startswith(wav.MAGICS) and start.endswith(b"WAVE"):
        header = wav.read_header(file, start)
        if header.pcm:
            blocks = _wav_blocks(file, name, header, header.pcm)
            source = _pcm_source(file, header.pcm, header.samplerate, header.channels, blocks)
            source.channel_mask, source.tags = header.channel_mask, sndfile.wav_tags(file, header.text)
            return source
        start, mask = header.text, header.channel_mask
    if not file.seekable() or file.tell() != len(start):
        spool = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        spool.write(start)
        shutil.copyfileobj(file, spool)
        spool.flush()
        file = spool
    return sndfile.open_source(file, mask, stack)


def _remaining(file: BinaryIO) -> int | None:
    return os.fstat(file.fileno()).st_size - file.tell() if file.seekable() else None


def _pcm_source(file: BinaryIO, pcm: Pcm, samplerate: int, channels: int, blocks: Iterator[Array]) -> Source:
    size = _remaining(file)
    frames = size // (pcm.width * channels) if size else None
    return Source(samplerate, channels, kept_subtype(pcm.subtype), frames, blocks)


def _pcm_blocks(file: Any, pcm: Pcm, channels: int, size: int | None) -> Generator[Array, None, int]:
    """Whole frames as soon as they arrive. Returns the number of bytes read."""
    rest, done, frame_size, most = b"", 0, pcm.width * channels, BLOCK_SAMPLES * pcm.width
    while data := file.read1(most if size is None else min(most, size - done)):
        done, data = done + len(data), rest + data
        whole = len(data) - len(data) % frame_size
        rest = data[whole:]
        if whole:
            yield pcm.unpack(data[:whole], channels)
    return done


def _raw_blocks(file: BinaryIO, pcm: Pcm, channels: int) -> Iterator[Array]:
    size = yield from _pcm_blocks(file, pcm, channels, None)
    if size % (pcm.width * channels):
        raise zd.InputError(
            f"{size} bytes are not whole frames of {pcm.width * channels}; check --raw and --channels"
        )


def _wav_blocks(file: BinaryIO, name: str, header: wav.Header, pcm: Pcm) -> Iterator[Array]:
    size, remaining = header.size, _remaining(file)
    if size is not None and remaining and remaining > size:
        size += (remaining - size) >> 32 << 32  # Past 4 GiB, some writers let the size wrap.
    done = yield from _pcm_blocks(file, pcm, header.channels, size)
    if size is not None and done < size:
        say(f"zerodelay: {name}: the WAV file ends {size - done} bytes early; coding what is there")
    left = sum(map(len, iter(lambda: file.read(BLOCK_SAMPLES), b"")))  # It also lets a pipe's writer finish.
    if left > header.trailer + MAX_TRAILER:
        say(f"zerodelay: {name}: {left - header.trailer} bytes follow the WAV file's end, and are not coded")
