"""Puts a stream's pieces in their place in time, and decides what damage means."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from zerodelay.bitstream.config import Config
from zerodelay.bitstream.container import MAX_BLOCK_SAMPLES
from zerodelay.bitstream.parser import Closing, Damage, DataBlock, Parser, Piece, SampleChecksum, Start
from zerodelay.errors import StreamError
from zerodelay.stream.precision import Precision

SILENCE_ALLOWANCE, SILENCE_PER_BYTE = 1 << 23, 8
"""Salvage fills at most this many samples, plus so many for each byte read: positions can be forged."""


class Gap(NamedTuple):
    """Frames that salvage replaced with silence. Empty if none were lost, or their number is unknown."""

    start: int
    stop: int
    reason: str

    def __str__(self) -> str:
        filled = f"; frames {self.start} to {self.stop} are silence" if self.stop > self.start else ""
        return self.reason + filled


class GapWarning(UserWarning):
    """Salvage met a `Gap`, which is this warning's argument."""


class Silence(NamedTuple):
    frames: int


Step = Start | DataBlock | SampleChecksum | Silence


class Timeline:
    """Takes bytes and yields the steps that decode them. Streams joined with `cat` follow one another."""

    def __init__(
        self,
        *,
        join: bool = False,
        salvage: bool = False,
        offset: int = 0,
        position: int = 0,
        required: Mapping[str, int] | None = None,
    ) -> None:
        self._required = required or {}  # values that every configuration must have, by field
        self.config: Config | None = None  # the first stream's
        self.tags: Mapping[str, str] = {}
        self.gaps: list[Gap] = []
        self.precisions: dict[Precision, int] = {}  # each with the frame at which it first came
        self.position = position  # the frames yielded so far
        self._parser = Parser(searching=join, offset=offset)
        self._salvage, self._joining = salvage, join
        self._inner = 0  # the position within the present stream
        self._mending = False
        self._filled = 0
        self._failure: str | None = None

    @property
    def size(self) -> int:
        return self._parser.end

    def feed(self, data: bytes) -> Iterator[Step]:
        return self._place(self._parser.feed(data))

    def close(self) -> Iterator[Step]:
        yield from self._place(self._parser.close())
        if self.config is None:
            nothing = "there is no header or restart point to decode from"
            raise StreamError(
                f"{self.gaps[0].reason}; {nothing}"
                if self.gaps
                else nothing
                if self.size
                else "the stream is empty"
            )

    def _place(self, pieces: Iterable[Piece]) -> Iterator[Step]:
        if self._failure:
            raise StreamError(self._failure)
        for piece in pieces:
            match piece:
                case DataBlock():
                    self._mending = False
                    yield self._advance(piece)
                case Start():
                    self._adopt(piece)
                    yield from self._move_to(piece.position, fresh=piece.tags is not None)
                    precision = Precision(piece.config.dtype, piece.config.subtype)
                    self.precisions.setdefault(precision, self.position)
                    yield piece
                case SampleChecksum():
                    yield piece
                case Closing() if self.config:
                    yield from self._move_to(piece.frames)
                    self._inner = 0
                case Damage():
                    self._report(piece.reason)

    def _advance(self, step: DataBlock | Silence) -> Step:
        self.position, self._inner = self.position + step.frames, self._inner + step.frames
        return step

    def _adopt(self, start: Start) -> None:
        first, new = self.config or start.config, start.config
        for name, value in self._required.items():
            if (found := getattr(new, name)) != value:
                self._fail(f"the stream has {name}={found} where this decoder requires {name}={value}")
        if (new.samplerate, new.channels) != (first.samplerate, first.channels):
            change = (
                f"{first.channels} channels at {first.samplerate} Hz to {new.channels} at {new.samplerate} Hz"
            )
            self._fail(f"joined streams change from {change}")
        self.config, self.tags = first, self.tags or start.tags or {}

    def _move_to(self, inner: int, *, fresh: bool = False) -> Iterator[Step]:
        missing = 0 if fresh or self._joining else inner - self._inner
        if missing and not self._mending:
            self._report("frames are missing" if missing > 0 else "frames are repeated")
        if missing > 0 and self.config:
            yield from self._fill(missing, self.config.channels)
        self._inner, self._joining, self._mending = inner, False, False

    def _fill(self, missing: int, channels: int) -> Iterator[Step]:
        """Silence for the last gap, or as much of it as the allowance leaves."""
        allowed = SILENCE_ALLOWANCE + SILENCE_PER_BYTE * self._parser.offset - self._filled
        frames, (start, _, reason) = min(missing, allowed // channels), self.gaps[-1]
        if frames < missing:
            reason += f"; the gap of {missing} frames is shortened to {frames}"
        self.gaps[-1] = Gap(start, self.position + frames, reason)
        self._filled += frames * channels
        length = MAX_BLOCK_SAMPLES // channels
        for done in range(0, frames, length):
            yield self._advance(Silence(min(length, frames - done)))

    def _describe(self, reason: str) -> str:
        if self.config is None:
            return f"{reason} at byte {self._parser.offset}" if self._parser.offset else reason
        seconds = self.position / self.config.samplerate
        return f"{reason} at byte {self._parser.offset} (frame {self.position}, {seconds:.2f} s)"

    def _report(self, reason: str) -> None:
        if not self._salvage:
            self._fail(reason)
        if not self._mending:
            self.gaps.append(Gap(self.position, self.position, self._describe(reason)))
        self._mending = True

    def _fail(self, reason: str) -> None:
        self._failure = self._describe(reason)
        raise StreamError(self._failure)
