"""WAV headers, read and written here and not by libsndfile.

It stops at the sizes that pipes and unfinished recordings leave in them, writes none to a pipe,
and does not tell the channel mask.
"""

import struct
from collections.abc import Iterator, Mapping
from typing import BinaryIO, NamedTuple

import zerodelay as zd
from zerodelay.cli.pcm import Pcm
from zerodelay.cli.tags import SEPARATOR, build_id3, on_one_line

Chunk = tuple[bytes, bytes]  # its name and its body

MAGICS = (b"RIFF", b"RIFX", b"RF64", b"BW64")
FORMATS = ("WAV", "WAVEX", "RF64")  # as libsndfile names those that are written here
MAX_HEADER, MAX_CHUNKS = 1 << 26, 1000
MAX_PADDING = 1 << 10  # zeros that may follow a file unremarked
UNKNOWN = 0xFFFFFFFF

INTEGER, FLOAT, ALAW, ULAW, EXTENSIBLE = 1, 3, 6, 7, 0xFFFE
GUID_TAIL = bytes.fromhex("00001000800000aa00389b71")
SUBTYPES = {
    (INTEGER, 1): "PCM_U8",
    (INTEGER, 2): "PCM_16",
    (INTEGER, 3): "PCM_24",
    (INTEGER, 4): "PCM_32",
    (FLOAT, 4): "FLOAT",
    (FLOAT, 8): "DOUBLE",
    (ALAW, 1): "ALAW",
    (ULAW, 1): "ULAW",
}
TAG_CHUNKS = {
    "title": b"INAM",
    "copyright": b"ICOP",
    "software": b"ISFT",
    "artist": b"IART",
    "comment": b"ICMT",
    "date": b"ICRD",
    "album": b"IPRD",
    "tracknumber": b"ITRK",
    "genre": b"IGNR",
}
_INFO_NAMES = {chunk: name for name, chunk in TAG_CHUNKS.items()} | {
    b"IPRT": "tracknumber",
    b"IENG": "engineer",
    b"IKEY": "keywords",
    b"ILNG": "language",
    b"IMED": "media",
    b"ISBJ": "subject",
    b"ISRC": "source",
    b"ITCH": "encodedby",
}


class Header(NamedTuple):
    samplerate: int
    channels: int
    channel_mask: int
    kind: int  # the format tag
    pcm: Pcm | None  # None for a compressed format
    low_bytes: bool  # whether each 32-bit word should hold 24 bits at its low end
    size: int | None  # of the samples, or None if they run to the end
    trailer: int  # the bytes of chunks that follow them
    text: bytes  # all that was read
    chunks: list[Chunk]  # those before the samples

    @property
    def big_endian(self) -> bool:
        return self.text.startswith(b"RIFX")


def is_placeholder(size: int) -> bool:
    """Writers that cannot seek leave 0, or about the most that fits. sox's AIFF has 0x7F000000."""
    limits = 0x7F000000, 1 << 31, 1 << 32
    return not 0 < size < 1 << 62 or any(abs(size - limit) < 1 << 17 for limit in limits)


def read_header(file: BinaryIO, start: bytes) -> Header:
    """Read as far as the first sample. `start` is the first twelve bytes."""
    order, text, listed = ">" if start.startswith(b"RIFX") else "<", bytearray(start), []

    def take(size: int) -> bytes:
        if len(text) + size > MAX_HEADER:
            raise zd.InputError("the WAV header is damaged, or longer than 64 MiB")
        text.extend(data := file.read(size))
        if len(data) < size:
            raise zd.InputError("the WAV file ends before its samples begin")
        return data

    for _ in range(MAX_CHUNKS):
        name, size = struct.unpack(order + "4sI", take(8))
        if name == b"data":
            break
        listed.append((name, take(size + size % 2)[:size]))
    else:
        raise zd.InputError(f"the WAV header is damaged, or has over {MAX_CHUNKS} chunks")
    chunks = dict(listed)
    (whole,) = struct.unpack_from(order + "I", start, 4)
    if size == UNKNOWN and len(chunks.get(b"ds64", b"")) >= 16:
        whole, size = struct.unpack_from("<QQ", chunks[b"ds64"])
    trailer = 0 if whole == UNKNOWN else max(8 + whole - len(text) - size, 0)
    endless = is_placeholder(size) and trailer <= 8
    return Header(
        *_read_format(chunks.get(b"fmt ", b""), order),
        None if endless else size,
        trailer,
        bytes(text),
        listed,
    )


def _read_format(chunk: bytes, order: str) -> tuple[int, int, int, int, Pcm | None, bool]:
    if len(chunk) < 16:
        raise zd.InputError("the WAV file has no format chunk before its samples")
    kind, channels, samplerate, _, frame_size, bits = struct.unpack_from(order + "HHIIHH", chunk)
    mask, width = 0, (bits + 7) // 8
    if low_bytes := (kind, bits, frame_size) == (INTEGER, 24, 4 * channels):
        width = 4
    if kind == EXTENSIBLE and len(chunk) >= 40:
        mask, kind = struct.unpack_from(order + "II", chunk, 20)
    if not channels or not samplerate:
        raise zd.InputError(f"the WAV header says {channels} channels at {samplerate} Hz")
    subtype = SUBTYPES.get((kind, width))
    if subtype and frame_size != channels * width:
        raise zd.InputError(
            f"the WAV header is ambiguous: {channels} channels of {bits} bits in frames of {frame_size} bytes"
        )
    return samplerate, channels, mask, kind, Pcm(subtype, order == ">") if subtype else None, low_bytes


def info_texts(body: bytes, big_endian: bool) -> Iterator[tuple[str, bytes]]:
    """The tags in a LIST chunk of type INFO."""
    offset = 4
    while offset + 8 <= len(body):
        name, length = struct.unpack_from(">4sI" if big_endian else "<4sI", body, offset)
        offset += 8 + length
        yield _INFO_NAMES.get(name, name.decode("latin-1")), body[offset - length : offset]
        offset += length % 2 and body[offset : offset + 1] == b"\0"  # Some writers leave the pad byte out.


def _tag_chunks(tags: Mapping[str, str]) -> bytes:
    """INFO, which every program reads, and ID3 as well if INFO cannot say it all."""
    usual = {TAG_CHUNKS[name]: text for name, text in tags.items() if name in TAG_CHUNKS}
    texts = b"".join(_chunk(name, on_one_line(text).encode() + b"\0") for name, text in usual.items())
    chunks = _chunk(b"LIST", b"INFO" + texts) if texts else b""
    if len(usual) < len(tags) or any(SEPARATOR in text for text in usual.values()):
        chunks += _chunk(b"id3 ", build_id3(tags))
    return chunks


def _chunk(name: bytes, body: bytes) -> bytes:
    return name + struct.pack("<I", len(body)) + body + bytes(len(body) % 2)


def build_header(
    samplerate: int,
    channels: int,
    mask: int,
    pcm: Pcm,
    tags: Mapping[str, str],
    size: int | None,
    form: str = "WAV",
) -> bytes:
    """For `size` bytes of samples. The header's length does not depend on that, so it can be rewritten."""
    kind = next(kind for (kind, _), subtype in SUBTYPES.items() if subtype == pcm.subtype)
    frame_size, bits = channels * pcm.width, 8 * pcm.width
    extensible = bool(mask) or channels > 2 or form == "WAVEX"
    numbers = EXTENSIBLE if extensible else kind, channels, samplerate, min(samplerate * frame_size, UNKNOWN)
    fields = struct.pack("<HHIIHH", *numbers, frame_size, bits)
    if extensible:
        fields += struct.pack("<HHII", 22, bits, mask, kind) + GUID_TAIL
    elif kind != INTEGER:
        fields += bytes(2)
    middle = _chunk(b"fmt ", fields) + _tag_chunks(tags)
    magic, whole, room = b"RIFF", UNKNOWN, _chunk(b"JUNK", bytes(28))
    if size is not None:
        whole = 12 + len(room) + len(middle) + size + size % 2
        if whole >= UNKNOWN or form == "RF64":
            room = _chunk(b"ds64", struct.pack("<QQQI", whole, size, size // frame_size, 0))
            magic, whole, size = b"RF64", UNKNOWN, None
    data = b"data" + struct.pack("<I", UNKNOWN if size is None else size)
    return magic + struct.pack("<I", whole) + b"WAVE" + room + middle + data
