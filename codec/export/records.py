"""What an exported encoder or decoder keeps beside its coder's state, and the export's options."""

from collections.abc import Callable
from dataclasses import fields
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from zerodelay.audio.parameters import PARAMETERS
from zerodelay.audio.plan import Plan
from zerodelay.audio.records import Record, record
from zerodelay.export.interface import CLAIM
from zerodelay.export.pcm import SLICE
from zerodelay.jit import inline
from zerodelay.stream.restarts import Schedule

SCHEDULE = np.dtype([(field.name, "i8") for field in fields(Schedule)], align=True)
MAX_CONFIG = 255  # bytes
LEAST_BUFFER = 512  # bytes: enough for all that a decoder reads of any chunk but a restart point

ENCODER = record(
    **CLAIM,
    samples=("f8", (SLICE,)),
    schedule=SCHEDULE,
    position="i8",
    size="i8",  # of the stream so far
    checksum="i8",  # the last one
    sample_checksum="i8",  # of the lossless samples since the last restart point, or -1
    owed="f8",  # bits that the coder has not yet been charged
    overhead="f8",
    restart_due="?",
    closed="?",
)

DECODER = record(
    **CLAIM,
    parameters=PARAMETERS,  # of the stream, or of a candidate while searching
    samples=("f8", (SLICE,)),
    converted=("u1", (8 * SLICE,)),
    filled="i8",  # bytes of the present block or chunk
    wanted="i8",  # before it can be looked at again
    running="i8",  # their CRC
    window="i8",  # the last four bytes
    checksum="i8",
    sample_checksum="i8",
    position="i8",
    samplerate="i8",  # these two are the first stream's
    channels="i8",
    state_at="i8",  # The coder's state is at the memory's end, and the buffer has what is left.
    pending="i8",  # samples of the block that are still to be pulled
    first="i8",  # where their payload or symbols begin in the buffer
    last="i8",
    error="i8",
    searching="?",
    inside="?",  # a stream
)

OPTIONS = record(
    parameters=PARAMETERS,
    schedule=SCHEDULE,
    plan=("i8", (len(Plan._fields),)),
    opening_bits="i8",
    encoder_size="i8",
    restart_size="i8",  # the most that one takes, with the checksum before it
    frame_size="i8",  # and the room that a frame needs while it is written
    decoder_size="i8",  # for this export's own streams, and so much more for each frame of a block
    decoder_frame_size="i8",
    any_size="i8",  # for any stream, and so much more for each channel
    any_channel_size="i8",
    config_size="i8",
    config=("u1", (MAX_CONFIG,)),
)
OPTIONS_NAME = "zd_options"


@intrinsic  # type: ignore[untyped-decorator]
def _exported(_: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.ArrayType(cgutils.int8_t, OPTIONS.itemsize)
        return builder.module.globals.get(OPTIONS_NAME) or ir.GlobalVariable(
            builder.module, kind, OPTIONS_NAME
        )

    return numba.from_dtype(OPTIONS)(), emit


exported: Callable[[], Record] = _exported
"""The `OPTIONS`. They are linked in before optimizing, so the compiler takes them for constants."""


@inline
def exported_plan() -> Plan:
    words = exported().plan
    return Plan(words[0], words[1], words[2] != 0, words[3] != 0, words[4] != 0, words[5] != 0)
