"""The block code of Weissman and Merhav, as György, Linder and Lugosi made it efficient.

A block starts with its quantizer's rank, in base M, while the output is the middle of the range.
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
from zerodelay.jit import inline, kernel
from zerodelay.universal import codebook
from zerodelay.universal.choice import Dice, FixedShare
from zerodelay.universal.design import Design, index_length
from zerodelay.universal.weights import Path, Weights, graph_on, histogram_on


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
        self.shares = FixedShare(1, design.lifespan)
        nothing = histogram_on(self._graph, np.zeros((2, 0)))
        self._fresh = nothing, Weights(self._graph, nothing, self._rate)
        self._starts = {0: self._fresh}

    def draw(self, dice: Dice) -> Path:
        return self._starts[dice.pick(self.shares.masses[0])][1].draw(dice.seed())

    def observe(self, bins: Samples) -> None:
        """Learn from a block's counts and sums, taken on a range of -1/2 to 1/2."""
        block, gains = histogram_on(self._graph, bins), np.zeros_like(self.shares.masses)
        for slot, (seen, before) in self._starts.items():
            seen = Histogram(seen.counts + block.counts, seen.sums + block.sums)
            after = Weights(self._graph, seen, self._rate)
            self._starts[slot], gains[0, slot] = (seen, after), after.log_total - before.log_total
        if self._switches:
            self._starts[self.shares.update(gains, self._share)] = self._fresh
            self._starts = {slot: self._starts[slot] for slot in self.shares.live}


@inline
def _receive(book: Samples, digits: Symbols, middle: float, offset: int, symbol: int) -> float:
    if offset < len(digits):
        digits[offset] = symbol
        return middle
    return float(book[codebook.POINTS + symbol])


@kernel
def _decode(
    books: Samples, digits: Symbols, middle: float, offset: int, symbols: Symbols, decoded: Samples
) -> None:
    for channel in range(len(books)):
        for frame in range(len(symbols)):
            symbol = codebook.signed(symbols[frame, channel])
            decoded[frame, channel] = _receive(
                books[channel], digits[channel], middle, offset + frame, symbol
            )


@kernel
def _encode(
    books: Samples,
    digits: Symbols,
    bins: Samples,
    ends: tuple[float, float],
    offset: int,
    samples: Samples,
    symbols: Symbols,
) -> int:
    (low, high), size, clipped = ends, bins.shape[2], 0
    for channel in range(len(books)):
        for frame in range(len(samples)):
            sample = min(max(samples[frame, channel], low), high)
            clipped += sample != samples[frame, channel]
            fraction = (sample - low) / (high - low)
            slot = min(int(fraction * size), size - 1)
            bins[channel, 0, slot] += 1
            bins[channel, 1, slot] += fraction - 0.5
            if offset + frame < digits.shape[1]:
                symbols[frame, channel] = digits[channel, offset + frame]
            else:
                symbols[frame, channel] = codebook.nearest(books[channel], sample)
    return clipped


class Decoder:
    """Decodes the textbook code of both modes."""

    def __init__(self, config: Config, model: Model, state: bytes = b"") -> None:
        self._config, self._model = config, model
        self._length = index_length(model.grid, config.levels)
        self._middle = model.low + (model.high - model.low) / 2
        if model.block <= self._length:
            raise StreamError("the stream's blocks are no longer than their index")
        self.offset, self._missed = 0, False
        self.digits = np.zeros((config.channels, self._length), np.uint8)
        self.books = np.zeros((config.channels, codebook.SIZE))
        if state:
            self._restore(state)
        nothing = np.empty((0, config.channels))
        _decode(self.books, self.digits, self._middle, 0, nothing.astype(np.uint8), nothing)  # compiles it

    def _restore(self, state: bytes) -> None:
        fields = layout.parse(layout.TEXTBOOK_STATE, state, self._config)
        self.offset, heard = fields.offset, self.digits[:, : fields.offset]
        digits = np.frombuffer(fields.digits, np.uint8)
        if (
            self.offset >= self._model.block
            or digits.size != heard.size
            or (digits >= self._config.levels).any()
        ):
            raise StreamError("a restart state does not fit its block code")
        heard[:] = digits.reshape(heard.shape)
        if self.offset >= self._length:
            self._adopt()

    def _adopt(self) -> None:
        model, levels = self._model, self._config.levels
        powers = [levels**place for place in reversed(range(self._length))]
        ranks = [sum(map(operator.mul, digits, powers)) for digits in self.digits.tolist()]
        if max(ranks) >= math.comb(model.grid, levels):
            raise StreamError("a block's index names no quantizer")
        for book, rank in zip(self.books, ranks, strict=True):
            fractions = (path_of(rank, model.grid, levels) + 0.5) / model.grid
            book[:] = codebook.codebook(model.low + (model.high - model.low) * fractions)

    @property
    def room(self) -> int:
        """Frames until the index or the block ends."""
        return (self._length if self.offset < self._length else self._model.block) - self.offset

    def decode(self, symbols: Symbols, decoded: Samples) -> None:
        done = 0
        while count := min(self.room, len(symbols) - done):
            part = slice(done, done := done + count)
            _decode(self.books, self.digits, self._middle, self.offset, symbols[part], decoded[part])
            self.offset = (self.offset + count) % self._model.block
            if self.offset == self._length and not self._missed:
                self._adopt()
            self._missed &= self.offset > 0

    def restart(self) -> None:
        """The encoder rounds nothing."""

    def bridge(self, guess: Samples) -> None:
        """A block whose index is lost keeps the quantizer before it."""
        if len(guess):
            self.offset = (self.offset + len(guess)) % self._model.block
            self._missed = self.offset > 0

    def state(self) -> bytes:
        fields = {"offset": self.offset, "digits": self.digits[:, : self.offset].tobytes()}
        return layout.build(layout.TEXTBOOK_STATE, fields, self._config)


class Encoder:
    """Encodes the textbook code of either mode, by way of a decoder of its own."""

    def __init__(self, config: Config, model: Model, design: Design, dice: Dice) -> None:
        self._design, self._dice, self._ends = design, dice, (model.low, model.high)
        self._decoder = Decoder(config, model)
        self._learners = [BlockLearner(design) for _ in range(config.channels)]
        self._bins = np.zeros((config.channels, 2, 2 * design.grid))
        self.restart_interval = layout.restart_interval(config, self._decoder.digits.shape[1])
        self.clipped = self._frames = 0
        self._draw()
        # Run the other kernels once, so that no live call waits for the compiler.
        self._quantize(np.empty((0, config.channels)), np.empty((0, config.channels), np.uint8))
        if design.switches:
            FixedShare(1, design.lifespan).update(np.zeros((1, 1)), design.share)

    def _draw(self) -> None:
        levels = self._design.levels
        for digits, learner in zip(self._decoder.digits, self._learners, strict=True):
            rank = rank_of(learner.draw(self._dice))
            for place in reversed(range(len(digits))):
                rank, digits[place] = divmod(rank, levels)

    def _quantize(self, samples: Samples, symbols: Symbols) -> None:
        decoder = self._decoder
        self.clipped += _encode(
            decoder.books, decoder.digits, self._bins, self._ends, decoder.offset, samples, symbols
        )
        self._frames += len(samples)

    def encode(self, samples: Samples, symbols: Symbols, decoded: Samples) -> None:
        done = 0
        while count := min(self._decoder.room, len(samples) - done):
            part = slice(done, done := done + count)
            self._quantize(samples[part], symbols[part])
            self._decoder.decode(symbols[part], decoded[part])
            if self._decoder.offset == 0:
                for learner, bins in zip(self._learners, self._bins, strict=True):
                    learner.observe(bins)
                self._bins[:] = 0
                self._draw()

    def restart(self) -> bytes:
        return self._decoder.state()

    def allowance(self) -> float:
        """A bound on the expected squared error so far, less that of each channel's best quantizers."""
        low, high = self._ends
        return len(self._learners) * (high - low) ** 2 * self._design.allowance(self._frames)
