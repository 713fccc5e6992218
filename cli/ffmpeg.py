"""Reading compressed formats through PyAV.

FFmpeg skips damage and goes on, so its log, its timestamps and the promised length are all checked.
"""

import io
import os
import re
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, closing
from itertools import chain
from typing import Any, NamedTuple

import av
import av.logging
import numpy as np

import zerodelay as zd
from zerodelay.cli import matroska, parts, speakers, tags
from zerodelay.cli.pcm import BLOCK_SAMPLES, Array, Source
from zerodelay.cli.reports import note

# The demuxers that may run, with the kinds of tag that mutagen reads for each. None of them is a playlist.
DEMUXERS = {
    "flac": ("flac", "id3"),
    "ogg": ("ogg",),
    "mov": ("mp4",),
    "asf": ("asf",),
    **dict.fromkeys(("mp3", "aac", "ac3", "eac3"), ("id3", "ape")),
    **dict.fromkeys(("wv", "ape", "tta", "tak", "mpc", "mpc8"), ("ape", "id3")),
    **dict.fromkeys(("caf", "w64", "wav", "voc", "iff", "amr", "dts"), ()),
    **dict.fromkeys(("matroska", "avi", "flv", "mpegts"), ()),
}
# Our own code checks these by their sizes. FFmpeg believes a placeholder, and calls the last packet corrupt.
_SIZED = ("caf", "w64", "wav")
_OPTIONS = {"format_whitelist": ",".join(DEMUXERS), "protocol_whitelist": "none"}
_NOT_TAGS = {"major_brand", "minor_version", "compatible_brands", "handler_name", "vendor_id", "duration"}
_SUBTYPES = {"u8": "PCM_U8", "s16": "PCM_16", "s32": "PCM_32", "flt": "FLOAT", "dbl": "DOUBLE"}
_SPLITTERS = {"mp3": parts.mp3_parts, "ogg": parts.ogg_links}
_NO_AUDIO = "the file is damaged or cut short: none of its audio can be decoded"
MAX_TRAILER = 1 << 13  # bytes of padding and tags, beside a twentieth of the file for an index
LAST_PACKETS = 3  # A fault that no more than these follow is the file's end: demuxers read ahead.

av.logging.set_level(av.logging.INFO)
av.logging.set_skip_repeated(False)  # Or a fault would be hidden by the same one in the file before.


class _Form(NamedTuple):
    """What must stay the same from the first frame to the last."""

    samplerate: int
    channels: int
    sample_format: str

    def __str__(self) -> str:
        channels = f"{self.channels} channel{'s' * (self.channels > 1)}"
        return f"{channels} at {self.samplerate} Hz ({self.sample_format})"


def _form(frame: av.AudioFrame) -> _Form:
    return _Form(frame.sample_rate, frame.layout.nb_channels, frame.format.name)


def _errors(log: list[tuple[int, str, str]]) -> list[str]:
    return [text.strip() for level, _, text in log if level <= av.logging.ERROR]


class _File(io.FileIO):
    """Its reads must run no Python, since PyAV takes a Ctrl-C there for the file's end."""

    def seek(self, offset: int, whence: int = 0, /) -> int:
        try:
            return super().seek(offset, whence)
        except OSError:  # A damaged size led here, and PyAV would print a traceback.
            return -1


class _Track:
    """The audio of one file, or of one part of a joined file."""

    def __init__(
        self,
        file: io.FileIO,
        demuxer: str | None,
        stack: ExitStack,
        part: range = range(0),
        joined: bool = False,
    ) -> None:
        (file := _File(file.fileno(), closefd=False)).seek(0)
        self.joined, self._file, self._end = joined, file, part.stop
        self._reached = 0  # the end of the last packet
        options = _OPTIONS | {"skip_initial_bytes": str(part.start)}
        with av.logging.Capture() as log:
            try:
                self.container = stack.enter_context(av.open(file, "r", demuxer, container_options=options))
            except (av.FFmpegError, OSError):
                raise zd.InputError(f"cannot read this as audio: {_cause(log)}") from None
        stream = self.container.streams.best("audio")
        if not isinstance(stream, av.AudioStream) or stream.codec_context is None:
            raise zd.InputError("the file has no audio that FFmpeg can decode")
        self.stream, self.demuxer = stream, self.container.format.name.split(",")[0]
        self.codec = stream.codec_context
        self.codec.thread_count = 1  # The log is captured thread by thread.
        self.codec.options = {"err_detect": "crccheck"}
        self.seconds = float((stream.duration or 0) * (stream.time_base or 0))
        estimated = any(text.startswith("Estimating duration") for *_, text in log)
        self.exact = not estimated and self.demuxer not in _SIZED
        if self.demuxer == "avi":  # FFmpeg scales the stated length to the bytes that are there.
            self.seconds = float(stream.frames * (stream.time_base or 0))
            self.exact = stream.frames < 1 << 30  # Its muxer leaves this in a pipe.
            self.seconds *= self.exact
        # The first packets are read on opening, so their faults are logged there.
        self.early_faults = _errors([entry for entry in log if entry[1] == self.container.format.name])

    def bits(self) -> int | None:
        """Of the samples before they were widened. PyAV tells it only in words."""
        if self.codec.name == "pcm_s8":
            return 8
        line = rf"^  Stream #0:{self.stream.index}\b.*: Audio: .* \((\d+) bit\)"
        summary = self.container.dumps_format()
        found = re.search(line, summary, re.MULTILINE)
        return int(found[1]) if found else None

    def packets(self) -> Iterator[tuple[list[av.AudioFrame], bool]]:
        """Each packet's frames, and whether there was a fault."""
        packets: Iterator[av.Packet[Any]] = self.container.demux(self.stream)
        while True:
            with av.logging.Capture() as log:
                try:
                    packet = next(packets, None)
                    if packet is None or 0 < self._end <= (packet.pos or 0):
                        break
                    if self.demuxer == "mp3" and packet.size > 128 and bytes(packet).startswith(b"TAG"):
                        packet = av.Packet(bytes(packet)[128:])  # FFmpeg would drop the frame with the tag.
                    if packet.pos is not None:
                        self._reached = max(self._reached, packet.pos + packet.size)
                    frames = self.codec.decode(packet)
                    faulty = packet.is_corrupt and self.demuxer not in _SIZED
                except (av.FFmpegError, OSError):
                    frames, faulty = [], True
            yield frames, faulty or bool(log and _errors(log))
        yield [], bool(_errors(log))

    def check_rest(self) -> None:
        """Raise if there seems to be audio after the last packet."""
        if self.demuxer in ("mov", "asf", "tta", "ape", "wv") and parts.is_joined(self._file, self._reached):
            raise zd.InputError("another file follows this one's end; join them with ffmpeg")
        size = os.fstat(self._file.fileno()).st_size
        if self.demuxer in ("caf", "w64", "voc") and size - self._reached > max(MAX_TRAILER, size // 20):
            raise zd.InputError(f"the file is damaged or unfinished at byte {self._reached} of {size}")


def _cause(log: list[tuple[int, str, str]]) -> str:
    errors = _errors(log)
    if not errors or re.search("whitelist|m3u8", " ".join(errors)):
        return "its format is unknown, or its header is damaged; headerless PCM needs --raw"
    return errors[0]


def _checked_frames(track: _Track, name: str, before: float) -> Iterator[av.AudioFrame]:
    """Damage is an error, and an early end gets a note. `before` is the length of the earlier parts."""
    done = longest = after_fault = rate = 0
    fault = first = last = None
    for frames, faulty in track.packets():
        after_fault += (bool(frames) or faulty) and fault is not None
        if faulty and fault is None:
            fault = done
        for frame in frames:
            rate, time = frame.sample_rate, frame.time
            if time is not None:
                first = time if first is None else first
                last = (time - first) * rate + frame.samples
                if track.demuxer == "flac" and fault is None and round(last) != done + frame.samples:
                    fault = done  # Its frames are numbered.
            done, longest = done + frame.samples, max(longest, frame.samples)
            yield frame
        if fault is not None and after_fault > LAST_PACKETS:
            place = f"{before + fault / (rate or 1):.2f} s"
            raise zd.InputError(f"the file is damaged at {place}; ffmpeg may convert what is left")
    track.check_rest()
    if not done:
        if fault is not None or track.seconds or track.early_faults:
            raise zd.InputError(_NO_AUDIO)
        return
    promised = round(track.seconds * rate) if track.exact else 0
    missing = round(max(promised, last or 0)) - done
    if track.demuxer == "flac" and promised:
        if done < promised or after_fault:
            place = f"{(done if fault is None else fault) / rate:.2f} s"
            raise zd.InputError(f"the FLAC file is damaged or cut short at {place}")
    elif fault is not None:
        note(name, f"the file is damaged or cut short at {before + fault / rate:.2f} s; coding what is there")
    elif missing > longest + rate // 1000:  # Some formats count in milliseconds.
        note(name, f"the file is {missing / rate:.2f} s shorter than it states; coding what is there")
    elif last and -missing > rate:
        note(name, f"the file is {-missing / rate:.2f} s longer than it states, and may be damaged")
    elif track.codec.name == "g723_1" and 0 < track.seconds * rate < done - longest:
        # Its decoder takes any bytes, and reads stray ones as short frames of silence.
        note(name, f"the file is {done / rate - track.seconds:.2f} s too long, and may be damaged")
    elif track.early_faults:
        note(name, f"the file may be damaged or cut short ({track.early_faults[0]}); coding what is there")


def _without_padding(frames: Iterator[av.AudioFrame], seconds: float) -> Iterator[tuple[av.AudioFrame, int]]:
    """Frames with the number of samples to keep. FFmpeg leaves padding in MP4 and in a short Vorbis."""
    done, held = 0, None
    for frame in frames:
        if held:
            yield held, held.samples
            done += held.samples
        held = frame
    if held:
        left = round(seconds * held.sample_rate) - done
        yield held, left if 0 < left < held.samples else held.samples


def _samples(frame: av.AudioFrame) -> Array:
    samples = frame.to_ndarray()
    samples = samples.T if frame.format.is_planar else samples.reshape(frame.samples, -1)
    return (samples.astype(np.int16) - 128) << 8 if samples.dtype == np.uint8 else samples


def _blocks(
    frames: Iterator[tuple[av.AudioFrame, int]], form: _Form, order: list[int] | None
) -> Iterator[Array]:
    def join(pieces: list[Array]) -> Array:
        return np.concatenate(pieces)[:, order or slice(None)]

    pieces: list[Array] = []
    done, due = 0, BLOCK_SAMPLES // form.channels
    failure = None
    try:
        for frame, count in frames:
            if _form(frame) != form:
                change = f"from {form} to {_form(frame)} at {done / form.samplerate:.2f} s"
                raise zd.InputError(f"the audio changes {change}; convert it with ffmpeg")
            pieces.append(_samples(frame)[:count])
            if (done := done + count) >= due:
                yield join(pieces)
                pieces, due = [], done + BLOCK_SAMPLES // form.channels
    except zd.InputError as error:  # A recording that a signal cut short keeps what came before.
        failure = error
    if pieces:
        yield join(pieces)
    if failure:
        raise failure


def _tracks(file: io.FileIO, name: str, demuxer: str | None) -> Generator[_Track, None, None]:
    """One for each part of the file."""
    with ExitStack() as stack:
        if demuxer == "w64":
            file = parts.whole_wave64(file, name, stack)
        elif demuxer == "caf":
            parts.check_caf(file, name)
        if demuxer not in _SPLITTERS:
            track = _Track(file, demuxer, stack)
            if (demuxer := track.demuxer) not in _SPLITTERS:
                yield track
                return
    ranges = _SPLITTERS[demuxer](file, name)
    for part in ranges:
        with ExitStack() as stack:
            if len(ranges) == 1:
                yield _Track(file, demuxer, stack, part)
            else:
                yield _Track(parts.copy(file, part, stack), demuxer, stack, joined=True)


def _frames(tracks: Iterator[_Track], name: str) -> Iterator[tuple[av.AudioFrame, int]]:
    seconds = 0.0
    for track in tracks:
        frames = _checked_frames(track, name, seconds)
        padded = track.demuxer == "mov" or (track.demuxer, track.codec.name) == ("ogg", "vorbis")
        counted = _without_padding(frames, track.seconds) if padded else ((f, f.samples) for f in frames)
        for frame, count in counted:
            seconds += count / frame.sample_rate
            yield frame, count


def _subtype(sample_format: av.AudioFormat, bits: int | None) -> str:
    subtype = _SUBTYPES.get(sample_format.packed.name)
    if subtype is None:
        raise zd.InputError(f"cannot read {sample_format.bits}-bit integer samples")
    if subtype == "PCM_32" and bits and bits <= 24:
        return "PCM_24"
    return "PCM_S8" if subtype == "PCM_16" and bits and bits <= 8 else subtype


def _other_contents(track: _Track) -> Iterator[tags.Item]:
    for stream in track.container.streams:
        if stream.disposition & av.stream.Disposition.attached_pic:
            yield tags.PICTURES
        elif stream.index != track.stream.index:
            yield f"the {'other audio' if stream.type == 'audio' else stream.type} tracks", None
    if track.container.chapters():
        yield "chapters", None


def _text(escaped: str) -> str:
    """PyAV hands over bytes that are not UTF-8 as escapes, which no stream can hold."""
    return escaped.encode(errors="surrogateescape").decode(errors="replace")


def _named(items: Iterable[tags.Item]) -> Iterator[tags.Item]:
    for name, value in items:
        if (name := _text(name).lower()) not in _NOT_TAGS and (name, value) != ("language", "und"):
            yield tags.SYNONYMS.get(name, name), value and _text(value)


def _matroska_tags(file: io.FileIO, track: _Track) -> list[tags.Item]:
    """FFmpeg adds what is not in a tag, such as the track's name and language."""
    listed = list(_named(matroska.read_tags(file, track.stream.index)))
    known = {value for _, value in listed}
    rest = _named(chain(track.container.metadata.items(), track.stream.metadata.items()))
    return list(dict.fromkeys(listed + [item for item in rest if item[1] not in known]))


def _metadata(file: io.FileIO, track: _Track) -> list[list[tags.Item]]:
    """Each kind of tag, the most telling first."""
    position, kinds = file.tell(), DEMUXERS[track.demuxer]
    found = [tags.read(file, kind) for kind in kinds]
    if track.demuxer == "matroska":
        found.append(_matroska_tags(file, track))
    elif kinds in ((), ("mp4",)) or found == [[tags.UNREADABLE]]:  # mutagen does not know QuickTime's tags.
        found.append(list(_named((track.stream.metadata | track.container.metadata).items())))
    file.seek(position)
    return [*found, list(_other_contents(track))]


def _layout(layout: av.AudioLayout) -> tuple[int | None, list[int] | None]:
    """WAV's mask, or None if it has no such speakers, and the order that puts the channels in WAV's."""
    names = [channel.name for channel in layout.channels]
    if set(names) == {"NONE"}:
        return 0, None
    if len(set(names) & set(speakers.NAMES)) < len(names):
        return None, None
    bits = [speakers.NAMES.index(name) for name in names]
    mask, order = sum(1 << bit for bit in bits), sorted(range(len(bits)), key=bits.__getitem__)
    return 0 if mask == speakers.PLAIN.get(len(bits)) else mask, None if bits == sorted(bits) else order


def open_source(file: io.FileIO, name: str, demuxer: str | None, stack: ExitStack) -> Source:
    """For a seekable file. Without a `demuxer`, FFmpeg tells the format from the bytes."""
    tracks = stack.enter_context(closing(_tracks(file, name, demuxer)))
    track = next(tracks)
    metadata, bits, codec = _metadata(file, track), track.bits(), track.codec
    samplerate, layout, sample_format = codec.sample_rate, codec.layout, codec.format
    frames = _frames(chain([track], tracks), name)
    if first := next(frames, None):  # It knows better than the header, as with HE-AAC.
        samplerate, layout, sample_format = first[0].sample_rate, first[0].layout, first[0].format
        frames = chain([first], frames)
    if not samplerate or not layout.nb_channels or not sample_format:
        raise zd.InputError(_NO_AUDIO)
    form, (mask, order) = _Form(samplerate, layout.nb_channels, sample_format.name), _layout(layout)
    length = None if track.joined else round(track.seconds * samplerate) or None
    subtype, blocks = _subtype(sample_format, bits), _blocks(frames, form, order)
    source = Source(samplerate, form.channels, subtype, length, blocks, mask or 0)
    for items in metadata:
        source.metadata.add(items)
    source.metadata.dropped += ["the channel layout"] * (mask is None)
    source.metadata.dropped += ["any tags of later parts"] * track.joined
    # FFmpeg passes over a mask of 0, which says that the channels have no places.
    if re.fullmatch("0x0+", source.tags.pop(tags.CHANNEL_MASK, ""), re.IGNORECASE):
        source.channel_mask = 0
    return source
