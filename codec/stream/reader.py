"""Decodes a file or a pipe block by block: from any frame, in little memory, and on every core."""

import io
import os
import warnings
from collections import deque
from collections.abc import Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from itertools import chain
from typing import Self, Unpack

import numpy as np
from numpy.typing import DTypeLike

from zerodelay.bitstream.config import SUBTYPES, Config
from zerodelay.bitstream.parser import Start
from zerodelay.checks import as_bytes, known_options, whole_number
from zerodelay.core.mode import Array
from zerodelay.core.options import ReadOptions, dtype_name
from zerodelay.stream.decoder import Player
from zerodelay.stream.files import File, opened
from zerodelay.stream.seeking import entry_before, list_streams
from zerodelay.stream.timeline import Gap, GapWarning, Step, Timeline

CORES = os.cpu_count() or 1
READ_SIZE = 1 << 16
BATCH_SAMPLES = 1 << 20
ENDLESS = 1 << 62


class Reader:
    """Iterate over it for `(frames, channels)` blocks. From a pipe, each comes as soon as its bytes do.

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
        with ExitStack() as stack:
            self._file = stack.enter_context(opened(file))
            self._live = not self._file.seekable()
            self._streams = [] if self._live else list_streams(self._file)
            self._timeline = Timeline(join=join, salvage=salvage)
            self._reads: Iterator[list[Step]] = self._read()
            starts = [stream.header for stream in self._streams] or [self._peek()]
            self.config: Config = starts[0].config
            self.tags: Mapping[str, str] = starts[0].tags or {}
            # Joined streams may differ in precision: the finest holds them all.
            self.subtype = max((start.config.subtype for start in starts), key=SUBTYPES.index)
            finest = np.result_type(*{start.config.dtype for start in starts})
            self.dtype = dtype_name(finest if dtype is None else dtype)
            self.select(start, stop)
            self._resources = stack.pop_all()

    def _peek(self) -> Start:
        """Read as far as the configuration, and put the steps back."""
        steps: list[Step] = []
        while self._timeline.config is None:
            steps = next(self._reads)
        self._reads = chain([steps], self._reads)
        return Start(self._timeline.config, 0, b"", self._timeline.tags)

    def select(self, start: int | None, stop: int | None) -> None:
        """Choose the frames before iterating. Counting from the end needs a whole, seekable file."""
        total = sum(stream.frames for stream in self._streams) if self._streams else ENDLESS
        least = -ENDLESS if self._streams else 0
        start = whole_number("start", start or 0, least, ENDLESS)
        last = ENDLESS if stop is None else whole_number("stop", stop, least, ENDLESS)
        self._start, last, _ = slice(start, last).indices(total)
        self._stop = ENDLESS if stop is None else last  # Without one, read on and check the closing chunk.
        self.frames = max(last - self._start, 0) if self._streams else None
        """How many frames will come, if that is known."""

    @property
    def gaps(self) -> list[Gap]:
        return self._timeline.gaps

    @property
    def size(self) -> int:
        """The offset that reading has reached, in bytes."""
        return self._timeline.size

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._resources.close()

    def _read(self) -> Iterator[list[Step]]:
        read = getattr(self._file, "read1", self._file.read)
        while data := read(READ_SIZE):
            yield list(self._timeline.feed(data))
        yield list(self._timeline.close())

    def _batches(self) -> Iterator[tuple[int, list[Step]]]:
        """Runs of steps with their first frame. A restart point begins one, and a pipe's read ends one."""
        position, timeline = 0, self._timeline
        if self._streams and self._start:
            offset, position = entry_before(self._file, self._streams, self._start)
            self._file.seek(offset)
            self._timeline = Timeline(join=True, salvage=timeline.salvage, offset=offset, position=position)
        batch: list[Step] = []
        first, longest = position, BATCH_SAMPLES // self.config.channels
        for steps in self._reads:
            for step in steps:
                restarts = isinstance(step, Start)
                if batch and (restarts or position - first >= longest):
                    if not restarts or position > self._start:  # Else nothing wanted depends on it.
                        yield first, batch
                    first, batch = position, []
                batch.append(step)
                position += 0 if isinstance(step, Start) else step.frames
                if position >= self._stop:
                    yield first, batch
                    return
            if self._live and batch and position > self._start:
                yield first, batch
                first, batch = position, []
        yield first, batch

    def _decode(self, player: Player, after: Future[Array] | None, first: int, steps: list[Step]) -> Array:
        if after:
            after.result()
        samples = player.play(steps, self.config.channels, self.dtype)
        return samples[max(self._start - first, 0) : max(self._stop - first, 0)]

    def __iter__(self) -> Iterator[Array]:
        player = Player()
        if self._live or self._workers == 1:
            for first, steps in self._batches():
                yield self._decode(player, None, first, steps)
            return
        waiting: deque[Future[Array]] = deque()
        with ThreadPoolExecutor(self._workers) as pool:
            for first, steps in self._batches():
                after = waiting[-1] if waiting and not isinstance(steps[0], Start) else None
                player = player if after else Player()
                waiting.append(pool.submit(self._decode, player, after, first, steps))
                if len(waiting) > self._workers + 1:
                    yield waiting.popleft().result()
            for future in waiting:
                yield future.result()

    def read(self) -> Array:
        """All the blocks as one array, in the shape that was encoded."""
        samples = np.concatenate([np.empty((0, self.config.channels), self.dtype), *self])
        return samples[:, 0] if self.config.flat and self.config.channels == 1 else samples


@known_options
def read(file: File, **options: Unpack[ReadOptions]) -> tuple[Array, int]:
    """The samples of a .zdc file, and their rate. The options are those of `Reader`.

    With `salvage=True`, each gap is also given as a `GapWarning`.
    """
    with Reader(file, **options) as reader:
        samples = reader.read()
    for gap in reader.gaps:
        warnings.warn(GapWarning(gap), stacklevel=3)
    return samples, reader.config.samplerate


@known_options
def decode(data: bytes, **options: Unpack[ReadOptions]) -> tuple[Array, int]:
    """The samples in a stream's bytes, in the shape and dtype that went in, and their rate. See `read`."""
    return read(io.BytesIO(as_bytes(data)), **options)
