"""Reading AIFF, AU and the older PCM formats through libsndfile."""

import io
import os
import re
import struct
from collections.abc import Iterator
from contextlib import ExitStack

import soundfile

from zerodelay.cli import speakers, tags
from zerodelay.cli.pcm import BLOCK_SAMPLES, PRECISIONS, Array, Source, kept_subtype
from zerodelay.cli.reports import note
from zerodelay.cli.wav import MAX_CHUNKS, MAX_HEADER, PLACEHOLDERS

SIGNATURES = (
    rb"FORM....(?:AIF[FC]|8SVX|16SV)",
    rb"\.snd|dns\.",
    rb"2BIT",  # AVR
    rb"\x64\xa3[\0-\7]\0|\0[\0-\7]\xa3\x64",  # IRCAM
    rb"MATLAB 5|\0\0\x03\xe8\0\0\0\x01\0\0\0\x01|\0\0\0\0\x01\0\0\0\x01\0\0\0",
    rb"NIST_1A",
    rb" paf|fap ",
    rb"PVF1",
    rb"Creative Voice",
    rb"ALawSoundFile",  # WVE
    rb"Extended Instrument",
    rb"\xf0\x7e.\x01",  # MIDI sample dump
    rb"\x01\x04[ -~]{10}",  # MPC 2000
    rb"....\0[\0\x01]..\0\x02\0\0",  # HTK
)
_AIFF_TEXTS = {b"NAME": "title", b"AUTH": "artist", b"ANNO": "comment", b"(c) ": "copyright"}
_AIFF_OTHERS = {b"MARK": "markers", b"INST": "loop points"}
_AIFF_STRUCTURE = (b"COMM", b"SSND", b"FVER", b"PEAK", b"FLLR", b"APPL")


def open_source(file: io.FileIO, name: str, start: int, stack: ExitStack) -> Source:
    """For a seekable file, whose header is at `start`."""
    chunks = list(_aiff_chunks(file, start))
    file.seek(0)
    # When it fails, libsndfile closes the descriptor that it was given.
    sound = stack.enter_context(soundfile.SoundFile(os.dup(file.fileno())))
    subtype = kept_subtype(sound.subtype)
    blocks = _blocks(sound, name, PRECISIONS[subtype].dtype)
    source = Source(sound.samplerate, sound.channels, subtype, sound.frames, blocks)
    _add_aiff_chunks(source, chunks)
    source.metadata.add(sound.copy_metadata().items())
    return source


def _blocks(sound: soundfile.SoundFile, name: str, dtype: str) -> Iterator[Array]:
    while len(block := sound.read(max(BLOCK_SAMPLES // sound.channels, 1), dtype, always_2d=True)):
        yield block
    # Only its log tells that libsndfile has corrected a size.
    for stated, actual in re.findall(r"(\d+) \(should be (\d+)\)", sound.extra_info):
        if 0 < int(stated) < PLACEHOLDERS and abs(extra := int(actual) - int(stated)) > 8:
            length = f"{extra} bytes longer" if extra > 0 else f"{-extra} bytes shorter"
            note(name, f"the {sound.format} file is {length} than it states; coding {sound.tell()} frames")
            break


def _aiff_chunks(file: io.FileIO, start: int) -> Iterator[tuple[bytes, bytes]]:
    file.seek(start)
    if not file.read(12).endswith((b"AIFF", b"AIFC")):
        return
    for _ in range(MAX_CHUNKS):
        if not re.fullmatch(rb"[ -~]{4}....", head := file.read(8), re.DOTALL):
            return
        name, size = struct.unpack(">4sI", head)
        following = file.tell() + size + size % 2
        if name not in _AIFF_STRUCTURE:
            yield name, file.read(min(size, MAX_HEADER))
        elif name == b"SSND" and size <= 8:  # It was written to a pipe, so the samples run to the end.
            return
        file.seek(following)


def _add_aiff_chunks(source: Source, chunks: list[tuple[bytes, bytes]]) -> None:
    items: list[tags.Item] = []
    for name, body in chunks:
        if name.upper() == b"ID3 ":
            source.metadata.add(tags.read_id3(body))
        elif name in _AIFF_TEXTS:
            items.append(source.metadata.decode(_AIFF_TEXTS[name], body))
        elif name == b"COMT" and len(body) >= 10:
            items.append(source.metadata.decode("comment", body[10 : 10 + int.from_bytes(body[8:10])]))
        elif name == b"CHAN" and len(body) >= 8:
            layout, _, bitmap = struct.unpack_from(">HHI", body)
            source.channel_mask = bitmap if layout == 1 else speakers.CORE_AUDIO_MASKS.get(layout, 0)
            if layout != 1 and layout not in speakers.CORE_AUDIO_MASKS:
                items.append(("the channel layout", None))
        else:
            items.append((_AIFF_OTHERS.get(name, f"the {name.decode().strip()} chunk"), None))
    source.metadata.add(items)
