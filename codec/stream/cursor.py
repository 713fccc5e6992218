"""One pass forward through a file or a pipe, which decodes batches of steps on several threads."""

from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from typing import BinaryIO, NamedTuple

from zerodelay.bitstream.config import Config
from zerodelay.bitstream.parser import SampleChecksum, Start
from zerodelay.core.mode import Array
from zerodelay.errors import StreamError
from zerodelay.stream.decoder import Player
from zerodelay.stream.timeline import Step, Timeline

READ_SIZE = 1 << 16
BATCH_SAMPLES = 1 << 20


class Block(NamedTuple):
    first: int  # the number of its first frame
    samples: Array

    @property
    def stop(self) -> int:
        return self.first + len(self.samples)


class Cursor:
    """Damage is raised only once every frame before it has been handed over, and then on every call."""

    def __init__(self, file: BinaryIO, timeline: Timeline, *, live: bool, workers: int) -> None:
        self.timeline = timeline
        self.failure: StreamError | None = None
        self._read, self._live, self._workers = getattr(file, "read1", file.read), live, workers
        self._pool = None if live or workers == 1 else ThreadPoolExecutor(workers)
        self._player, self._position, self._ended = Player(), timeline.position, False
        self._steps: deque[Step] = deque()  # parsed, from frame `_position` on
        self._decoding: deque[Future[Block]] = deque()
        self._decoded: deque[Block] = deque()

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)
        self._decoding.clear()
        self._decoded.clear()

    def config(self) -> Config:
        """The first stream's, for which this reads as far as it must."""
        while self.timeline.config is None:
            if self.failure:
                raise self.failure
            self._parse_more()
        return self.timeline.config

    def take(self, start: int, stop: int, dtype: str) -> Block | None:
        """The next frames between `start` and `stop`, or None at the end. Earlier ones are passed over."""
        while block := self._decoded.popleft() if self._decoded else self._next_block(start, stop, dtype):
            if block.stop > stop:
                self._decoded.appendleft(Block(stop, block.samples[stop - block.first :]))
            first = max(start, block.first)
            if min(block.stop, stop) > first:
                return Block(first, block.samples[first - block.first : stop - block.first])
        if self.failure:
            raise self.failure
        return None

    def put_back(self, block: Block) -> None:
        self._decoded.appendleft(block)

    def _next_block(self, start: int, stop: int, dtype: str) -> Block | None:
        try:
            if not self._pool:
                first, steps = self._next_batch(start, stop)
                return self._decode(self._player, None, first, steps, dtype) if steps else None
            self._decode_ahead(self._pool, start, stop, dtype)
            return self._decoding.popleft().result() if self._decoding else None
        except BaseException as error:
            # A batch is gone, so to go on would leave a hole in the audio.
            interrupted = StreamError(f"reading was interrupted at frame {start} by {error!r}")
            self.failure, self._ended = error if isinstance(error, StreamError) else interrupted, True
            self._steps.clear()
            self._decoding.clear()
            raise

    def _decode_ahead(self, pool: ThreadPoolExecutor, start: int, stop: int, dtype: str) -> None:
        while len(self._decoding) < self._workers + 2:
            first, steps = self._next_batch(start, stop)
            if not steps:
                return
            after = None
            if isinstance(steps[0], Start):
                self._player = Player()
            elif self._decoding:
                after = self._decoding[-1]
            self._decoding.append(pool.submit(self._decode, self._player, after, first, steps, dtype))

    def _decode(
        self, player: Player, after: Future[Block] | None, first: int, steps: list[Step], dtype: str
    ) -> Block:
        if after:
            after.result()
        return Block(first, player.play(steps, self.config().channels, dtype))

    def _next_batch(self, start: int, stop: int) -> tuple[int, list[Step]]:
        """A first frame and a run of steps. A restart point begins one, and a pipe's read ends one."""
        batch: list[Step] = []
        first, longest = self._position, BATCH_SAMPLES // self.config().channels
        while self._position < min(stop, first + longest):
            # A checksum that comes first is of frames already decoded.
            wanted = bool(batch) and (self._position > start or isinstance(batch[0], SampleChecksum))
            if not self._steps:
                if self._ended or (self._live and wanted):
                    break
                self._parse_more()
                continue
            if not isinstance(step := self._steps[0], Start):
                self._position += step.frames
            elif wanted:
                break
            else:  # Nothing that is wanted depends on the steps so far.
                first, batch = self._position, []
            batch.append(self._steps.popleft())
        return first, batch

    def _parse_more(self) -> None:
        data = self._read(READ_SIZE)
        self._ended = not data
        try:
            self._steps.extend(self.timeline.feed(data) if data else self.timeline.close())
        except StreamError as error:
            self.failure, self._ended = error, True
