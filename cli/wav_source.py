"""A WAV file's samples as they arrive, and its tags, whatever its header says of their length."""

import io
import re
import struct
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

import zerodelay as zd
from zerodelay.cli import tags, wav
from zerodelay.cli.pcm import BLOCK_SAMPLES, Array, FrameReader, Pcm, Source, kept_subtype, remaining
from zerodelay.cli.reports import note
from zerodelay.cli.wav import MAX_PADDING

_TRAILERS = (b"LIST", b"id3 ", b"ID3", b"TAG", b"APETAGEX", *wav.MAGICS)
_STRUCTURE = (b"fmt ", b"fact", b"ds64", b"junk", b"pad ", b"fllr", b"filr", b"peak")
_OTHERS = {b"smpl": "loop points", b"cue ": "cue points", b"LIST": "cue labels"}
_BROADCAST = struct.Struct("<256s32s32s10s8sQ")  # the start of EBU Tech 3285's bext chunk
_BROADCAST_NAMES = (
    "description",
    "originator",
    "originator_reference",
    "origination_date",
    "origination_time",
)
_CODING_HISTORY = 602  # its offset there


def open_source(file: BinaryIO, name: str, header: wav.Header, pcm: Pcm) -> Source:
    """For plain PCM. The file is at its first sample."""
    size, left = header.size, remaining(file)
    if size is not None and left and left > size:
        size += (left - size) >> 32 << 32  # Past 4 GiB, some writers let the size wrap.
    frames = left // (pcm.width * header.channels) if left else None
    metadata = read_metadata(file, header := header._replace(size=size))
    subtype, blocks = kept_subtype(pcm.subtype), _blocks(file, name, header, pcm, metadata)
    if header.low_bytes:
        subtype, blocks = "PCM_24", _low_bytes(blocks)
    return Source(header.samplerate, header.channels, subtype, frames, blocks, header.channel_mask, metadata)


def _low_bytes(blocks: Iterator[Array]) -> Iterator[Array]:
    """As `arecord -f S24_LE` writes. Other programs put high bytes or floats under the same header."""
    ambiguous = zd.InputError(
        "the WAV header is ambiguous: 24 bits in 32-bit words, but not in their low bytes"
    )
    used = 0
    for words in blocks:
        samples = words << 8
        if not ((words >> 24 == 0) | (samples >> 8 == words)).all():
            raise ambiguous
        used |= int(np.bitwise_or.reduce(words, axis=None))
        yield samples
    if used and not used & 0xFF:  # A quiet signal in the high bytes looks like this.
        raise ambiguous


def read_metadata(file: BinaryIO, header: wav.Header) -> tags.Metadata:
    """From the chunks before the samples and, unless this is a pipe, from those after them."""
    chunks = list(header.chunks)
    if header.size is not None and (remaining(file) or 0) > header.size:
        position = file.tell()
        file.seek(header.size, io.SEEK_CUR)
        chunks += _trailing_chunks(file, file.read(MAX_PADDING + 1), header)[0]
        file.seek(position)
    return _metadata(chunks, header.big_endian)


def check_length(file: BinaryIO, name: str, header: wav.Header) -> None:
    """For compressed samples, of which FFmpeg reads what the header covers. The file is at the first."""
    if header.size is not None:
        extra = (remaining(file) or 0) - header.size
        if extra < 0:
            note(name, f"the WAV file ends {-extra} bytes early; coding what is there")
        elif extra > header.trailer + MAX_PADDING:
            note(name, f"{extra - header.trailer} bytes follow the WAV file's end, and are not coded")


def _blocks(
    file: BinaryIO, name: str, header: wav.Header, pcm: Pcm, metadata: tags.Metadata
) -> Iterator[Array]:
    reader, size = FrameReader(file, pcm, header.channels), header.size
    yield from reader.blocks(size)
    if size is not None and reader.size < size:
        note(name, f"the WAV file ends {size - reader.size} bytes early; coding what is there")
        return
    after = b"" if size is None else file.read(MAX_PADDING + 1)
    if size is not None and _are_samples(after, header, reader.frame_size):
        note(
            name,
            f"the WAV file goes on after the {size // reader.frame_size} frames that it states; coding all",
        )
        yield from reader.blocks(None, after)
    elif after.strip(b"\0"):
        chunks, unread = _trailing_chunks(file, after, header)
        rest = sum(map(len, iter(lambda: file.read(BLOCK_SAMPLES), b"")))  # This lets a pipe's writer finish.
        if remaining(file) is None:
            late = _metadata(chunks, header.big_endian)
            metadata.dropped += late.dropped
            if not late.tags.items() <= metadata.tags.items():
                metadata.dropped.append("tags that follow the samples in a pipe")
        if unread.startswith(wav.MAGICS):
            raise zd.InputError("another WAV file follows this one's end; join them with sox or ffmpeg")
        if rest or unread.strip(b"\0"):
            note(name, f"{len(unread) + rest} bytes follow the WAV file's end, and are not coded")
    if reader.rest not in (b"", b"\0"):  # One zero pads a chunk to an even size.
        note(name, f"the WAV file ends {len(reader.rest)} bytes into a frame; coding the whole ones")


def _is_chunk(data: bytes, header: wav.Header) -> bool:
    size = int.from_bytes(data[4:8], "big" if header.big_endian else "little")
    return bool(re.match(rb"[ -~]{4}....", data, re.DOTALL)) and size <= max(header.trailer, 1 << 16)


def _unpadded(after: bytes, size: int) -> bytes:
    """Some writers leave out the byte that pads an odd size."""
    return after.removeprefix(b"\0") if size % 2 else after


def _are_samples(after: bytes, header: wav.Header, frame_size: int) -> bool:
    """Whether the stated size is stale, as a recorder leaves it when it is stopped."""
    data = _unpadded(after, header.size or 0)
    if data.startswith(_TRAILERS) or _is_chunk(data, header):
        return False
    if len(after) > MAX_PADDING:
        return True
    return (any(after) or not header.size) and not ((header.size or 0) + len(after)) % frame_size


def _trailing_chunks(file: BinaryIO, after: bytes, header: wav.Header) -> tuple[list[wav.Chunk], bytes]:
    """Also the bytes read that are neither chunks nor tags. `after` has been read already."""
    data, chunks = _unpadded(after, header.size or 0), list[wav.Chunk]()
    if data.startswith(_TRAILERS) or _is_chunk(data, header):
        data += file.read(wav.MAX_HEADER)
        while len(chunks) < wav.MAX_CHUNKS and not data.startswith(wav.MAGICS):
            if length := tags.id3_length(data[:10]) or 128 * (data.startswith(b"TAG") and len(data) == 128):
                chunks.append((b"id3 ", data[:length]))
            elif data.startswith((b"LIST", b"id3 ", b"ID3 ")) or _is_chunk(data[:8], header):
                length = 8 + int.from_bytes(data[4:8], "big" if header.big_endian else "little")
                chunks.append((data[:4], data[8:length]))
            else:
                break
            data = _unpadded(data[length:], length)
    return chunks, data


def _metadata(chunks: list[wav.Chunk], big_endian: bool) -> tags.Metadata:
    """ID3 goes first, as it has the encoding and the repeated values that INFO lacks."""
    metadata, items = tags.Metadata(), list[tags.Item]()
    for name, body in chunks:
        if name.lower() == b"id3 ":
            metadata.add(tags.read_id3(body))
    for name, body in chunks:
        if name == b"LIST" and body.startswith(b"INFO"):
            items += [metadata.decode(key, text) for key, text in wav.info_texts(body, big_endian)]
        elif name == b"bext" and len(body) >= _BROADCAST.size:
            *fields, time = _BROADCAST.unpack_from(body)
            texts = [*zip(_BROADCAST_NAMES, fields, strict=True), ("coding_history", body[_CODING_HISTORY:])]
            items += [metadata.decode(key, text) for key, text in texts]
            items += [("time_reference", str(time))] if time else []
        elif name.lower() not in (*_STRUCTURE, b"id3 "):
            items.append((_OTHERS.get(name, f"the {name.decode('latin-1').strip()} chunk"), None))
    metadata.add(items)
    return metadata
