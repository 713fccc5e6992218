"""The pieces of a byte stream, and the writer that chains their checksums.

    data block  frames (1 or more, a varint) | payload | CRC-32, continued from the last checksum
    chunk       sync word | kind | length | the last checksum | body | CRC-32 of the chunk alone

At a fixed rate the payload is packed symbols. At a variable one, its size comes before it as a varint.
A stream is a header chunk, data blocks with restart chunks among them, and a closing chunk.
"""

import struct
from collections.abc import Mapping, Sequence
from typing import Any
from zlib import crc32

import construct

from zerodelay.bitstream import varint
from zerodelay.bitstream.config import Config
from zerodelay.bitstream.groups import size_in_groups
from zerodelay.errors import InputError

SYNC = b"\0ZDC"
HEADER, RESTART, SAMPLE_CHECKSUM, CLOSING = b"H", b"R", b"C", b"E"
MAX_BLOCK_SAMPLES = 1 << 15
MAX_SAMPLES_A_BYTE = 1 << 10  # of a payload, so that a few bytes cannot decode to a great many samples
MAX_BYTES_A_SAMPLE = 32
BLOCK_HEAD_SIZE = 6  # at most, and no block is shorter
MAX_BODY = 1 << 22
MAX_TAGS, MAX_TAG_BYTES = 1024, 1 << 20
MAX_POSITION = 1 << 60

CHECKSUM = struct.Struct("<I")
CHUNK_HEAD = construct.Struct(
    "sync" / construct.Const(SYNC),
    "kind" / construct.Bytes(1),
    "length" / construct.Int24ul,
    "link" / construct.Int32ul,
)
CHUNK_HEAD_SIZE = CHUNK_HEAD.sizeof()

_BYTES = construct.Prefixed(construct.Byte, construct.GreedyBytes)
_TEXT = construct.PascalString(construct.Int24ul, "utf8")
_TAG_COUNT = construct.ExprValidator(construct.Int16ul, lambda count, _: count <= MAX_TAGS)
_POSITION = construct.ExprValidator(varint.Varint(), lambda position, _: position < MAX_POSITION)

RESTART_BODY = construct.Struct("config" / _BYTES, "position" / _POSITION, "state" / construct.GreedyBytes)
HEADER_BODY = construct.Struct(
    "config" / _BYTES, "tags" / construct.PrefixedArray(_TAG_COUNT, construct.Sequence(_TEXT, _TEXT))
)
# Its size is fixed, so that a reader can walk back from a file's end through streams joined with cat.
CLOSING_BODY = construct.Struct("frames" / construct.Int64ul, "size" / construct.Int64ul)
CLOSING_SIZE: int = CHUNK_HEAD_SIZE + CLOSING_BODY.sizeof() + CHECKSUM.size


def most_frame_bytes(config: Config) -> int:
    """The most that our variable rate writes: a change of step, an escape, a statement and a sample."""
    sample_bits = {"int16": 35, "int32": 51}.get(config.dtype, 64)
    return -(-config.channels * (15 + 15 + 48 + sample_bits) // 8) + 1


def measure_block(data: Any, channels: int, group_bits: Sequence[int]) -> tuple[int, int, int]:
    """A data block's frames, the size of its head, and that of its payload.

    If the head is out of range or not whole, there are no frames, and its size is the bytes that tell which.
    At a variable rate `group_bits` is empty. `export` compiles this too, so it keeps to what Numba takes.
    """
    frames, head = varint.decode(data[:3])
    samples = frames * channels
    if not 0 < samples <= MAX_BLOCK_SAMPLES:
        return 0, 3, 0
    if len(group_bits):
        return frames, head, size_in_groups(samples, group_bits)
    length, more = varint.decode(data[head : head + 3])
    if samples > length * MAX_SAMPLES_A_BYTE or length > samples * MAX_BYTES_A_SAMPLE:
        return 0, head + 3, 0
    return frames, head + more, length


def restart_body(config: Config, position: int, state: bytes) -> bytes:
    return bytes(RESTART_BODY.build({"config": config.to_bytes(), "position": position, "state": state}))


class StreamWriter:
    """Makes the pieces of one stream, which must be sent in the order that they are made."""

    def __init__(self) -> None:
        self._checksum = self._size = 0
        self._variable = False

    def header(self, config: Config, tags: Mapping[str, str]) -> bytes:
        if not isinstance(tags, Mapping) or not all(
            isinstance(text, str) for tag in tags.items() for text in tag
        ):
            raise InputError("tags must be a mapping from text to text")
        try:
            size = sum(len(text.encode()) for tag in tags.items() for text in tag)
        except UnicodeEncodeError as error:
            raise InputError(f"a tag is not valid Unicode: {error.object[:40]!r}") from None
        if len(tags) > MAX_TAGS or size > MAX_TAG_BYTES:
            raise InputError(f"a stream holds at most {MAX_TAGS} tags of {MAX_TAG_BYTES} bytes in all")
        self._variable = bool(config.goal)
        return self.chunk(
            HEADER, HEADER_BODY.build({"config": config.to_bytes(), "tags": list(tags.items())})
        )

    def block(self, frames: int, payload: bytes) -> bytes:
        size = varint.encode(len(payload)) if self._variable else b""
        return self._seal(varint.encode(frames) + size + payload, self._checksum)

    def restart(self, config: Config, position: int, state: bytes) -> bytes:
        self._variable = bool(config.goal)
        return self.chunk(RESTART, restart_body(config, position, state))

    def sample_checksum(self, checksum: int) -> bytes:
        return self.chunk(SAMPLE_CHECKSUM, CHECKSUM.pack(checksum))

    def closing(self, frames: int) -> bytes:
        return self.chunk(CLOSING, CLOSING_BODY.build({"frames": frames, "size": self._size + CLOSING_SIZE}))

    def chunk(self, kind: bytes, body: bytes) -> bytes:
        return self._seal(
            CHUNK_HEAD.build({"kind": kind, "length": len(body), "link": self._checksum}) + body, 0
        )

    def _seal(self, data: bytes, start: int) -> bytes:
        self._checksum, self._size = crc32(data, start), self._size + len(data) + CHECKSUM.size
        return data + CHECKSUM.pack(self._checksum)
