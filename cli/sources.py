"""Audio files and pipes as blocks of samples, at their own precision."""

import io
import os
import shutil
import sys
import tempfile
from collections.abc import Generator, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import soundfile

import zerodelay as zd
from zerodelay.cli import speakers, wav
from zerodelay.cli.pcm import PRECISIONS, RAW_FORMATS, Array, Pcm
from zerodelay.cli.reports import say

BLOCK_SAMPLES = 1 << 17

# What a coded source is kept as. ADPCM, GSM and the rest are 16 bits.
DECODED_SUBTYPES = {
    **{subtype: subtype for subtype in PRECISIONS if subtype not in ("ULAW", "ALAW")},
    **dict.fromkeys(("VORBIS", "OPUS", "MPEG_LAYER_I", "MPEG_LAYER_II", "MPEG_LAYER_III"), "FLOAT"),
    **dict.fromkeys(("ALAC_20", "ALAC_24", "DWVW_24"), "PCM_24"),
    "ALAC_32": "PCM_32",
}


@dataclass
class Source:
    samplerate: int
    channels: int
    subtype: str
    frames: int | None  # as promised; the blocks have the last word
    blocks: Iterator[Array]
    channel_mask: int = 0
    tags: dict[str, str] = field(default_factory=dict)

    @property
    def dtype(self) -> str:
        return PRECISIONS[self.subtype].dtype

    def read(self) -> Array:
        return np.concatenate([np.empty((0, self.channels), self.dtype), *self.blocks], dtype=self.dtype)


class _ForwardOnly(soundfile.SoundFile):  # type: ignore[misc]
    """soundfile seeks around each read, which fails in a FLAC of unknown length and glitches in an MP3."""

    def seekable(self) -> bool:
        return False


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
            source.channel_mask, source.tags = header.channel_mask, _wav_tags(file, header)
            return source
        start, mask = header.text, header.channel_mask
    if not file.seekable() or file.tell() != len(start):
        spool = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        spool.write(start)
        shutil.copyfileobj(file, spool)
        spool.flush()
        file = spool
    if start.startswith(b"fLaC") and (bits := _flac_bits(file)) not in (8, 16, 24):
        raise zd.InputError(f"libsndfile cannot read {bits}-bit FLAC; convert it with flac or ffmpeg")
    return _sound_source(stack.enter_context(_open_sound(file)), mask)


def _open_sound(file: BinaryIO) -> soundfile.SoundFile:
    os.lseek(file.fileno(), 0, os.SEEK_SET)
    return _ForwardOnly(os.dup(file.fileno()))  # When it fails, libsndfile closes what it was given.


def _flac_bits(file: BinaryIO) -> int:
    file.seek(20)
    return (int.from_bytes(file.read(2)) >> 4 & 31) + 1


def _remaining(file: BinaryIO) -> int | None:
    return os.fstat(file.fileno()).st_size - file.tell() if file.seekable() else None


def _pcm_source(file: BinaryIO, pcm: Pcm, samplerate: int, channels: int, blocks: Iterator[Array]) -> Source:
    size = _remaining(file)
    frames = size // (pcm.width * channels) if size else None
    return Source(samplerate, channels, DECODED_SUBTYPES.get(pcm.subtype, "PCM_16"), frames, blocks)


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
    while not file.seekable() and file.read(BLOCK_SAMPLES):  # so that the writer can finish
        pass


def _wav_tags(file: BinaryIO, header: wav.Header) -> dict[str, str]:
    """In a file they may follow the samples. A pipe's come in time only if they precede them."""
    whole = file.seekable() and file.tell() == len(header.text)
    resume = os.lseek(file.fileno(), 0, os.SEEK_CUR) if whole else 0
    try:
        with (
            _open_sound(file)
            if whole
            else soundfile.SoundFile(io.BytesIO(header.text + bytes(1024))) as sound
        ):
            return dict(sound.copy_metadata())
    except soundfile.LibsndfileError:  # It refuses some headers that the samples can be read without.
        return {}
    finally:
        if whole:
            os.lseek(file.fileno(), resume, os.SEEK_SET)


def _sound_source(sound: soundfile.SoundFile, mask: int) -> Source:
    subtype, channels = DECODED_SUBTYPES.get(sound.subtype, "PCM_16"), sound.channels
    order = speakers.OGG_CHANNELS.get(channels) if sound.format == "OGG" else None
    frames = sound.frames if sound.frames < 1 << 62 else None

    def blocks() -> Iterator[Array]:
        done = 0
        while len(block := sound.read(BLOCK_SAMPLES // channels, PRECISIONS[subtype].dtype, always_2d=True)):
            done += len(block)
            yield block[:, order] if order else block
        if sound.format == "FLAC" and frames and done < frames:
            raise zd.InputError(
                f"the FLAC file is damaged or cut short: it holds {done} of its {frames} frames"
            )

    mask = {"FLAC": speakers.FLAC_MASKS, "OGG": speakers.OGG_MASKS}.get(sound.format, {}).get(channels, mask)
    return Source(sound.samplerate, channels, subtype, frames, blocks(), mask, dict(sound.copy_metadata()))
