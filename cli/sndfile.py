"""Reading through libsndfile, around the places where it loses samples without a word."""

import io
import os
import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from typing import BinaryIO

import numpy as np
import soundfile

import zerodelay as zd
from zerodelay.cli import speakers
from zerodelay.cli.pcm import BLOCK_SAMPLES, PRECISIONS, Array, Source, kept_subtype


class _ForwardOnly(soundfile.SoundFile):  # type: ignore[misc]
    """soundfile seeks around each read, which fails in a FLAC of unknown length and glitches in an MP3."""

    def seekable(self) -> bool:
        return False


class _PipedMp3(_ForwardOnly):
    def read(self, frames: int, dtype: str, always_2d: bool) -> Array:
        """A last frame that is cut short, as in a recording of a radio stream, is only the end."""
        block = np.full((frames, self.channels), np.nan, dtype)
        try:
            return np.asarray(super().read(out=block))
        except soundfile.LibsndfileError:
            if os.read(self.name, 1):
                raise zd.InputError("the MP3 file is damaged before its end") from None
            return block[: np.count_nonzero(~np.isnan(block[:, 0]))]


def _read_at(file: BinaryIO, offset: int, size: int) -> bytes:
    """Past Python's buffer, since libsndfile moves the descriptor under it."""
    os.lseek(file.fileno(), offset, os.SEEK_SET)
    return os.read(file.fileno(), size)


def _open(file: BinaryIO) -> soundfile.SoundFile:
    os.lseek(file.fileno(), 0, os.SEEK_SET)
    return _ForwardOnly(os.dup(file.fileno()))  # When it fails, libsndfile closes what it was given.


def wav_tags(file: BinaryIO, header: bytes) -> dict[str, str]:
    """In a file they may follow the samples. A pipe's come in time only if they precede them."""
    # libsndfile refuses some headers that the samples can be read without.
    with ExitStack() as stack, suppress(soundfile.LibsndfileError):
        if file.seekable() and file.tell() == len(header):
            stack.callback(os.lseek, file.fileno(), os.lseek(file.fileno(), 0, os.SEEK_CUR), os.SEEK_SET)
            sound = _open(file)
        else:
            sound = soundfile.SoundFile(io.BytesIO(header + bytes(1024)))
        return dict(stack.enter_context(sound).copy_metadata())
    return {}


@contextmanager
def _as_stream(mp3: BinaryIO) -> Iterator[soundfile.SoundFile]:
    """In a file libsndfile stops at the length that it guesses from an MP3's first frame; in a pipe, not."""
    start = 0
    while (head := _read_at(mp3, start, 10)).startswith(b"ID3"):  # In a pipe it cannot skip a long tag.
        start += 10 + sum(byte << 7 * place for place, byte in enumerate(reversed(head[6:])))
    os.lseek(mp3.fileno(), start, os.SEEK_SET)
    outlet, inlet = os.pipe()

    def feed() -> None:
        with suppress(BrokenPipeError), os.fdopen(inlet, "wb") as pipe:
            shutil.copyfileobj(os.fdopen(mp3.fileno(), "rb", closefd=False), pipe)

    with ThreadPoolExecutor(1) as pool:
        feeding = pool.submit(feed)
        with _PipedMp3(outlet) as sound:
            yield sound
        feeding.result()


def _check_one_ogg_stream(file: BinaryIO) -> None:
    """libsndfile reads only the first of chained streams. A page that begins one has flag 2."""
    offset, begun = 0, False
    while len(page := _read_at(file, offset, 27 + 255)) > 27 and page.startswith(b"OggS"):
        if begun and page[5] & 2:
            raise zd.InputError("this Ogg file chains several streams; convert it with ffmpeg")
        offset, begun = offset + 27 + page[26] + sum(page[27 : 27 + page[26]]), not page[5] & 2


def _blocks(sound: soundfile.SoundFile, dtype: str, promised: int) -> Iterator[Array]:
    order, done = speakers.OGG_CHANNELS.get(sound.channels) if sound.format == "OGG" else None, 0
    while len(block := sound.read(BLOCK_SAMPLES // sound.channels, dtype, always_2d=True)):
        done += len(block)
        yield block[:, order] if order else block
    if sound.format == "FLAC" and done < promised:
        raise zd.InputError(f"the FLAC file is damaged or cut short: it has {done} of {promised} frames")


def open_source(file: BinaryIO, mask: int, stack: ExitStack) -> Source:
    """For a seekable file, whose channel mask is `mask` unless its format implies one."""
    start = _read_at(file, 0, 22)
    if start.startswith(b"fLaC") and (bits := (int.from_bytes(start[20:]) >> 4 & 31) + 1) not in (8, 16, 24):
        raise zd.InputError(f"libsndfile cannot read {bits}-bit FLAC; convert it with flac or ffmpeg")
    _check_one_ogg_stream(file)
    sound = stack.enter_context(_open(file))
    subtype, frames = kept_subtype(sound.subtype), sound.frames if sound.frames < 1 << 62 else None
    samples = stack.enter_context(_as_stream(file)) if sound.format == "MP3" else sound
    blocks = _blocks(samples, PRECISIONS[subtype].dtype, frames or 0)
    mask = speakers.MASKS.get(sound.format, {}).get(sound.channels, mask)
    return Source(
        sound.samplerate, sound.channels, subtype, frames, blocks, mask, dict(sound.copy_metadata())
    )
