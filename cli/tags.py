"""Tags, between the stream's names and those of ID3, Vorbis comments, APEv2, MP4 and ASF.

The stream's names are those of Vorbis comments, in lower case. The values of a repeated tag
share one text and are separated by NUL, as in ID3v2.4 and APEv2.
"""

import io
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, BinaryIO

import mutagen
from mutagen import aiff, apev2, asf, flac, id3, mp4, oggflac, oggopus, oggspeex, oggvorbis

from zerodelay.bitstream.container import MAX_TAG_BYTES, MAX_TAGS

Item = tuple[str, str | None]
"""A tag's name and one value, or, with None, a description of something that is not text."""

SEPARATOR = "\0"
CHANNEL_MASK = "waveformatextensible_channel_mask"  # FLAC keeps its layout in a comment.
PICTURES: Item = ("pictures", None)
UNREADABLE: Item = ("tags that cannot be read", None)

_ID3_NAMES = {
    "TIT1": "grouping", "TIT2": "title", "TIT3": "subtitle", "TALB": "album", "TPE1": "artist",
    "TPE2": "albumartist", "TPE3": "conductor", "TPE4": "remixer", "TCOM": "composer", "TEXT": "lyricist",
    "TRCK": "tracknumber", "TPOS": "discnumber", "TDRC": "date", "TDOR": "originaldate", "TCON": "genre",
    "TCOP": "copyright", "TPUB": "organization", "TSRC": "isrc", "TBPM": "bpm", "TKEY": "key", "TMOO": "mood",
    "TLAN": "language", "TMED": "media", "TCMP": "compilation", "TENC": "encodedby", "TSSE": "software",
    "TSOA": "albumsort", "TSOP": "artistsort", "TSOT": "titlesort", "TSO2": "albumartistsort",
    "COMM": "comment", "USLT": "lyrics",
}  # fmt: skip
_ID3_FRAMES = {name: frame for frame, name in _ID3_NAMES.items()}
_MP4_NAMES = {
    "©nam": "title", "©alb": "album", "©ART": "artist", "aART": "albumartist", "©wrt": "composer",
    "trkn": "tracknumber", "disk": "discnumber", "©day": "date", "©gen": "genre", "©cmt": "comment",
    "©lyr": "lyrics", "©grp": "grouping", "cprt": "copyright", "©too": "software", "desc": "description",
    "tmpo": "bpm", "cpil": "compilation", "soal": "albumsort", "soar": "artistsort", "sonm": "titlesort",
    "soaa": "albumartistsort",
}  # fmt: skip
_ASF_NAMES = {
    "author": "artist", "description": "comment", "albumtitle": "album", "partofset": "discnumber",
    "encodingsettings": "software", "publisher": "organization", "beatsperminute": "bpm",
}  # fmt: skip
SYNONYMS = {
    "track": "tracknumber", "disc": "discnumber", "year": "date", "album artist": "albumartist",
    "album_artist": "albumartist", "encoded_by": "encodedby", "encoder": "software", "product": "album",
}  # fmt: skip
"""What APEv2 and FFmpeg call some tags."""

_OGG = [oggvorbis.OggVorbis, oggopus.OggOpus, oggflac.OggFLAC, oggspeex.OggSpeex]
_CODEC_DELAY = "itunsmpb"  # A player would trim the decoded file by it again.
_VORBIS_PICTURES = ("metadata_block_picture", "coverart", "coverartmime")


def joined(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    """The stream's tags for (name, value) pairs."""
    values: dict[str, list[str]] = {}
    for name, value in pairs:
        values.setdefault(name.lower(), []).append(value)
    return {name: SEPARATOR.join(texts) for name, texts in values.items()}


@dataclass
class Metadata:
    """What a file holds besides its samples."""

    tags: dict[str, str] = field(default_factory=dict)
    dropped: list[str] = field(default_factory=list)  # what a stream has no place for; a pipe's may come late
    doubtful: list[str] = field(default_factory=list)  # the tags that were not UTF-8

    def add(self, items: Iterable[Item]) -> None:
        """One kind of tag. A name that an earlier kind gave keeps its value."""
        listed = [(name, value) for name, value in items if name.lower() != _CODEC_DELAY]
        texts = joined((name, value) for name, value in listed if value)
        for name, text in texts.items():
            if name not in self.tags:
                self.tags[name] = text
                self.doubtful += [name] if "\N{REPLACEMENT CHARACTER}" in text else []
            elif on_one_line(text) not in on_one_line(self.tags[name]):  # not just a shortened copy
                self.dropped.append(f"a second, different {name}")
        self.dropped += [name for name, value in listed if value is None]

    def decode(self, name: str, data: bytes) -> Item:
        """A tag whose format names no encoding. Older Windows programs wrote code page 1252."""
        data = data.partition(b"\0")[0]
        try:
            return name, data.decode()
        except UnicodeDecodeError:
            self.doubtful += [] if name in self.tags else [name]
            return name, data.decode("cp1252", "replace")


def on_one_line(text: str) -> str:
    """For a format that has room for only one value."""
    return text.replace(SEPARATOR, "; ")


def within_limits(tags: Mapping[str, str]) -> dict[str, str]:
    """As many tags as a stream holds, leaving out the longest."""
    sizes = {name: len((name + text).encode(errors="replace")) for name, text in tags.items()}
    room, kept = MAX_TAG_BYTES, set()
    for name in sorted(sizes, key=sizes.__getitem__)[:MAX_TAGS]:
        if (room := room - sizes[name]) >= 0:
            kept.add(name)
    return {name: text for name, text in tags.items() if name in kept}


def read(file: BinaryIO, kind: str) -> list[Item]:
    """The tags of one kind that a seekable file has."""
    load, items = _READERS[kind]
    file.seek(0)
    try:
        found = load(file)
        listed = list(items(found.tags)) if found is not None and found.tags else []
    except Exception:  # Not only MutagenError, and a broken tag must not cost the audio.
        return [UNREADABLE]
    if kind == "flac":
        listed += [PICTURES] * len(found.pictures) + [("the cue sheet", None)] * bool(found.cuesheet)
        listed += [("application blocks", None) for block in found.metadata_blocks if block.code == 2]
    return listed


def _vorbis_items(comments: Any) -> Iterator[Item]:
    for name, value in comments:
        yield PICTURES if name.lower() in _VORBIS_PICTURES else (name, value)


def _id3_items(frames: Any) -> Iterator[Item]:
    comments = [frame for frame in frames.values() if getattr(frame, "desc", None) == "comment"]
    comments += [frame for frame in frames.getall("COMM") if not frame.desc]
    for frame in frames.values():
        name = getattr(frame, "desc", "") or _ID3_NAMES.get(frame.FrameID, frame.FrameID)
        if name == "ID3v1 Comment":  # Beside another comment, it is a shortened copy.
            yield from [] if comments else [("comment", frame.text[0])]
        elif isinstance(frame, id3.TextFrame):
            yield from ((name, str(value)) for value in frame.text)
        elif isinstance(frame, id3.USLT | id3.UrlFrame):
            yield name, str(frame)
        elif isinstance(frame, id3.PairedTextFrame):
            yield from ((role, person) for role, person in frame.people)
        else:
            yield PICTURES if frame.FrameID == "APIC" else (f"the ID3 frame {frame.FrameID}", None)


def _ape_items(items: Any) -> Iterator[Item]:
    for name, value in items.items():
        if value.kind != apev2.BINARY:
            yield SYNONYMS.get(name.lower(), name), str(value)
        else:
            yield PICTURES if name.lower().startswith("cover art") else (f"the binary tag {name}", None)


def _mp4_items(atoms: Any) -> Iterator[Item]:
    for atom, values in atoms.items():
        name = _MP4_NAMES.get(atom, atom.split(":", 2)[-1].lstrip("©"))
        for value in values if isinstance(values, list) else [int(values)]:
            if isinstance(value, tuple):  # a number and a total
                yield name, "{}/{}".format(*value).removesuffix("/0")
            elif not isinstance(value, bytes):
                yield name, str(value)
            elif getattr(value, "dataformat", None) == mp4.AtomDataType.UTF8:
                yield name, value.decode(errors="replace")
            else:
                yield PICTURES if atom == "covr" else (f"the binary tag {name}", None)


def _asf_items(found: Any) -> Iterator[Item]:
    """FFmpeg writes the title and the author in two places."""
    for name, value in dict.fromkeys((key.lower().removeprefix("wm/"), each.value) for key, each in found):
        if not isinstance(value, bytes):
            yield (SYNONYMS | _ASF_NAMES).get(name, name), str(value)
        else:
            yield PICTURES if name == "picture" else (f"the binary tag {name}", None)


def _load_ogg(file: BinaryIO) -> Any:
    return mutagen.File(file, _OGG)


_READERS: dict[str, Any] = {
    "flac": (flac.FLAC, _vorbis_items),
    "ogg": (_load_ogg, _vorbis_items),
    "id3": (id3.ID3FileType, _id3_items),
    "ape": (apev2.APEv2File, _ape_items),
    "mp4": (mp4.MP4, _mp4_items),
    "asf": (asf.ASF, _asf_items),
}


def read_id3(data: bytes) -> list[Item]:
    return read(io.BytesIO(data), "id3")


def id3_length(start: bytes) -> int:
    """Of the ID3v2 tag that begins with these ten bytes, or 0 if none does."""
    if not re.match(rb"ID3[\2-\4].{2}[\0-\x7f]{4}", start, re.DOTALL):
        return 0
    return 10 + int(id3.BitPaddedInt(start[6:10])) + (10 if start[5] & 0x10 else 0)  # with a footer


def _id3_frame(name: str, text: str) -> Any:
    values, utf8 = text.split(SEPARATOR), id3.Encoding.UTF8
    if name in _ID3_FRAMES and (name != "lyrics" or len(values) == 1):
        frame = id3.Frames[_ID3_FRAMES[name]](encoding=utf8, text=text if name == "lyrics" else values)
        # Dates and genres have a syntax, which would rewrite other text.
        if name not in ("date", "originaldate", "genre") or values == list(
            map(str, frame.genres if name == "genre" else frame.text)
        ):
            return frame
    return id3.TXXX(encoding=utf8, desc=name, text=values)


def _add_id3(target: Any, tags: Mapping[str, str]) -> Any:
    for name, text in tags.items():
        target.add(_id3_frame(name, text))
    return target


def build_id3(tags: Mapping[str, str]) -> bytes:
    _add_id3(id3.ID3(), tags).save(file := io.BytesIO(), padding=lambda _: 0)
    return file.getvalue()


def fits(name: str, form: str) -> bool:
    """Whether `write` can put a tag of this name in a file of this format."""
    if form in ("FLAC", "OGG"):
        return bool(re.fullmatch("[ -<>-}]+", name)) and name not in (CHANNEL_MASK, *_VORBIS_PICTURES)
    return form in ("WAV", "AIFF", "MP3") and bool(name) and SEPARATOR not in name


def write(file: BinaryIO, form: str, tags: Mapping[str, str]) -> None:
    """Tag a finished FLAC, OGG, AIFF or MP3 file."""
    file.seek(0)
    try:
        target = {"FLAC": flac.FLAC, "OGG": _load_ogg, "AIFF": aiff.AIFF, "MP3": id3.ID3FileType}[form](file)
        if target.tags is None:
            target.add_tags()
        target.tags.clear()
        if form in ("FLAC", "OGG"):
            target.update({name.upper(): text.split(SEPARATOR) for name, text in tags.items()})
        else:
            _add_id3(target.tags, tags)
        file.seek(0)
        target.save(file)
    except mutagen.MutagenError as error:
        raise error.args[0] if isinstance(error.args[0], OSError) else OSError(str(error)) from None
