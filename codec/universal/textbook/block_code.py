"""The block code of Weissman and Merhav (2002), as György, Linder and Lugosi made it efficient.

A block starts with its quantizer's rank, in base M, while the output is the middle of the range.
The tracking form prunes fixed share's starts on long horizons, or its time would be quadratic.
"""

import math
import operator

import numpy as np

from zerodelay.bitstream import universal_model as layout
from zerodelay.bitstream.config import Config
from zerodelay.bitstream.universal_model import Model
from zerodelay.core.mode import Samples, Symbols
from zerodelay.core.quantizer_graph import Histogram
from zerodelay.errors import StreamError
from zerodelay.jit import kernel
from zerodelay.online.switching import StartWeights
from zerodelay.universal.codebook import POINTS, SIZE, codebook, nearest, signed
from zerodelay.universal.random_stream import RandomStream
from zerodelay.universal.textbook.design import Design, index_length
from zerodelay.universal.weights import Path, Weights, graph_on


def rank_of(path: Path) -> int:
    """A quantizer's number in the combinatorial number system."""
    return sum(math.comb(point, level + 1) for level, point in enumerate(path.tolist()))


def path_of(rank: int, grid: int, levels: int) -> Path:
    """The reverse of `rank_of`."""
    path, point, below = np.empty(levels, np.int64), grid, math.comb(grid, levels)
    for level in range(levels, 0, -1):
        while below > rank:  # `below` is C(point, level)
            below, point = below * (point - level) // point, point - 1
        rank, path[level - 1] = rank - below, point
        below, point = below * level // max(point, 1), point - 1
    return path


class BlockLearner:
    """Fixed share over paths, with a histogram for each start. With no switches it is plain Hedge."""

    def __init__(self, design: Design) -> None:
        self._switches, self._rate, self._share = design.switches, design.rate, design.share
        self._graph = graph_on((np.arange(design.grid) + 0.5) / design.grid - 0.5, design.levels)
        self.start_weights = StartWeights(1, design.lifespan)
        nothing = np.zeros((2, 2 * len(self._graph.grid) + 1))
        self._fresh = nothing, Weights(self._graph, Histogram(*nothing), self._rate)
        self._by_slot = {0: self._fresh}

    def draw(self, random: RandomStream) -> Path:
        return self._by_slot[random.choose(self.start_weights.masses[0])][1].draw(random.seed())

    def observe(self, bins: Samples) -> None:
        """Learn from a block's counts and sums, taken on a range of -1/2 to 1/2."""
        block, gains = np.zeros_like(self._fresh[0]), np.zeros_like(self.start_weights.masses)
        np.cumsum(bins, axis=1, out=block[:, 1 : bins.shape[1] + 1])
        for slot, (seen, before) in self._by_slot.items():
            seen = seen + block
            after = Weights(self._graph, Histogram(seen[0], seen[1]), self._rate)
            self._by_slot[slot], gains[0, slot] = (seen, after), after.log_total - before.log_total
        if self._switches:
            self._by_slot[self.start_weights.update(gains, self._share)] = self._fresh
            self._by_slot = {slot: self._by_slot[slot] for slot in self.start_weights.live}


@kernel
def _decode(books: Samples, symbols: Symbols, decoded: Samples) -> None:
    for channel in range(len(books)):
        for frame in range(len(symbols)):
            decoded[frame, channel] = books[channel, POINTS + signed(symbols[frame, channel])]


@kernel
def _quantize(books: Samples, bins: Samples, ends: Samples, samples: Samples, symbols: Symbols) -> int:
    """Find the nearest code points and add the samples to `bins`. Return how many were clipped."""
    (low, high), size, clipped = ends, bins.shape[2], 0
    for channel in range(len(books)):
        for frame in range(len(samples)):
            sample = min(max(samples[frame, channel], low), high)
            clipped += sample != samples[frame, channel]
            fraction = (sample - low) / (high - low)
            slot = min(int(fraction * size), size - 1)
            bins[channel, 0, slot] += 1
            bins[channel, 1, slot] += fraction - 0.5
            symbols[frame, channel] = nearest(books[channel], sample)
    return clipped


class BlockDecoder:
    """Decodes the textbook code of both modes."""

    def __init__(self, config: Config, model: Model, state: bytes = b"") -> None:
        self._config, self._model = config, model
        self._length = index_length(model.grid, config.levels)
        self._middle = model.low + (model.high - model.low) / 2
        if model.block <= self._length:
            raise StreamError("the stream's blocks are no longer than their index")
        self.offset, self._index_lost = 0, False
        self.digits = np.zeros((config.channels, self._length), np.uint8)
        self.books = np.zeros((config.channels, SIZE))
        if state:
            self._restore(state)
        nothing = np.empty((0, config.channels))
        _decode(self.books, nothing.astype(np.uint8), nothing)  # compiles it

    def _restore(self, state: bytes) -> None:
        fields = layout.parse(layout.TEXTBOOK_STATE, state, self._config)
        self.offset, received = fields.offset, self.digits[:, : fields.offset]
        digits = np.frombuffer(fields.digits, np.uint8)
        if (
            self.offset >= self._model.block
            or digits.size != received.size
            or (digits >= self._config.levels).any()
        ):
            raise StreamError("a restart state does not fit its block code")
        received[:] = digits.reshape(received.shape)
        if self.offset >= self._length:
            self._load_codebooks()

    def _load_codebooks(self) -> None:
        model, levels = self._model, self._config.levels
        powers = [levels**place for place in reversed(range(self._length))]
        ranks = [sum(map(operator.mul, digits, powers)) for digits in self.digits.tolist()]
        if max(ranks) >= math.comb(model.grid, levels):
            raise StreamError("a block's index names no quantizer")
        for book, rank in zip(self.books, ranks, strict=True):
            fractions = (path_of(rank, model.grid, levels) + 0.5) / model.grid
            book[:] = codebook(model.low + (model.high - model.low) * fractions)

    @property
    def frames_left(self) -> int:
        """Frames until the index or the block ends."""
        return (self._length if self.offset < self._length else self._model.block) - self.offset

    def decode(self, symbols: Symbols, decoded: Samples) -> None:
        done = 0
        while count := min(self.frames_left, len(symbols) - done):
            part = slice(done, done := done + count)
            if self.offset < self._length:
                self.digits[:, self.offset : self.offset + count] = symbols[part].T
                decoded[part] = self._middle
            else:
                _decode(self.books, symbols[part], decoded[part])
            self.offset = (self.offset + count) % self._model.block
            if self.offset == self._length and not self._index_lost:
                self._load_codebooks()
            self._index_lost &= self.offset > 0

    def restart(self) -> None:
        """The encoder rounds nothing."""

    def bridge(self, guess: Samples) -> None:
        """A block whose index is lost keeps the quantizer before it."""
        if len(guess):
            self.offset = (self.offset + len(guess)) % self._model.block
            self._index_lost = self.offset > 0


class BlockEncoder:
    """Encodes the textbook code of either mode, by way of a decoder of its own."""

    def __init__(self, config: Config, model: Model, design: Design, random: RandomStream) -> None:
        self._design, self._random, self._ends = design, random, np.array([model.low, model.high])
        self._config, self._decoder = config, BlockDecoder(config, model)
        self._learners = [BlockLearner(design) for _ in range(config.channels)]
        self._bins = np.zeros((config.channels, 2, 2 * design.grid))
        self.restart_interval = layout.restart_interval(config, self._decoder.digits.shape[1])
        self.clipped = self._frames = 0
        self._draw()
        # Run the other kernels once, so that no live call waits for the compiler.
        nothing = np.empty((0, config.channels))
        _quantize(self._decoder.books, self._bins, self._ends, nothing, nothing.astype(np.uint8))
        if design.switches:
            StartWeights(1, design.lifespan).update(np.zeros((1, 1)), design.share)

    def _draw(self) -> None:
        levels = self._design.levels
        for digits, learner in zip(self._decoder.digits, self._learners, strict=True):
            rank = rank_of(learner.draw(self._random))
            for place in reversed(range(len(digits))):
                rank, digits[place] = divmod(rank, levels)

    def encode(self, samples: Samples, symbols: Symbols, decoded: Samples) -> None:
        decoder, done = self._decoder, 0
        self._frames += len(samples)
        while count := min(decoder.frames_left, len(samples) - done):
            part = slice(done, done := done + count)
            self.clipped += _quantize(decoder.books, self._bins, self._ends, samples[part], symbols[part])
            if decoder.offset < decoder.digits.shape[1]:  # the index takes these samples' place
                symbols[part] = decoder.digits[:, decoder.offset : decoder.offset + count].T
            decoder.decode(symbols[part], decoded[part])
            if decoder.offset == 0:
                for learner, bins in zip(self._learners, self._bins, strict=True):
                    learner.observe(bins)
                self._bins[:] = 0
                self._draw()

    def restart(self) -> bytes:
        offset = self._decoder.offset
        fields = {"offset": offset, "digits": self._decoder.digits[:, :offset].tobytes()}
        return layout.build(layout.TEXTBOOK_STATE, fields, self._config)

    def regret_bound(self) -> float:
        """A bound on the expected squared error so far, less that of each channel's best quantizers."""
        return len(self._learners) * float(np.ptp(self._ends)) ** 2 * self._design.regret_bound(self._frames)
