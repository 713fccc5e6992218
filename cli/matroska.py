"""The tags of Matroska and WebM (RFC 9559). FFmpeg keeps only one value of each name."""

import io
from collections.abc import Iterator
from typing import BinaryIO

from zerodelay.cli import tags

SEGMENT, INFO, TITLE = 0x18538067, 0x1549A966, 0x7BA9
TRACKS, TRACK_ENTRY, TRACK_UID = 0x1654AE6B, 0xAE, 0x73C5
TAGS, TAG, TARGETS, TARGET_LEVEL, TARGET_TRACK = 0x1254C367, 0x7373, 0x63C0, 0x68CA, 0x63C5
OTHER_TARGETS = (0x63C4, 0x63C6)  # a chapter, an attachment
SIMPLE_TAG, NAME, STRING, BINARY = 0x67C8, 0x45A3, 0x4487, 0x4485
TRACK_LEVEL, ALBUM_LEVEL = 30, 50
_NAMES = {"part_number": "tracknumber", "lead_performer": "performer"}
_ALBUM_NAMES = {"title": "album", "artist": "albumartist", "part_number": "discnumber"}


def _number(file: BinaryIO) -> tuple[int, int]:
    """A variable-length integer with its length marker, and that marker. Zeros at the end or at damage."""
    first = file.read(1)
    if not any(first):
        return 0, 0
    length = 9 - first[0].bit_length()
    return int.from_bytes(first + file.read(length - 1)), 1 << 7 * length


def _elements(file: BinaryIO, *wanted: int) -> Iterator[tuple[int, bytes]]:
    """The wanted elements' IDs and bodies. It enters a segment, and whatever states no size."""
    end = file.seek(0, io.SEEK_END)
    file.seek(0)
    while name := _number(file)[0]:
        marked, marker = _number(file)
        size = marked - marker
        if name == SEGMENT or size == marker - 1:
            continue
        if not 0 <= size <= end - file.tell():
            return
        if name in wanted:
            yield name, file.read(size)
        else:
            file.seek(size, io.SEEK_CUR)


def _find(body: bytes, *path: int) -> list[bytes]:
    if not path:
        return [body]
    return [found for _, child in _elements(io.BytesIO(body), path[0]) for found in _find(child, *path[1:])]


def _text(data: bytes) -> str:
    return data.rstrip(b"\0").decode(errors="replace")


def _simple_tags(body: bytes, prefix: str = "", depth: int = 8) -> Iterator[tags.Item]:
    for tag in _find(body, SIMPLE_TAG) if depth else ():
        name = prefix + _text(b"".join(_find(tag, NAME))).lower()
        yield from ((name, _text(text)) for text in _find(tag, STRING))
        yield from ((f"the binary tag {name}", None) for _ in _find(tag, BINARY))
        yield from _simple_tags(tag, name + "/", depth - 1)


def read_tags(file: BinaryIO, track: int) -> Iterator[tags.Item]:
    """Those of the whole file and of the track with this index."""
    bodies = dict.fromkeys((INFO, TRACKS, TAGS), b"")
    for element, body in _elements(file, *bodies):
        bodies[element] += body

    def numbers(body: bytes, *path: int) -> list[int]:
        return [int.from_bytes(found) for found in _find(body, *path)]

    ours = {0, *numbers(bodies[TRACKS], TRACK_ENTRY, TRACK_UID)[track : track + 1]}
    # Alone, the album level is the default one and describes the file.
    has_levels = TRACK_LEVEL in numbers(bodies[TAGS], TAG, TARGETS, TARGET_LEVEL)
    yield from (("title", _text(title)) for title in _find(bodies[INFO], TITLE))
    for tag in _find(bodies[TAGS], TAG):
        elsewhere = any(any(numbers(tag, TARGETS, target)) for target in OTHER_TARGETS)
        if elsewhere or ours.isdisjoint(numbers(tag, TARGETS, TARGET_TRACK) or [0]):
            continue
        of_album = has_levels and numbers(tag, TARGETS, TARGET_LEVEL) == [ALBUM_LEVEL]
        names = _NAMES | _ALBUM_NAMES if of_album else _NAMES
        yield from ((names.get(name, name), value) for name, value in _simple_tags(tag))
