"""Turns bytes, cut anywhere, into a stream's pieces. After damage it searches for a sync word."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple
from zlib import crc32

import construct

from zerodelay.bitstream import container as layout
from zerodelay.bitstream.config import Config, field_of
from zerodelay.bitstream.container import CHECKSUM, CHUNK_HEAD_SIZE, SYNC
from zerodelay.bitstream.groups import group_bits
from zerodelay.errors import StreamError


class Start(NamedTuple):
    """A place where decoding can begin: a header, or a restart point if `tags` is None."""

    config: Config
    position: int
    state: bytes
    tags: Mapping[str, str] | None = None


class DataBlock(NamedTuple):
    frames: int
    payload: bytes


class SampleChecksum(NamedTuple):
    """Of a lossless stream's samples since the last `Start`."""

    value: int
    frames: int = 0


class Closing(NamedTuple):
    frames: int
    size: int


class Damage(NamedTuple):
    reason: str


Piece = Start | DataBlock | SampleChecksum | Closing | Damage


def parse_start(kind: bytes, body: bytes) -> Start:
    try:
        if kind == layout.HEADER:
            fields = layout.HEADER_BODY.parse(body)
            return Start(Config.from_bytes(fields.config), 0, b"", dict(fields.tags))
        fields = layout.RESTART_BODY.parse(body)
        return Start(Config.from_bytes(fields.config), fields.position, fields.state)
    except construct.ConstructError as error:
        raise StreamError(f"a chunk's {field_of(error)} is missing or out of range") from None


class Parser:
    def __init__(self, *, searching: bool = False, offset: int = 0) -> None:
        self.offset = offset
        """Where in the stream the piece last returned began."""
        self._buffer, self._buffer_offset = bytearray(), offset
        self._searching = searching
        self._config: Config | None = None  # None outside a stream
        self._checksum = self._wasted = 0
        self._last_block = b""
        self._wanted = 1  # Nothing can be done with fewer bytes.

    @property
    def end(self) -> int:
        """The offset just past the bytes given so far."""
        return self._buffer_offset + len(self._buffer)

    def feed(self, data: bytes) -> Iterator[Piece]:
        self._buffer += data
        while len(self._buffer) >= self._wanted:
            self.offset, self._wanted = self._buffer_offset, 1
            try:
                yield from (
                    self._search()
                    if self._searching
                    else self._data_block()
                    if self._buffer[0]
                    else self._chunk()
                )
            except StreamError as error:
                yield from self._give_up(str(error))

    def close(self) -> Iterator[Piece]:
        """The pieces that a damaged length was hiding, then `Damage` if the stream was cut short."""
        while self._buffer:
            self.offset = self._buffer_offset
            foreign = self._config is None and not SYNC.startswith(self._buffer[:4])
            yield from self._give_up(self._foreign() if foreign else "the stream is cut short")
            yield from self.feed(b"")
        if self._config:
            self.offset = self.end
            yield Damage("the stream is cut short")

    def _give_up(self, reason: str) -> Iterator[Piece]:
        reported, self._searching, self._config, self._wanted = self._searching, True, None, 1
        self._take(1)
        if not reported:
            yield Damage(reason)

    def _foreign(self) -> str:
        return "other data follows the stream's end" if self.offset else "this is not a zerodelay stream"

    def _take(self, size: int) -> bytes:
        taken = bytes(self._buffer[:size])
        del self._buffer[:size]
        self._buffer_offset += size
        return taken

    def _has(self, size: int) -> bool:
        if len(self._buffer) < size:
            self._wanted = size
        return len(self._buffer) >= size

    def _checksum_of(self, size: int, start: int) -> int | None:
        """The checksum that ends the first `size` bytes, if it is right."""
        (stored,) = CHECKSUM.unpack_from(self._buffer, size - CHECKSUM.size)
        return stored if crc32(self._buffer[: size - CHECKSUM.size], start) == stored else None

    def _data_block(self) -> Iterator[Piece]:
        if self._config is None:
            raise StreamError(self._foreign())
        bits = group_bits(self._config.levels) if self._config.levels else ()
        frames, head, length = layout.measure_block(self._buffer, self._config.channels, bits)
        if not self._has(head):
            return
        if not frames:
            raise StreamError("a data block's length is out of range")
        size = head + length + CHECKSUM.size
        if not self._has(size):
            return
        if (checksum := self._checksum_of(size, self._checksum)) is not None:
            self._checksum, self._last_block = checksum, self._take(size)
            yield DataBlock(frames, self._last_block[head : -CHECKSUM.size])
        elif self._buffer[:size] == self._last_block:
            self._take(size)
            yield Damage("a data block is repeated")
        else:
            raise StreamError("a data block is damaged, missing or out of order")

    def _search(self) -> Iterator[Piece]:
        found = self._buffer.find(SYNC)
        self._take(found if found >= 0 else max(len(self._buffer) - len(SYNC) + 1, 0))
        self.offset = self._buffer_offset
        yield from self._chunk()

    def _chunk(self) -> Iterator[Piece]:
        if not self._has(CHUNK_HEAD_SIZE):
            return
        if not self._buffer.startswith(SYNC):
            raise StreamError("a data block is damaged" if self._config else self._foreign())
        head = layout.CHUNK_HEAD.parse(self._buffer[:CHUNK_HEAD_SIZE])
        size = CHUNK_HEAD_SIZE + head.length + CHECKSUM.size
        # A candidate that spans another is taken for chance. This also keeps the search linear in time.
        if head.length > layout.MAX_BODY or (self._searching and self._buffer.find(SYNC, 1, size) > 0):
            raise StreamError("a chunk's length is out of range")
        if not self._has(size):
            return
        if (checksum := self._checksum_of(size, 0)) is None:
            # Its length may be the damaged part, so the search goes through it, unless that has grown costly.
            self._wasted += size
            self._take(size - 1 if self._wasted > layout.MAX_BODY + 2 * self.offset else 0)
            raise StreamError("a chunk is damaged")
        piece = _read_chunk(head.kind, bytes(self._buffer[CHUNK_HEAD_SIZE : size - CHECKSUM.size]))
        fault = self._fault(head.kind, head.link)
        self._take(size)
        self._checksum = checksum
        if isinstance(piece, SampleChecksum):
            piece = piece if self._config and not fault else None
        elif piece is not None:
            self._searching, self._config = False, piece.config if isinstance(piece, Start) else None
        if fault:
            yield Damage(fault)
        if piece is not None:
            yield piece

    def _fault(self, kind: bytes, link: int) -> str | None:
        """What is wrong with a sound chunk's place in the stream."""
        if self._searching:
            return None
        if self._config is None:
            return None if kind == layout.HEADER else "the stream's header is missing"
        if kind == layout.HEADER:
            return "the stream is cut short"
        return None if link == self._checksum else "a data block is missing"


def _read_chunk(kind: bytes, body: bytes) -> Start | SampleChecksum | Closing | None:
    if kind in (layout.HEADER, layout.RESTART):
        return parse_start(kind, body)
    if kind == layout.CLOSING:
        if len(body) != layout.CLOSING_BODY.sizeof():
            raise StreamError("a closing chunk has the wrong length")
        fields = layout.CLOSING_BODY.parse(body)
        return Closing(fields.frames, fields.size)
    if kind == layout.SAMPLE_CHECKSUM:
        if len(body) != CHECKSUM.size:
            raise StreamError("a checksum chunk has the wrong length")
        return SampleChecksum(*CHECKSUM.unpack(body))
    if kind.islower():  # reserved for what a decoder can do without
        return None
    raise StreamError(f"a chunk of kind {kind!r} is unknown to this release")
