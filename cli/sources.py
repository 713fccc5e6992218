"""Audio files and pipes as blocks of samples, at their own precision.

The first bytes choose the reader: ours for PCM in WAV, libsndfile for AIFF, AU and the older
PCM formats, and FFmpeg for everything else.
"""

import io
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import soundfile

import zerodelay as zd
from zerodelay.cli import parts, sndfile, tags, wav, wav_source
from zerodelay.cli.pcm import RAW_FORMATS, Array, FrameReader, Source, kept_subtype, remaining
from zerodelay.cli.recording import Recording
from zerodelay.cli.reports import note
from zerodelay.stream.files import seekable

SIGNATURE_SIZE = 32
# Where FFmpeg's own guess would fail after a long tag, or in a very short file.
_DEMUXERS = {rb"fLaC": "flac", rb"OggS": "ogg", rb"riff": "w64", rb"caff": "caf", parts.MPEG_SYNC: "mp3"}


@contextmanager
def open_input(name: str, recording: Recording | None = None) -> Iterator[BinaryIO]:
    """A file, or stdin for "-". A pipe starts the `recording`."""
    if name == "-" and (sys.stdin is None or sys.stdin.isatty()):
        raise zd.InputError("name a file, or pipe one in")
    with ExitStack() as stack:
        file = sys.stdin.buffer if name == "-" else stack.enter_context(Path(name).open("rb"))
        yield recording.read(file) if recording and not seekable(file) else file


@contextmanager
def open_source(
    name: str,
    raw: str | None = None,
    rate: int | None = None,
    channels: int | None = None,
    *,
    recording: Recording | None = None,
    wait_for_tags: bool = False,
) -> Iterator[Source]:
    """A file, or stdin for "-". `raw`, `rate` and `channels` describe headerless PCM.

    With `wait_for_tags`, a piped WAV that announces chunks after its samples is read to its end first.
    """
    if (raw is None) != (rate is None) or (raw is None) != (channels is None):
        raise zd.InputError("headerless PCM needs all of --raw, --rate and --channels")
    with ExitStack() as stack:
        file = stack.enter_context(open_input(name, recording))
        try:
            if raw and rate and channels:
                reader = FrameReader(file, RAW_FORMATS[raw], channels)
                frames, subtype = (remaining(file) or 0) // reader.frame_size, RAW_FORMATS[raw].subtype
                blocks = _raw_blocks(reader, name, seekable(file))
                yield Source(rate, channels, kept_subtype(subtype), frames or None, blocks)
            else:
                yield _open_audio(file, name, wait_for_tags, stack)
        except soundfile.LibsndfileError as error:
            raise zd.InputError(f"cannot read this as audio: {error.error_string}") from None


def _raw_blocks(reader: FrameReader, name: str, is_file: bool) -> Iterator[Array]:
    yield from reader.blocks(None)
    if reader.rest:
        cause = f"{reader.size} bytes are not whole frames of {reader.frame_size}"
        if is_file or reader.size < reader.frame_size:
            raise zd.InputError(f"{cause}; check --raw and --channels")
        note(name, f"{cause}; coding the whole ones, but check --raw and --channels")


def _open_audio(file: BinaryIO, name: str, wait_for_tags: bool, stack: ExitStack) -> Source:
    id3, start = bytearray(), file.read(10)
    while length := tags.id3_length(start):
        id3 += start + file.read(length - 10)
        start = file.read(10)
    start += file.read(2)
    if not id3 and not start:
        raise zd.InputError("the input is empty")
    if start.startswith(b"\0ZDC"):
        raise zd.InputError("this is a zerodelay stream already")
    if not (start.startswith(wav.MAGICS) and start.endswith(b"WAVE")):
        return _open_other(_whole(file, bytes(id3) + start, stack), name, len(id3), stack)
    header = wav.read_header(file, start)
    if not header.pcm or (wait_for_tags and header.size and header.trailer > 8):
        file = _whole(file, header.text, stack)
    if id3:
        header.chunks.append((b"id3 ", bytes(id3)))
    if header.pcm:
        return wav_source.open_source(file, name, header, header.pcm)
    metadata = wav_source.read_metadata(file, header)
    if header.kind in sndfile.WAV_KINDS:
        return replace(sndfile.open_source(_unbuffered(file), name, 0, stack), metadata=metadata)
    wav_source.check_length(file, name, header)
    return replace(_open_ffmpeg(_unbuffered(file), name, "wav", stack), metadata=metadata)


def _whole(file: BinaryIO, read: bytes, stack: ExitStack) -> BinaryIO:
    """A seekable file that begins with what has been `read`, and stands after it."""
    if seekable(file) and file.tell() == len(read):
        return file
    spool = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    spool.write(read)
    shutil.copyfileobj(file, spool)
    spool.flush()
    spool.seek(len(read))
    return spool


def _unbuffered(file: BinaryIO) -> io.FileIO:
    """The libraries move the descriptor, which a buffer would not notice. It also has no name to judge by."""
    return io.FileIO(file.fileno(), closefd=False)


def _open_other(whole: BinaryIO, name: str, start: int, stack: ExitStack) -> Source:
    (file := _unbuffered(whole)).seek(start)
    head = file.read(1 << 13)
    is_pcm = re.match(b"|".join(sndfile.SIGNATURES), head, re.DOTALL)
    if (is_pcm or head.startswith((b"caff", b"riff"))) and head[:SIGNATURE_SIZE] in head[SIGNATURE_SIZE:]:
        raise zd.InputError(
            "its header is repeated among the samples, as sox does in a pipe; pipe WAV instead"
        )
    if is_pcm:
        return sndfile.open_source(file, name, start, stack)
    demuxer = next((demuxer for pattern, demuxer in _DEMUXERS.items() if re.match(pattern, head)), None)
    return _open_ffmpeg(file, name, demuxer, stack)


def _open_ffmpeg(file: io.FileIO, name: str, demuxer: str | None, stack: ExitStack) -> Source:
    from zerodelay.cli import ffmpeg  # PyAV takes long to load, and a WAV pipe should start at once.

    return ffmpeg.open_source(file, name, demuxer, stack)
