"""Takes a stream's bytes, cut anywhere, up to the end of a data block that is sound.

It holds streams to the rules of `bitstream.parser` and `stream.timeline`, which must run without Numba.
The present block or chunk is kept in a buffer, after a margin. What does not fit is still checked, so a
header's tags need no room.
"""

import numpy as np

from zerodelay.audio.records import Record
from zerodelay.audio.variable import kernels as variable
from zerodelay.bitstream import packing
from zerodelay.bitstream.container import BLOCK_HEAD_SIZE, MAX_BODY, MAX_POSITION
from zerodelay.bitstream.packing import Bytes
from zerodelay.bitstream.range_coder import MARGIN
from zerodelay.export import coders, fields
from zerodelay.export.configuration import read_parameters
from zerodelay.export.fields import BODY_AT, CHECKSUM_SIZE, KIND_AT, read
from zerodelay.export.interface import CUT_SHORT, DAMAGED, OK, TOO_SMALL, UNSUPPORTED
from zerodelay.export.records import LEAST_BUFFER
from zerodelay.intrinsics import on_stack
from zerodelay.jit import helper, inline

FIRST_RESERVED, LAST_RESERVED = map(ord, "az")


@inline
def expect_piece(decoder: Record) -> None:
    decoder.filled, decoder.wanted = 0, BLOCK_HEAD_SIZE


@helper
def _take(decoder: Record, memory: Bytes, data: Bytes) -> None:
    if not decoder.filled:
        decoder.running = decoder.checksum if data[0] else 0
    piece, limit = memory[MARGIN:], decoder.state_at
    if decoder.filled > KIND_AT and piece[0] == 0 and piece[KIND_AT] == fields.RESTART:
        limit = len(memory)  # It replaces the coder's state, so it may overwrite that.
    fields.copy(data, memory[MARGIN + decoder.filled : limit])
    decoder.running, decoder.filled = fields.checksum(data, decoder.running), decoder.filled + len(data)
    for byte in data[max(len(data) - 4, 0) :]:
        decoder.window = decoder.window >> 8 | np.int64(byte) << 24


@helper
def _data_block(decoder: Record, memory: Bytes) -> int:
    """Like `_chunk`, it is called whenever the bytes wanted have come, and may then want more."""
    parameters = decoder.parameters
    bits = parameters.groups.bits[: parameters.groups.size + 1 if parameters.levels else 0]
    frames, head, length = fields.measure_block(memory[MARGIN:], parameters.channels, bits)
    if not frames:
        return DAMAGED
    decoder.wanted = head + length + CHECKSUM_SIZE
    if decoder.filled < decoder.wanted:
        return OK
    samples, end = frames * parameters.channels, MARGIN + head + length
    if decoder.running != fields.RESIDUE:
        return DAMAGED
    if end + max(MARGIN, samples if parameters.levels else 0) > decoder.state_at:
        return TOO_SMALL
    if parameters.levels:
        decoder.first, decoder.last = end, end + samples
        payload, symbols = memory[MARGIN + head : end], memory[end : end + samples]
        if not packing.unpack_into(parameters.groups, payload, symbols):
            return DAMAGED
    else:
        decoder.first, decoder.last = head, end + MARGIN
        memory[head : head + MARGIN] = memory[end : end + MARGIN] = 0
        variable.begin(memory[decoder.state_at :], memory[head : end + MARGIN], False)
    decoder.pending, decoder.position = samples, decoder.position + frames
    return OK


@helper
def _start(decoder: Record, memory: Bytes, kind: int, length: int) -> int:
    """At a header or a restart point."""
    body = memory[MARGIN + BODY_AT : MARGIN + BODY_AT + length]
    at, position = 1 + read(body, 0, 1), 0
    code = read_parameters(body[1:at], decoder.parameters) if at < length else DAMAGED
    if code:
        return code
    if kind == fields.RESTART:
        position, at = fields.read_varint(body, at)
    sound = 0 <= position < MAX_POSITION and at + 2 * (kind == fields.HEADER) <= length
    if not sound or (decoder.inside and position != decoder.position):
        return DAMAGED
    form = decoder.parameters.samplerate, decoder.parameters.channels
    if decoder.channels and form != (decoder.samplerate, decoder.channels):
        return UNSUPPORTED
    decoder.searching, data = False, body[at if kind == fields.RESTART else len(body) :]
    state_at = len(memory) - coders.state_size(decoder.parameters)
    if state_at < max(LEAST_BUFFER, MARGIN + BODY_AT + length if kind == fields.RESTART else 0):
        return TOO_SMALL
    if not coders.start(decoder.parameters, memory[state_at:], position, data):
        return DAMAGED
    decoder.samplerate, decoder.channels = form
    decoder.state_at, decoder.position, decoder.sample_checksum, decoder.inside = state_at, position, 0, True
    return OK


@inline
def _require(chunk: Bytes, length: int, size: int, first: int) -> int:
    """A body of this size, with this number first."""
    return OK if length == size and read(chunk, BODY_AT, min(size, 8)) == first else DAMAGED


@helper
def _chunk(decoder: Record, memory: Bytes) -> int:
    chunk = memory[MARGIN:]
    kind = read(chunk, KIND_AT, 1)
    length = read(chunk, fields.LENGTH_AT, 3) if decoder.filled >= BODY_AT else 0
    if read(chunk, 0, KIND_AT) != fields.SYNC or length > MAX_BODY:
        return DAMAGED
    decoder.wanted = BODY_AT + length + CHECKSUM_SIZE
    if decoder.filled < decoder.wanted:
        return OK
    if decoder.running != fields.RESIDUE:
        return DAMAGED
    if decoder.inside and kind == fields.HEADER:
        return CUT_SHORT
    placed = read(chunk, fields.LINK_AT, 4) == decoder.checksum if decoder.inside else kind == fields.HEADER
    if not placed and not decoder.searching:
        return DAMAGED
    if kind in (fields.HEADER, fields.RESTART):
        return _start(decoder, memory, kind, length)
    if kind == fields.SAMPLE_CHECKSUM:
        return _require(chunk, length, CHECKSUM_SIZE, decoder.sample_checksum)
    if kind == fields.CLOSING:
        decoder.inside = False
        return _require(chunk, length, fields.CLOSING_BODY_SIZE, decoder.position)
    return OK if decoder.searching or FIRST_RESERVED <= kind <= LAST_RESERVED else UNSUPPORTED


@helper
def feed(decoder: Record, memory: Bytes, data: Bytes) -> int:
    """Returns the bytes taken, or an error."""
    used, sync = 0, on_stack(KIND_AT, np.uint8)
    fields.write(sync, 0, KIND_AT, fields.SYNC)
    while used < len(data) and not decoder.pending:
        count = 1 if decoder.searching else min(decoder.wanted - decoder.filled, len(data) - used)
        _take(decoder, memory, data[used : used + count])
        used += count
        if decoder.searching and decoder.window == fields.SYNC:  # A candidate that spans another is chance.
            expect_piece(decoder)
            _take(decoder, memory, sync)
        if decoder.filled < decoder.wanted:
            continue
        code = DAMAGED
        if not memory[MARGIN]:
            code = _chunk(decoder, memory)
        elif decoder.inside:
            code = _data_block(decoder, memory)
        if code and not (decoder.searching and code == DAMAGED):
            return code
        if code or decoder.filled == decoder.wanted:
            decoder.checksum = decoder.window
            expect_piece(decoder)
    return used
