"""Reading AIFF, AU and the older PCM formats through libsndfile."""

import io
import os
import re
import struct
from collections.abc import Iterator
from contextlib import ExitStack

import soundfile

import zerodelay as zd
from zerodelay.cli import parts, speakers, tags
from zerodelay.cli.pcm import BLOCK_SAMPLES, PRECISIONS, Array, Source, kept_subtype
from zerodelay.cli.reports import note
from zerodelay.cli.wav import MAX_CHUNKS, MAX_HEADER, MAX_PADDING, UNKNOWN, is_placeholder

SIGNATURES = (
    rb"FORM....AIF[FC]",
    rb"\.snd|dns\.",
    rb"2BIT",  # AVR
    rb"\x64\xa3[\0-\7]\0|\0[\0-\7]\xa3\x64",  # IRCAM
    rb"MATLAB 5|\0\0\x03\xe8\0\0\0\x01\0\0\0\x01|\0\0\0\0\x01\0\0\0\x01\0\0\0",
    rb"NIST_1A",
    rb" paf|fap ",
    rb"PVF1",
    rb"ALawSoundFile",  # WVE
    rb"Extended Instrument",
    rb"\x01\x04[ -~]{10}",  # MPC 2000
    rb"....\0[\0\x01]..\0\x02\0\0",  # HTK
)
WAV_KINDS = (0x38, 0x40)  # NMS and G.721 ADPCM, which FFmpeg takes for other codecs
HEAD_SIZE = 1 << 16
_AIFF_TEXTS = {b"NAME": "title", b"AUTH": "artist", b"ANNO": "comment", b"(c) ": "copyright"}
_AIFF_OTHERS = {b"MARK": "markers", b"INST": "loop points"}
_AIFF_STRUCTURE = (b"COMM", b"SSND", b"FVER", b"PEAK", b"FLLR", b"APPL")


def open_source(file: io.FileIO, name: str, start: int, stack: ExitStack) -> Source:
    """For a seekable file, whose header is at `start`."""
    head = _read(file, range(start, start + HEAD_SIZE))
    if sizes := _stale_sizes(file, start, head):
        note(name, "the file goes on after the length that it states; coding all")
        file = parts.mended(file, sizes, stack)
    chunks = [
        (key, _read(file, body)) for key, body in _aiff_chunks(file, start) if key not in _AIFF_STRUCTURE
    ]
    file.seek(0)
    # When it fails, libsndfile closes the descriptor that it was given.
    sound = stack.enter_context(soundfile.SoundFile(os.dup(file.fileno())))
    if sound.subtype.startswith("DWVW"):  # soundfile seeks after each read, which libsndfile cannot do here.
        raise zd.InputError("cannot read DWVW samples; convert them with sndfile-convert")
    if fault := _length_fault(sound, head):
        note(name, f"the {sound.format} file is {fault} than it states; coding {sound.frames} frames")
    subtype = kept_subtype(sound.subtype)
    blocks = _blocks(sound, PRECISIONS[subtype].dtype)
    source = Source(sound.samplerate, sound.channels, subtype, sound.frames, blocks)
    _add_aiff_chunks(source, chunks)
    source.metadata.add(_au_texts(head, source.metadata) if sound.format == "AU" else ())
    # libsndfile keeps one value of each tag, so it only adds to those read above.
    source.metadata.add(item for item in sound.copy_metadata().items() if item[0] not in source.tags)
    return source


def _blocks(sound: soundfile.SoundFile, dtype: str) -> Iterator[Array]:
    while len(block := sound.read(max(BLOCK_SAMPLES // sound.channels, 1), dtype, always_2d=True)):
        yield block


def _length_fault(sound: soundfile.SoundFile, head: bytes) -> str | None:
    """libsndfile corrects a wrong length, and only its log or the header tells that it has."""
    log = sound.extra_info
    for stated, actual in re.findall(r"(\d+) \(?should be (\d+)", log):
        if not is_placeholder(int(stated)) and abs(extra := int(actual) - int(stated)) > 8:
            return f"{extra} bytes longer" if extra > 0 else f"{-extra} bytes shorter"
    counts = re.findall(r"(?:Frames|Cols) *: (\d+)", log) if sound.format != "AIFF" else []
    counts += re.findall(rb"\nsample_count -i (\d+)", head) if sound.format == "NIST" else []
    return "shorter" if "truncated" in log or any(int(count) > sound.frames for count in counts) else None


def _au_texts(head: bytes, metadata: tags.Metadata) -> Iterator[tags.Item]:
    """The annotation is free text, in which ffmpeg and sox begin a line with each NAME=TEXT."""
    annotation = head[24 : int.from_bytes(head[4:8], "big" if head.startswith(b".snd") else "little")]
    for entry in re.split(rb"\n(?=\w+=)", annotation.partition(b"\0")[0].rstrip(b"\n")):
        pair = re.fullmatch(rb"(\w+)=(.*)", entry, re.DOTALL)
        name = pair[1].decode().lower() if pair else "comment"
        yield metadata.decode(tags.SYNONYMS.get(name, name), pair[2] if pair else entry)


def _aiff_chunks(file: io.FileIO, start: int) -> Iterator[tuple[bytes, range]]:
    """Each chunk's name, and where its body is."""
    file.seek(start)
    if not file.read(12).endswith((b"AIFF", b"AIFC")):
        return
    for _ in range(MAX_CHUNKS):
        if not re.fullmatch(rb"[ -~]{4}....", head := file.read(8), re.DOTALL):
            return
        name, size = struct.unpack(">4sI", head)
        body = range(file.tell(), file.tell() + size)
        yield name, body
        if name == b"SSND" and not size:  # It was written to a pipe, so the samples run to the end.
            return
        file.seek(body.stop + size % 2)


def _read(file: io.FileIO, part: range) -> bytes:
    file.seek(part.start)
    return file.read(min(len(part), MAX_HEADER))


def _are_samples(file: io.FileIO, offset: int) -> bool:
    """Whether what follows the stated samples is more of them, and not padding, a chunk or a tag."""
    after, left = _read(file, range(offset, offset + HEAD_SIZE)), file.seek(0, io.SEEK_END) - offset
    if after.startswith((b"FORM", b".snd")):
        raise zd.InputError("another file follows this one's end; join them with sox or ffmpeg")
    chunk = re.match(rb"\0?[ -~]{4}(....)", after, re.DOTALL)
    if (chunk and int.from_bytes(chunk[1]) <= left) or re.match(rb"\0?(?:ID3|TAG|APETAGEX)", after):
        return False
    return left > MAX_PADDING or (left > 8 and any(after))


def _stale_sizes(file: io.FileIO, start: int, head: bytes) -> dict[int, bytes]:
    """If a stopped recorder left the sizes too small: their offsets, each with a size that means unknown."""
    if head.startswith((b".snd", b"dns.")) and len(head) >= 12:
        offset, size = struct.unpack_from(">II" if head.startswith(b".snd") else "<II", head, 4)
        stale = size != UNKNOWN and _are_samples(file, start + offset + size)
        return {start + 8: b"\xff" * 4} if stale else {}
    body = next((body for name, body in _aiff_chunks(file, start) if name == b"SSND"), None)
    return {start + 4: bytes(4), body.start - 4: bytes(4)} if body and _are_samples(file, body.stop) else {}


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
