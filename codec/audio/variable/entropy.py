"""Codes a quantizer's index by a distribution that the scale chooses.

Each eighth of an octave of scale over step has a table. From 4 up the tables repeat, and the index's low
bits go raw, as in a Rice code. Each table starts as Student's t, and is then learned from its own counts.
"""

import math
from typing import NamedTuple

import numpy as np

from zerodelay.audio.records import F32, Record, power_of_two, record
from zerodelay.bitstream import golomb, range_coder
from zerodelay.bitstream.range_coder import SYMBOLS, TOTAL, Distribution, RangeCoder
from zerodelay.intrinsics import rarely
from zerodelay.jit import helper, inline

LARGE, ESCAPE = SYMBOLS - 2, SYMBOLS - 1  # an index beyond the table, and side information instead of one
ESCAPED = 1 << 62  # what stands for that among indices
LARGE_ORDER, MAX_LARGE = 3, 1 << 16

LEAST_RATIO, MOST_RATIO = F32(2.0**-6), F32(2.0**48)
DIRECT_ROWS, ROWS_AN_OCTAVE = 64, 8
STEP_ROW = DIRECT_ROWS + ROWS_AN_OCTAVE  # for changes of the step
ROWS = STEP_ROW + 1
STEP_RATIO = 0.5

PRIOR, INCREMENT, MOST = 1 << 20, 1 << 10, 1 << 23  # in counts: the prior is worth 1,024 indices
REBUILD_INTERVAL = 128

TABLES = record(
    edges=("u2", (ROWS * SYMBOLS,)),
    widths=("u2", (ROWS * SYMBOLS,)),
    counts=("i4", (ROWS * SYMBOLS,)),
    prior=("i4", (ROWS * SYMBOLS,)),
    seen=("u1", (ROWS,)),
    learning="?",
)

_LEAST_BITS = int(LEAST_RATIO.view(np.int32))
_LAST_PLACE = int(MOST_RATIO.view(np.int32)) - _LEAST_BITS >> 20


class Context(NamedTuple):
    row: int
    raw_bits: int


@helper
def _within(model: Record, limit: float) -> float:
    """The chance of an error under so many scales: Student's t with 8 degrees of freedom, or with 2."""
    t = limit / model.width
    sine = t / math.sqrt(8 + t * t)
    rest = 1 - sine * sine
    usual = sine * (((0.3125 * rest + 0.375) * rest + 0.5) * rest + 1)
    return float(usual + (t / math.sqrt(2 + t * t) - usual) * model.outliers)


@helper
def prepare(tables: Record, model: Record) -> None:
    tables.learning = model.learning
    for row in range(ROWS):
        octave = min(row // ROWS_AN_OCTAVE, DIRECT_ROWS // ROWS_AN_OCTAVE - 1)
        ratio = (
            STEP_RATIO if row == STEP_ROW else (17 + 2 * (row % ROWS_AN_OCTAVE)) * power_of_two(octave - 10)
        )
        direct, left = row < DIRECT_ROWS or row == STEP_ROW, PRIOR
        for symbol in range(LARGE):
            high = (symbol + 1) // 2 + 0.5 if direct else (symbol + 1) / 2
            low, share = (
                (max(high - 1, 0.0), PRIOR // 2 if symbol else PRIOR) if direct else (high - 0.5, PRIOR)
            )
            count = int((_within(model, high / ratio) - _within(model, low / ratio)) * share)
            tables.prior[row * SYMBOLS + symbol], left = count, left - count
        tables.prior[row * SYMBOLS + LARGE] = left


@helper
def reset(tables: Record) -> None:
    for at in range(ROWS * SYMBOLS):
        tables.counts[at] = tables.prior[at]
    for row in range(ROWS):
        rebuild(tables, row)


@helper
def rebuild(tables: Record, row: int) -> None:
    """Make a row's distribution from its counts, and forget some of them if they are many."""
    start, total, edge = row * SYMBOLS, 0, TOTAL
    for at in range(start, start + SYMBOLS):
        total += tables.counts[np.uint64(at)]
    factor = (TOTAL - SYMBOLS << 32) // total
    for at in range(start + SYMBOLS - 1, start - 1, -1):
        count = tables.counts[np.uint64(at)]
        width = 1 + (count * factor >> 32) if at > start else edge
        edge -= width
        tables.edges[np.uint64(at)], tables.widths[np.uint64(at)] = edge, width
        tables.counts[np.uint64(at)] = count - (count >> 4) if total > MOST else count
    tables.seen[row] = 0


@inline
def context(ratio: F32) -> Context:
    """For a scale of so many steps."""
    place = max(0, min(int(F32(ratio).view(np.int32)) - _LEAST_BITS >> 20, _LAST_PLACE))
    return Context(min(place, DIRECT_ROWS + (place & 7)), max((place - DIRECT_ROWS >> 3) + 1, 0))


@inline
def reach(context: Context, symbols: int) -> float:
    """Indices under this in size need no more than so many symbols, and are exact in a float64."""
    return float(min(symbols // 2 << min(context.raw_bits, 46), 1 << 50) - 1)


@inline
def code(coder: RangeCoder, tables: Record, context: Context, index: int) -> int:
    """Write or read an index, or `ESCAPED`."""
    row, raw_bits = context
    number = golomb.fold(index)
    table = Distribution(tables.edges, tables.widths, row * SYMBOLS)
    symbol = range_coder.symbol(coder, table, ESCAPE if index == ESCAPED else min(number >> raw_bits, LARGE))
    if tables.learning:
        tables.counts[np.uint64(table.start + symbol)] += INCREMENT
        tables.seen[np.uint64(row)] += 1
        if rarely(tables.seen[np.uint64(row)] == REBUILD_INTERVAL):
            rebuild(tables, row)
    if rarely(symbol >= LARGE):
        return ESCAPED if symbol == ESCAPE else _code_large(coder, number, raw_bits)
    low = range_coder.bits(coder, number, raw_bits)
    return index if coder.writing else golomb.unfold(symbol << raw_bits | low)


@helper
def _code_large(coder: RangeCoder, number: int, raw_bits: int) -> int:
    high = LARGE + range_coder.exp_golomb(coder, (number >> raw_bits) - LARGE, LARGE_ORDER)
    return golomb.unfold(
        min(high, 1 << 60 - raw_bits) << raw_bits | range_coder.many_bits(coder, number, raw_bits)
    )
