"""Decodes a file or a pipe block by block: from any frame, in little memory, and on every core."""

import io
import os
import warnings
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from typing import NoReturn, Self, Unpack

import numpy as np
from numpy.typing import DTypeLike

from zerodelay.bitstream.config import Config
from zerodelay.checks import as_bytes, known_options, whole_number
from zerodelay.core.lock import Lock
from zerodelay.core.mode import Array
from zerodelay.core.options import ReadOptions, dtype_name
from zerodelay.errors import InputError, PrecisionError
from zerodelay.stream.cursor import Block, Cursor
from zerodelay.stream.files import File, opened, seekable
from zerodelay.stream.precision import Precision, finest, require_fit
from zerodelay.stream.seeking import Entry, entry_before, list_streams
from zerodelay.stream.timeline import Gap, GapWarning, Timeline

CORES = os.cpu_count() or 1
ENDLESS = 1 << 62
MOST_RESERVED = 1 << 26  # samples
SMALL_FILE = 1 << 14  # bytes, up to which starting a thread costs more than it saves


class Reader:
    """Iterate over it for `(frames, channels)` blocks. From a pipe, each comes as soon as its bytes do.

    Like a file, it has one position: every iteration and `read` goes on where the last stopped.
    `start` and `stop` are frames, as in a slice. `join` and `salvage` are as for `Decoder`.
    `workers` is the number of threads that decode a file, by default one for each core.
    """

    @known_options
    def __init__(
        self,
        file: File,
        *,
        start: int | None = 0,
        stop: int | None = None,
        dtype: DTypeLike | None = None,
        join: bool = False,
        salvage: bool = False,
        workers: int | None = None,
    ) -> None:
        self._workers = whole_number("workers", CORES if workers is None else workers, 1, 1024)
        self._join, self._salvage, self._lock = join, salvage, Lock()
        self._reached = 0  # the frame at which reading stopped
        self._begun = self._closed = self._seek_due = self._refuses_finer = False
        self._earlier_gaps: list[Gap] = []
        with ExitStack() as stack:
            self._file = stack.enter_context(opened(file))
            self._live = not seekable(self._file)
            self._origin = Entry(0 if self._live else self._file.tell(), 0)
            self._streams = [] if self._live else list_streams(self._file)
            if 0 < sum(stream.size for stream in self._streams) <= SMALL_FILE:
                self._workers = 1
            self._cursor = self._cursor_from(self._origin)
            headers = [stream.header for stream in self._streams]
            configs = [header.config for header in headers] or [self._cursor.config()]
            self.config: Config = configs[0]
            self.tags: Mapping[str, str] = (headers[0].tags or {}) if headers else self._cursor.timeline.tags
            natural, self.subtype = finest([Precision(each.dtype, each.subtype) for each in configs])
            self._dtype, self._dtype_given = (
                dtype_name(natural if dtype is None else dtype),
                dtype is not None,
            )
            self.select(start, stop)
            self._resources = stack.pop_all()

    @property
    def dtype(self) -> str:
        """Of the blocks. Unless it was given or set, a later stream that it cannot hold is an error."""
        return self._dtype

    @dtype.setter
    def dtype(self, dtype: DTypeLike) -> None:
        with self._lock.held:
            if self._begun and dtype_name(dtype) != self._dtype:
                raise InputError("dtype cannot change once reading has begun")
            self._dtype, self._dtype_given = dtype_name(dtype), True

    def refuse_finer_streams(self) -> None:
        """Raise `PrecisionError` at a stream that `subtype` cannot hold: for an output chosen from it."""
        self._refuses_finer = True

    def select(self, start: int | None, stop: int | None) -> None:
        """Choose the frames to come. A `start` of None is where reading stopped.

        Going back needs a seekable file, and counting from the end needs a whole one too.
        """
        total = sum(stream.frames for stream in self._streams) if self._streams else ENDLESS
        least = -ENDLESS if self._streams else 0
        with self._lock.held:
            self._require_open()
            first = self._reached if start is None else whole_number("start", start, least, ENDLESS)
            last = ENDLESS if stop is None else whole_number("stop", stop, least, ENDLESS)
            first, last, _ = slice(first, last).indices(total)
            if self._live and first < self._reached:
                raise InputError(f"a pipe cannot go back to frame {first} from frame {self._reached}")
            # Without a stop, read on and check the closing chunk.
            self._start, self._stop = first, ENDLESS if stop is None else last
            self._seek_due = not self._live
            self.frames = max(last - first, 0) if self._streams else None
            """How many frames are selected, if that is known."""

    @property
    def gaps(self) -> list[Gap]:
        """Those met so far, each once."""
        met = sorted(self._earlier_gaps + self._cursor.timeline.gaps, key=lambda gap: gap[:2])
        return list({(gap.start, gap.reason): gap for gap in met}.values())

    @property
    def size(self) -> int:
        """The offset that reading has reached, in bytes."""
        return self._cursor.timeline.size

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Reader cannot be copied or pickled, as its file cannot")

    def close(self) -> None:
        with self._lock.held:
            self._closed = True
            self._cursor.close()
            self._resources.close()

    def __iter__(self) -> Iterator[Array]:
        while True:
            with self._lock.held:
                block = self._next_block()
            if block is None:
                return
            yield block.samples

    def read(self) -> Array:
        """All the blocks still to come as one array, in the shape that was encoded."""
        with self._lock.held:
            # A closing chunk can be forged, so its count is only a guess at the room needed.
            expected = min(self.frames or 0, MOST_RESERVED // self.config.channels)
            samples, first, count = np.empty((expected, self.config.channels), self._dtype), 0, 0
            try:
                while block := self._next_block():
                    first, stop = block.first - count, count + len(block.samples)
                    if stop > len(samples):
                        samples.resize((stop + stop // 8, self.config.channels), refcheck=False)
                    samples[count:stop], count = block.samples, stop
            except BaseException:
                if count:  # Iterating can still get what lies before the fault.
                    self._cursor.put_back(Block(first, samples[:count]))
                    self._start = self._reached = first
                raise
        samples.resize((count, self.config.channels), refcheck=False)
        return samples[:, 0] if self.config.flat and self.config.channels == 1 else samples

    def _require_open(self) -> None:
        if self._closed:
            raise InputError("this reader is closed")

    def _next_block(self) -> Block | None:
        self._require_open()
        if self._start >= self._stop:
            return None
        if self._seek_due:
            self._seek()
        self._begun, self._seek_due, self._reached = True, False, self._start
        if block := self._cursor.take(self._start, self._stop, self._dtype):
            self._check_precision(block)
            self._start = self._reached = block.stop
        return block

    def _check_precision(self, block: Block) -> None:
        dtype = None if self._dtype_given else self._dtype
        subtype = self.subtype if self._refuses_finer else None
        try:
            require_fit(self._cursor.timeline.precisions, block.stop, dtype, subtype)
        except PrecisionError:
            self._cursor.put_back(block)
            raise

    def _seek(self) -> None:
        """Start a new cursor at the last entry before `_start`, unless the present one is nearer."""
        can_go_on = self._reached <= self._start and not (self._begun and self._cursor.failure)
        if can_go_on and self._reached == self._start:
            return
        offset = self._file.tell()
        entry = entry_before(self._file, self._streams, self._start) if self._streams else self._origin
        if can_go_on and entry.position <= self._reached:
            self._file.seek(offset)
            return
        entry = entry if entry.position else self._origin
        self._earlier_gaps = self.gaps
        self._cursor.close()
        self._file.seek(entry.offset)
        self._cursor = self._cursor_from(entry)

    def _cursor_from(self, entry: Entry) -> Cursor:
        timeline = (
            Timeline(join=True, salvage=self._salvage, offset=entry.offset, position=entry.position)
            if entry.position
            else Timeline(join=self._join, salvage=self._salvage)
        )
        return Cursor(self._file, timeline, live=self._live, workers=self._workers)


def _read_whole(file: File, options: ReadOptions) -> tuple[Array, int]:
    with Reader(file, **options) as reader:
        samples = reader.read()
    for gap in reader.gaps:
        warnings.warn(GapWarning(gap), stacklevel=4)
    return samples, reader.config.samplerate


@known_options
def read(file: File, **options: Unpack[ReadOptions]) -> tuple[Array, int]:
    """The samples of a .zdc file, and their rate. The options are those of `Reader`.

    With `salvage=True`, each gap is also given as a `GapWarning`.
    """
    return _read_whole(file, options)


@known_options
def decode(data: bytes, **options: Unpack[ReadOptions]) -> tuple[Array, int]:
    """The samples in a stream's bytes, in the shape and dtype that went in, and their rate. See `read`."""
    return _read_whole(io.BytesIO(as_bytes(data)), options)
