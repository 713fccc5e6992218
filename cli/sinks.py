"""Blocks of samples to audio files and pipes, at the stream's precision where the format has it."""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
import soundfile

import zerodelay as zd
from zerodelay.cli import speakers, wav
from zerodelay.cli.pcm import PRECISIONS, RAW_FORMATS, Array, Pcm
from zerodelay.cli.reports import say

ALIASES = {"AIF": "AIFF", "AIFC": "AIFF", "OGA": "OGG", "OPUS": "OGG", "SND": "AU", "WAVE": "WAV", "": "WAV"}
WRITE_FRAMES = 1 << 14  # libvorbis puts a whole write on the stack.


class Sound(NamedTuple):
    samplerate: int
    channels: int
    channel_mask: int = 0
    tags: Mapping[str, str] = {}
    frames: int | None = None


@contextmanager
def open_output(name: str) -> Iterator[BinaryIO]:
    if name != "-":
        with zd.replacing(name) as file:
            yield file
    elif sys.stdout is None or sys.stdout.isatty():
        raise zd.InputError("not writing binary data to a terminal; use -o or a pipe")
    else:
        yield sys.stdout.buffer


class Sink:
    """Chooses a format by the output's extension. Its blocks must be of its `dtype`."""

    def __init__(self, name: str, subtype: str, raw: str | None = None) -> None:
        extension = Path(name).suffix[1:].upper()
        self._name, self._raw = name, RAW_FORMATS[raw] if raw else None
        self._format = ALIASES.get(extension, extension)
        if self._raw:
            self._subtype = self._raw.subtype
        elif self._format == "RAW" or self._format not in soundfile.available_formats():
            raise zd.InputError(f"cannot tell a format from .{extension.lower()}; try .wav, .flac or --raw")
        else:
            self._subtype = "OPUS" if extension == "OPUS" else self._nearest_subtype(subtype)
        self.dtype = PRECISIONS[self._subtype].dtype if self._subtype in PRECISIONS else "float32"

    def _nearest_subtype(self, subtype: str) -> str:
        eight_bits = ["PCM_U8", "PCM_S8", "PCM_16"] if subtype.endswith("8") else []
        for held in (subtype, *eight_bits, "FLOAT", "PCM_32", "PCM_24", "PCM_16"):
            if soundfile.check_format(self._format, held):
                if PRECISIONS[held].width < PRECISIONS[subtype].width:
                    say(f"zerodelay: {self._name}: {self._format} cannot hold {subtype}; writing {held}")
                return held
        return str(soundfile.default_subtype(self._format))

    def write(self, sound: Sound, blocks: Iterable[Array]) -> None:
        with open_output(self._name) as file:
            if self._raw:
                _write_pcm(file, self._raw, blocks)
            elif self._format == "WAV":
                self._write_wav(file, sound, blocks)
            else:
                self._write_sound(file, sound, blocks)

    def _note_lost_tags(self, lost: list[str]) -> None:
        if lost:
            say(f"zerodelay: {self._name}: {self._format} has no place for the tags {', '.join(lost)}")

    def _write_wav(self, file: BinaryIO, sound: Sound, blocks: Iterable[Array]) -> None:
        pcm, tags = Pcm(self._subtype), {key.lower(): text for key, text in sound.tags.items()}
        self._note_lost_tags([key for key in tags if key not in wav.TAG_CHUNKS])
        tags = {key: text for key, text in tags.items() if key in wav.TAG_CHUNKS}

        def header(size: int | None) -> bytes:
            return wav.build_header(sound.samplerate, sound.channels, sound.channel_mask, pcm, tags, size)

        promised = None if sound.frames is None else sound.frames * sound.channels * pcm.width
        file.write(header(promised))
        size = _write_pcm(file, pcm, blocks)
        rewritable = self._name != "-" and file.seekable()  # stdout may be appending
        if rewritable or promised is not None:
            file.write(bytes(size % 2))
        if rewritable:
            file.seek(0)
            file.write(header(size))

    def _write_sound(self, file: BinaryIO, sound: Sound, blocks: Iterable[Array]) -> None:
        order = speakers.OGG_CHANNELS.get(sound.channels) if self._format == "OGG" else None
        form, target = (sound.samplerate, sound.channels, self._subtype), _Witness(file)
        if not file.seekable():
            raise zd.InputError(f"{self._format} cannot be written to a pipe; use WAV or --raw")
        try:
            with soundfile.SoundFile(target, "w", *form, format=self._format) as output:
                self._note_lost_tags([key for key, text in sound.tags.items() if not _tag(output, key, text)])
                for block in blocks:
                    for start in range(0, len(block), WRITE_FRAMES):
                        part = block[start : start + WRITE_FRAMES]
                        output.write(part[:, np.argsort(order)] if order else part)
                    target.testify()
        except soundfile.LibsndfileError as error:
            form_name = f"{sound.channels} channels at {sound.samplerate} Hz as {self._format}"
            raise zd.InputError(f"cannot write {form_name}: {error.error_string}") from None
        target.testify()


class _Witness:
    """A file that keeps its failure for later. libsndfile ignores one in a FLAC's or an Ogg's last pages."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self.tell = file, file.tell
        self._failure: BaseException | None = None

    def write(self, data: bytes) -> int:
        self._attempt(self._file.write, data)
        return len(data)

    def seek(self, offset: int, whence: int = 0) -> None:
        self._attempt(self._file.seek, offset, whence)

    def _attempt(self, action: Callable[..., int], *arguments: object) -> None:
        try:
            action(*arguments)
        except BaseException as failure:  # Ctrl-C too: nothing can be raised through libsndfile.
            self._failure = self._failure or failure

    def testify(self) -> None:
        if self._failure:
            raise self._failure


def _tag(output: soundfile.SoundFile, key: str, text: str) -> bool:
    if key.lower() not in (*wav.TAG_CHUNKS, "license"):
        return False
    try:
        setattr(output, key.lower(), text)
    except soundfile.LibsndfileError:
        return False
    return True


def _write_pcm(file: BinaryIO, pcm: Pcm, blocks: Iterable[Array]) -> int:
    size = 0
    for block in blocks:
        size += file.write(pcm.pack(block))
        file.flush()
    return size
