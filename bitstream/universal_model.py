"""The numbers of the universal and tracking modes, and the states of their restart points."""

import math
from dataclasses import asdict, dataclass
from typing import Any

from construct import (
    Array,
    Bytes,
    BytesInteger,
    Check,
    ConstructError,
    Flag,
    Float64l,
    GreedyBytes,
    If,
    Int8ul,
    Int16ul,
    Int32ul,
    OneOf,
    Struct,
    Terminated,
    this,
)

from zerodelay.bitstream.config import Config
from zerodelay.errors import StreamError

MAX_GRID = 4096
MAX_BLOCK = 2**32 - 1
MAX_VALUE = 2.0**40
MAX_PERIOD = 2**14


@dataclass(frozen=True)
class Model:
    """The range of the samples, and for a textbook code its grid and block. The default code has 0."""

    low: float
    high: float
    grid: int = 0
    block: int = 0

    def fault(self, levels: int) -> str | None:
        """Why no coder can use these numbers, if none can."""
        if not -MAX_VALUE <= self.low < self.high <= MAX_VALUE:
            return "value_range must be (low, high) with low < high, both within 2**40 of zero"
        if self.high - self.low < max(2.0**-100, 2.0**-32 * max(-self.low, self.high)):
            return "value_range must be at least 2**-100 wide, and 2**-32 of its distance from zero"
        if self.grid and not levels < self.grid <= MAX_GRID:
            return f"grid must be from {levels + 1} (levels + 1) to {MAX_GRID}"
        return None


_MODEL = Struct(
    "kind" / Int8ul,
    Check(this.kind < 4),
    "range" / If(this.kind & 1, Struct("low" / Float64l, "high" / Float64l)),
    "textbook" / If(this.kind & 2, Struct("grid" / Int16ul, "block" / Int32ul, Check(this.grid > 0))),
    Terminated,
)

_MESSAGE = Struct("length" / Int16ul, "bits" / Bytes((this.length + 7) // 8))
_CHANNEL = Struct(
    "fallback" / Flag,
    "receiving" / Flag,
    "last" / Int8ul,
    "run" / Int16ul,
    "escape_run" / Int16ul,
    "flag_period" / OneOf(Int16ul, [2**power for power in range(4, 15)]),
    Check(lambda it: it.last < it._params.levels and 1 <= it.escape_run <= MAX_PERIOD),
    "centre" / If(this.fallback, Float64l),
    "scale" / If(this.fallback, Float64l),
    Check(lambda it: not it.fallback or (abs(it.centre) <= MAX_VALUE and 0 < it.scale <= 2 * MAX_VALUE)),
    "current" / If(lambda it: not it.fallback, _MESSAGE),
    "incoming" / If(this.receiving, _MESSAGE),
)

DEFAULT_STATE = Struct(
    "clock" / BytesInteger(6, swapped=True), "channels" / Array(this._params.channels, _CHANNEL), Terminated
)
TEXTBOOK_STATE = Struct("offset" / Int32ul, "digits" / GreedyBytes)


def pack_model(model: Model, config: Config) -> bytes:
    """`Config.model` for these numbers. It is one byte for the default code at full scale."""
    ranged = (model.low, model.high) != (-config.full_scale, config.full_scale)
    fields = asdict(model)
    return bytes(_MODEL.build({"kind": ranged + 2 * bool(model.grid), "range": fields, "textbook": fields}))


def unpack_model(config: Config) -> Model:
    """The reverse of `pack_model`."""
    fields = parse(_MODEL, config.model, config)
    ends = (fields.range.low, fields.range.high) if fields.range else (-config.full_scale, config.full_scale)
    model = Model(*ends, *((fields.textbook.grid, fields.textbook.block) if fields.textbook else ()))
    if fault := model.fault(config.levels):
        raise StreamError(f"the stream's {fault}")
    return model


def parse(layout: Any, data: bytes, config: Config) -> Any:
    """The fields of one of these layouts."""
    try:
        return layout.parse(data, levels=config.levels, channels=config.channels)
    except ConstructError as error:
        raise StreamError(f"the {config.mode} mode's model or restart state is malformed") from error


def build(layout: Any, fields: dict[str, Any], config: Config) -> bytes:
    """The reverse of `parse`."""
    return bytes(layout.build(fields, levels=config.levels, channels=config.channels))


def restart_interval(config: Config, channel_bytes: int) -> int:
    """Frames between restart points that cost 0.5% of the stream, at this much state for a channel."""
    point_bits = 8 * (96 + config.channels * channel_bytes)
    return math.ceil(200 * point_bits / (config.channels * math.log2(config.levels)))
