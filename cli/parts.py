"""Finds the bytes of a file that a library should read, and checks that they are all there.

FFmpeg does not tell that an Ogg, CAF or Wave64 file is cut short, nor where an Ogg file is damaged,
and it takes a tag between two joined MP3 files for broken frames.
"""

import io
import mmap
import re
import tempfile
from contextlib import ExitStack
from typing import BinaryIO

from mutagen import MutagenError, ogg

import zerodelay as zd
from zerodelay.cli import tags, wav
from zerodelay.cli.reports import note

COPY_SIZE = 1 << 20
MAX_OGG_PAGE = 27 + 255 + 255 * 255
MPEG_SYNC = rb"\xff[\xe2-\xe7\xf2-\xf7\xfa-\xff]"
_ID3 = re.compile(rb"ID3[\2-\4]\0[\0\x10\x20\x40\x80\xc0][\0-\x7f]{4}(?:[A-Z][A-Z0-9]{2}|\0\0\0)")
_NOT_ZERO = re.compile(rb"[^\0]")


def copy(file: io.FileIO, part: range, stack: ExitStack) -> io.FileIO:
    """A temporary file of these bytes."""
    spool = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    file.seek(part.start)
    for start in part[::COPY_SIZE]:
        spool.write(file.read(min(COPY_SIZE, part.stop - start)))
    spool.flush()
    return io.FileIO(spool.fileno(), "r+", closefd=False)


def mended(file: io.FileIO, changes: dict[int, bytes], stack: ExitStack) -> io.FileIO:
    """A temporary copy with other bytes at these offsets."""
    result = copy(file, range(file.seek(0, io.SEEK_END)), stack)
    for offset, data in changes.items():
        result.seek(offset)
        result.write(data)
    return result


def is_joined(file: io.FileIO, end: int) -> bool:
    """Whether another file of the same kind comes after the audio, which ends at `end`."""
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return end > 0 and data.find(data[:12], end) >= 0


def whole_wave64(file: io.FileIO, name: str, stack: ExitStack) -> io.FileIO:
    """The file, or a copy with true sizes: FFmpeg reads neither a pipe's nor an unfinished recording's."""
    size = file.seek(0, io.SEEK_END)
    file.seek(0)
    if not (data := re.search(rb"data\xf3\xac\xd3\x11.{8}(.{8})", file.read(COPY_SIZE), re.DOTALL)):
        return file
    if 24 < (stated := int.from_bytes(data[1], "little")) < 1 << 62:  # It counts the chunk's own 24 bytes.
        if (missing := data.start() + stated - size) >= 8:  # more than padding
            note(name, f"the Wave64 file ends {missing} bytes early; coding what is there")
        return file
    sizes = {16: size, data.start(1): size - data.start()}
    return mended(file, {offset: length.to_bytes(8, "little") for offset, length in sizes.items()}, stack)


def check_caf(file: io.FileIO, name: str) -> None:
    size, offset = file.seek(0, io.SEEK_END), 8
    for _ in range(wav.MAX_CHUNKS):
        file.seek(min(offset, size))
        head = file.read(12)
        offset += 12 + max(int.from_bytes(head[4:], signed=True), 0)  # -1 means to the end.
        if head.startswith(b"data"):
            if offset > size:
                note(name, f"the CAF file ends {offset - size} bytes early; coding what is there")
            return


def ogg_links(file: BinaryIO, name: str) -> list[range]:
    """The byte ranges of the chained streams. Checks each page on the way."""
    size, offset, starts, whole = file.seek(0, io.SEEK_END), 0, [0], True
    unfinished: dict[int, ogg.OggPage] = {}  # the last page of each logical stream
    in_headers = True
    while page := _ogg_page(file, offset):
        if page.first and not in_headers:
            starts.append(offset)
            whole, unfinished = whole and not unfinished, {}
        last = unfinished.pop(page.serial, None)
        # A capture of a radio stream jumps from the headers, whose position is 0, to the present.
        if last and last.position > 0 and page.sequence != last.sequence + 1:
            raise zd.InputError(f"the Ogg file is damaged: pages are missing at byte {offset}")
        if not page.last:
            unfinished[page.serial] = page
        offset, in_headers = file.tell(), page.first
    file.seek(offset + 1)
    if size - offset > MAX_OGG_PAGE or b"OggS" in file.read():
        raise zd.InputError(f"the Ogg file is damaged at byte {offset}")
    if unfinished:
        note(name, f"the Ogg file is damaged or cut short at byte {offset}; coding what comes before")
    elif size - offset > 128:  # more than an ID3v1 tag
        note(name, f"{size - offset} bytes follow the Ogg file's end, and are not coded")
    elif not whole:
        note(name, "one of the Ogg file's chained streams is cut short; coding what is there")
    return list(map(range, starts, [*starts[1:], offset]))


def _ogg_page(file: BinaryIO, offset: int) -> ogg.OggPage | None:
    """The page there, if it is whole and its checksum is right."""
    file.seek(offset)
    try:
        page = ogg.OggPage(file)
    except (EOFError, MutagenError):
        return None
    size = file.tell() - offset
    file.seek(offset)
    return page if file.read(size) == page.write() else None


def mp3_parts(file: BinaryIO, name: str) -> list[range]:
    """The byte ranges between the tags."""
    parts, start = [], 0
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        while first := _NOT_ZERO.search(data, start):
            start = first.start()
            if length := tags.id3_length(data[start : start + 10]):
                start += length
                continue
            end = tag.start() if (tag := _ID3.search(data, start + 1)) else len(data)
            if part := range(start, _before_end_tags(data, start, end)):
                parts.append(part)
            start = end
        if not parts:
            raise zd.InputError("the file has tags but no audio")
        if not re.match(MPEG_SYNC, data[parts[0].start : parts[0].start + 2]):
            note(name, "the MP3 file does not begin with a frame; coding from the first whole one")
    return parts


def _before_end_tags(data: mmap.mmap, start: int, end: int) -> int:
    """ID3v1, Lyrics3v2 and APEv2 tags follow the audio, and are found from their ends."""
    while True:
        tail = data[max(start, end - 128) : end]
        if tail[-32:].startswith(b"APETAGEX") and len(tail) >= 32:
            length = int.from_bytes(tail[-20:-16], "little") + (32 if tail[-9] & 0x80 else 0)  # with a header
        elif lyrics := re.fullmatch(rb"(\d{6})LYRICS200", tail[-15:]):
            length = int(lyrics[1]) + 15
        else:
            length = 128 if tail.startswith(b"TAG") else 0
        if not 0 < length <= end - start:
            return end
        end -= length
