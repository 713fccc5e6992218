"""Finds places in a seekable file without reading what lies between them."""

import io
from typing import BinaryIO, NamedTuple

from zerodelay.bitstream.container import CLOSING_SIZE, MAX_SAMPLES_A_BYTE
from zerodelay.bitstream.parser import Closing, Parser, Start

BLOCK = 1 << 16


class Stream(NamedTuple):
    """One of the streams in a file."""

    offset: int
    size: int
    frames: int
    header: Start


class Entry(NamedTuple):
    """Where decoding can begin."""

    offset: int
    position: int


def _first_start(file: BinaryIO, offset: int, stop: int) -> tuple[int, Start] | None:
    """The first header or restart point that lies wholly between two offsets."""
    parser = Parser(searching=True, offset=file.seek(offset))
    while data := file.read(min(BLOCK, stop - parser.end)):
        for piece in parser.feed(data):
            if isinstance(piece, Start):
                return parser.offset, piece
    return None


def list_streams(file: BinaryIO) -> list[Stream]:
    """The streams from the file's position on, by their closing chunks. Empty if any end is damaged."""
    begin, end, streams = file.tell(), file.seek(0, io.SEEK_END), []
    while end - CLOSING_SIZE >= begin:
        file.seek(end - CLOSING_SIZE)
        closing = next(Parser(searching=True).feed(file.read(CLOSING_SIZE)), None)
        if not isinstance(closing, Closing) or not CLOSING_SIZE < closing.size <= end - begin:
            break
        found = _first_start(file, end - closing.size, end)
        if (
            not found
            or found[0] != end - closing.size
            or found[1].tags is None
            or closing.frames > MAX_SAMPLES_A_BYTE * closing.size
        ):
            break
        end -= closing.size
        streams.append(Stream(end, closing.size, closing.frames, found[1]))
    file.seek(begin)
    alike = len({(stream.header.config.samplerate, stream.header.config.channels) for stream in streams}) == 1
    return streams[::-1] if end == begin and alike else []


def entry_before(file: BinaryIO, streams: list[Stream], position: int) -> Entry:
    """The last header or restart point at or before a frame, by bisection."""
    base = 0
    for stream in streams:
        if position < base + stream.frames or stream is streams[-1]:
            break
        base += stream.frames
    best, low, high = Entry(stream.offset, base), stream.offset + 1, stream.offset + stream.size
    while high - low > BLOCK // 16:
        middle = (low + high) // 2
        found = _first_start(file, middle, high)
        if found and base + found[1].position <= position:
            best, low = Entry(found[0], base + found[1].position), found[0] + 1
        else:
            high = middle
    return best
