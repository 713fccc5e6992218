"""Blocks of samples to audio files and pipes, at the stream's precision where the format has it."""

import io
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
import soundfile

import zerodelay as zd
from zerodelay.cli import speakers, tags, wav
from zerodelay.cli.pcm import PRECISIONS, RAW_FORMATS, Array, Pcm
from zerodelay.cli.recording import Recording
from zerodelay.cli.reports import note
from zerodelay.stream.files import descriptor_path

ALIASES = {"AIF": "AIFF", "AIFC": "AIFF", "OGA": "OGG", "OPUS": "OGG", "SND": "AU", "WAVE": "WAV", "": "WAV"}
WRITE_FRAMES = 1 << 14  # libvorbis puts a whole write on the stack.
MAX_NATIVE_TAG = 1000  # bytes; libsndfile cannot read back a header with much longer ones


class Sound(NamedTuple):
    samplerate: int
    channels: int
    channel_mask: int = 0
    tags: Mapping[str, str] = {}
    frames: int | None = None


def is_stream(name: str) -> bool:
    """Whether an output is stdout or another descriptor, which may be appending, or a device or a pipe."""
    return name == "-" or bool(descriptor_path(name)) or (Path(name).exists() and not Path(name).is_file())


@contextmanager
def open_output(name: str, recording: Recording | None = None) -> Iterator[BinaryIO]:
    """A file, or stdout for "-". A full disk does not cost what a live `recording` has written."""
    if name == "-" and sys.stdout is None:
        raise zd.InputError("stdout is closed; use -o")
    with zd.replacing(sys.stdout.buffer if name == "-" else name, (recording or Recording()).is_live) as file:
        if file.isatty():
            raise zd.InputError("not writing binary data to a terminal; use -o or a pipe")
        yield file


def format_of(extension: str) -> str | None:
    """libsndfile's name for it."""
    form = ALIASES.get(extension.upper(), extension.upper())
    return form if form in soundfile.available_formats() and form not in ("RAW", "SD2") else None


class Sink:
    """Chooses a format by `extension`, or else by the output's own. Its blocks must be of its `dtype`."""

    def __init__(self, name: str, subtype: str, raw: str | None = None, extension: str | None = None) -> None:
        extension = (extension or Path(name).suffix[1:]).lower()
        self._name, self._raw, self._wanted = name, RAW_FORMATS[raw] if raw else None, subtype
        if self._raw:
            self._format, self._subtype = "RAW", self._raw.subtype
        elif form := format_of(extension):
            self._format = form
            self._subtype = "OPUS" if extension == "opus" else self._nearest_subtype(subtype)
        else:
            raise zd.InputError(f"cannot tell a format from .{extension}; try .wav, .flac or --raw")
        self.dtype = PRECISIONS[self._subtype].dtype if self._subtype in PRECISIONS else "float32"

    def _nearest_subtype(self, subtype: str) -> str:
        eight_bits = ["PCM_U8", "PCM_S8", "PCM_16"] if subtype.endswith("8") else []
        for held in (subtype, *eight_bits, "FLOAT", "PCM_32", "PCM_24", "PCM_16"):
            if soundfile.check_format(self._format, held):
                return held
        return str(soundfile.default_subtype(self._format))

    def write(self, sound: Sound, blocks: Iterable[Array], recording: Recording | None = None) -> None:
        sound = sound._replace(tags=tags.joined(sound.tags.items()))
        with open_output(self._name, recording) as file:
            if self._raw:
                self._note_losses(sound, list(sound.tags))
                _write_pcm(file, self._raw, blocks)
            elif self._format in wav.FORMATS:
                self._write_wav(file, sound, blocks)
            elif is_stream(self._name):  # libsndfile and mutagen go back to the header.
                with tempfile.TemporaryFile() as spool:
                    self._write_other(spool, sound, blocks)
                    spool.seek(0)
                    shutil.copyfileobj(spool, file)
            else:
                self._write_other(file, sound, blocks)

    def _note_losses(self, sound: Sound, lost_tags: list[str], merged: Sequence[str] = ()) -> None:
        lost, held, wanted = [], PRECISIONS.get(self._subtype), PRECISIONS[self._wanted]
        if held and not self._raw:
            if wanted.dtype.startswith("float") and not held.dtype.startswith("float"):
                lost.append(f"{self._wanted} (writing {self._subtype}, which clips at full scale)")
            elif held.width < wanted.width:
                lost.append(f"{self._wanted} (writing {self._subtype})")
        if self._format not in (*wav.FORMATS, "FLAC") and not self._implies_layout(sound):
            lost.append("the channel layout" if sound.channel_mask else "channels without a layout")
        if lost_tags:
            lost.append(f"the tags {', '.join(lost_tags)}")
        if merged:
            lost.append(f"several values of {', '.join(merged)} (joining them)")
        if lost:
            note(
                "stdout" if self._name == "-" else self._name, f"{self._format} cannot hold {'; '.join(lost)}"
            )

    def _implies_layout(self, sound: Sound) -> bool:
        return speakers.is_implied(sound.channel_mask, sound.channels, self._format)

    def _write_wav(self, file: BinaryIO, sound: Sound, blocks: Iterable[Array]) -> None:
        pcm = Pcm(self._subtype)
        kept = {key: text for key, text in sound.tags.items() if tags.fits(key, "WAV")}
        self._note_losses(sound, [key for key in sound.tags if key not in kept])

        def header(size: int | None) -> bytes:
            shape = sound.samplerate, sound.channels, sound.channel_mask
            return wav.build_header(*shape, pcm, kept, size, self._format)

        promised = None if sound.frames is None else sound.frames * sound.channels * pcm.width
        file.write(header(promised))
        size = _write_pcm(file, pcm, blocks)
        rewritable = not is_stream(self._name)
        if rewritable or promised is not None:
            file.write(bytes(size % 2))
        if rewritable:
            file.seek(0)
            file.write(header(size))

    def _write_other(self, file: BinaryIO, sound: Sound, blocks: Iterable[Array]) -> None:
        order = speakers.OGG_CHANNELS.get(sound.channels) if self._format == "OGG" else None
        form, target = (sound.samplerate, sound.channels, self._subtype), _DeferredErrorFile(file)
        kept = {key: text for key, text in sound.tags.items() if tags.fits(key, self._format)}
        try:
            with soundfile.SoundFile(target, "w", *form, format=self._format) as output:
                # AIFF gets its own few tags beside ID3, as WAV does.
                native = {} if self._format in ("FLAC", "OGG", "MP3") else sound.tags
                stored = [key for key, text in native.items() if _set_tag(output, key, text)]
                rest = {key: text for key, text in sound.tags.items() if key not in kept}
                merged = [key for key in rest if key in stored and tags.SEPARATOR in rest[key]]
                self._note_losses(sound, [key for key in rest if key not in stored], merged)
                for block in blocks:
                    for start in range(0, len(block), WRITE_FRAMES):
                        part = block[start : start + WRITE_FRAMES]
                        output.write(part[:, np.argsort(order)] if order else part)
                    target.raise_error()
        except soundfile.LibsndfileError as error:
            form_name = f"{sound.channels} channels at {sound.samplerate} Hz as {self._format}"
            raise zd.InputError(f"cannot write {form_name}: {error.error_string}") from None
        target.raise_error()
        if not file.seek(0, io.SEEK_END):
            raise zd.InputError(f"there are no samples, and libsndfile writes no {self._format} without any")
        if self._format == "FLAC" and not self._implies_layout(sound):
            kept[tags.CHANNEL_MASK] = f"0x{sound.channel_mask:04X}"
        if kept:
            tags.write(file, self._format, kept)


class _DeferredErrorFile:
    """Keeps a failure to be raised later. libsndfile ignores one in a FLAC's or an Ogg's last pages."""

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

    def raise_error(self) -> None:
        if self._failure:
            raise self._failure


def _set_tag(output: soundfile.SoundFile, key: str, text: str) -> bool:
    if key not in wav.TAG_CHUNKS or len(text.encode()) > MAX_NATIVE_TAG:
        return False
    try:
        setattr(output, key, tags.on_one_line(text))
    except soundfile.LibsndfileError:
        return False
    return True


def _write_pcm(file: BinaryIO, pcm: Pcm, blocks: Iterable[Array]) -> int:
    size = 0
    for block in blocks:
        size += file.write(pcm.pack(block))
        file.flush()
    return size
