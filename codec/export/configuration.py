"""Reads a configuration into a coder's parameters, by tables made from `bitstream`'s own layouts."""

import numpy as np

from zerodelay.audio.parameters import model_record
from zerodelay.audio.records import Record
from zerodelay.bitstream import config as layout
from zerodelay.bitstream.audio_model import AudioModel, codes_of
from zerodelay.bitstream.config import DTYPES, FIXED_RATE, GOALS, LIMITS, MODES, SUBTYPES, VERSIONS, Config
from zerodelay.bitstream.groups import group_bits
from zerodelay.bitstream.packing import Bytes
from zerodelay.export.fields import read, read_varint
from zerodelay.export.interface import DAMAGED, OK, UNSUPPORTED, bytes_of
from zerodelay.export.pcm import FULL_SCALES, SIZES
from zerodelay.intrinsics import view
from zerodelay.jit import helper

BITRATE, LOSSLESS, MAX_ERROR, NO_GOAL = range(len(GOALS) + 1)
MOST_RATE, MOST_CHANNELS, MOST_MASK = (LIMITS[name][1] for name in ("samplerate", "channels", "channel_mask"))
LEAST_LEVELS, MOST_LEVELS = LIMITS["levels"]
MODE_COUNT, SUBTYPE_COUNT = len(MODES), len(SUBTYPES)


def _model_tables() -> tuple[np.ndarray, np.ndarray]:
    """For each format and field: its first code, their number, and where their values begin in a pool."""
    pool, fields = b"", []
    for version in VERSIONS:
        for name, default in AudioModel()._asdict().items():
            codes = codes_of(name, version)
            models = (AudioModel()._replace(**{name: value}) for value in codes.values() or [default])
            values = b"".join(model_record(model)[name].tobytes() for model in models)
            if (start := pool.find(values)) % 8:  # They are not there yet, as whole words.
                start, pool = len(pool), pool + values
            fields.append((min(codes, default=0), len(codes), start // 8))
    return np.array(fields, np.int16).reshape(len(VERSIONS), -1, 3), np.frombuffer(pool, np.int64)


def _resolutions(dtype: str, subtype: str) -> list[float]:
    """Under each goal, and then under none, where it is the step."""
    return [Config(1, 1, dtype, subtype, goal=goal).resolution for goal in (*GOALS, None)]


_FIELDS, _VALUES = _model_tables()
_RESOLUTIONS = np.array([[_resolutions(dtype, each) for each in SUBTYPES] for dtype in DTYPES], np.float32)
_GROUPS = [group_bits(levels) for levels in range(LEAST_LEVELS, MOST_LEVELS + 1)]
_GROUP_BITS = np.array(sum(_GROUPS, ()), np.uint8)
_GROUP_STARTS = np.cumsum([0, *map(len, _GROUPS)], dtype=np.int16)


@helper
def _read_model(data: Bytes, at: int, version: int, model: Record) -> bool:
    words = view(bytes_of(model), np.int64)
    for field in range(len(words)):
        entry = _FIELDS[version - 1, field]
        first, count, start = entry[0], entry[1], entry[2]
        code = read(data, at, 1) - first if count else 0
        if count and not 0 <= code < count:
            return False
        words[field], at = _VALUES[start + code], at + (count > 0)
    return at == len(data)


@helper
def _read_levels(data: Bytes, at: int, found: Record) -> int:
    """Returns where they end, which is past the data's end if they are out of range."""
    found.levels, at = read_varint(data, at)
    if not LEAST_LEVELS <= found.levels <= MOST_LEVELS:
        return len(data) + 1
    start, stop = _GROUP_STARTS[found.levels - LEAST_LEVELS], _GROUP_STARTS[found.levels - LEAST_LEVELS + 1]
    found.groups.levels, found.groups.size = found.levels, stop - start - 1
    for digits in range(found.groups.size + 1):
        found.groups.bits[digits] = _GROUP_BITS[start + digits]
    return at


@helper
def _read_goal(data: Bytes, at: int, goal: int, found: Record) -> int:
    """The same for a goal's number."""
    if goal == BITRATE:
        found.bitrate = np.int32(read(data, at, 4)).view(np.float32)
        return at + 4 if 1 <= found.bitrate <= layout.MOST_BITRATE else len(data) + 1
    if goal == MAX_ERROR:
        found.max_error = np.int64(read(data, at, 8)).view(np.float64)
        return at + 8 if layout.LEAST_ERROR <= found.max_error <= layout.MOST_ERROR else len(data) + 1
    return at if goal == LOSSLESS else len(data) + 1


@helper
def read_parameters(data: Bytes, found: Record) -> int:
    """Fill a `PARAMETERS` record, as `parameters_of` does for a decoder."""
    bytes_of(found)[:] = 0
    version, kind = read(data, 0, 1), read(data, 1, 1)
    mode, dtype, subtype = kind >> 6, kind >> 4 & 3, kind >> 1 & 7
    if version not in VERSIONS or (version == FIXED_RATE and 0 < mode < MODE_COUNT):
        return UNSUPPORTED
    found.samplerate, at = read_varint(data, 2)
    found.channels, at = read_varint(data, at)
    goal = NO_GOAL if version == FIXED_RATE else read(data, at, 1)
    at = _read_levels(data, at, found) if version == FIXED_RATE else _read_goal(data, at + 1, goal, found)
    found.seed, at = read_varint(data, at)
    mask, at = read_varint(data, at)
    if not (1 <= found.samplerate <= MOST_RATE and 1 <= found.channels <= MOST_CHANNELS):
        return DAMAGED
    if mode or subtype >= SUBTYPE_COUNT or not 0 <= mask <= MOST_MASK:
        return DAMAGED
    if not _read_model(data, at, version, found.model):  # which also fails if any field before it did
        return DAMAGED
    found.resolution, found.step = _RESOLUTIONS[dtype, subtype, goal], _RESOLUTIONS[dtype, subtype, NO_GOAL]
    found.dtype, found.width, found.full_scale = dtype, 8 * SIZES[dtype], FULL_SCALES[dtype]
    found.lossless = goal == LOSSLESS
    return OK
