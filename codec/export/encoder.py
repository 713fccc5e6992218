"""The exported encoder: what `Encoder` does, as C calls it. zerodelay.h describes each call."""

from zerodelay.audio.fixed import kernels as fixed
from zerodelay.audio.records import Record
from zerodelay.audio.variable import kernels as variable
from zerodelay.bitstream import packing
from zerodelay.bitstream.container import BLOCK_HEAD_SIZE, CLOSING_SIZE, MAX_BLOCK_SAMPLES
from zerodelay.bitstream.packing import Bytes
from zerodelay.bitstream.range_coder import MARGIN
from zerodelay.export import coders, fields, pcm
from zerodelay.export.fields import BODY_AT, CHECKSUM_SIZE, write, write_varint
from zerodelay.export.interface import (
    BAD_ARGUMENT,
    BAD_SAMPLE,
    MOST,
    OK,
    TOO_SMALL,
    Address,
    aligned,
    bytes_at,
    claim,
    claimed,
    record_at,
)
from zerodelay.export.records import ENCODER, LEAST_BUFFER, exported, exported_plan
from zerodelay.intrinsics import rows, size_of, view
from zerodelay.jit import helper, inline
from zerodelay.stream import restarts

OWNER = int.from_bytes(b"zdencode")

_charge_restart, _frames_to_restart = inline(restarts.charge_restart), inline(restarts.frames_to_restart)


@helper
def _seal(encoder: Record, data: Bytes, size: int, start: int) -> int:
    """End a block or a chunk. Like all that write one, it returns the size."""
    encoder.checksum, encoder.size = fields.checksum(data[:size], start), encoder.size + size + CHECKSUM_SIZE
    return write(data, size, CHECKSUM_SIZE, encoder.checksum)


@helper
def _chunk(encoder: Record, data: Bytes, kind: int, end: int) -> int:
    """Around a body that is in place."""
    write(data, 0, fields.LENGTH_AT, fields.SYNC | kind << 8 * fields.KIND_AT)
    write(data, fields.LENGTH_AT, BODY_AT - fields.LENGTH_AT, end - BODY_AT | encoder.checksum << 24)
    return _seal(encoder, data, end, 0)


@helper
def _config(data: Bytes) -> int:
    """Begin a chunk's body with the configuration. Returns where that ends."""
    at = write(data, BODY_AT, 1, exported().config_size)
    return at + fields.copy(exported().config[: exported().config_size], data[at:])


@helper
def _header(encoder: Record, data: Bytes) -> int:
    """With no tags, unless it has been written."""
    return 0 if encoder.size else _chunk(encoder, data, fields.HEADER, write(data, _config(data), 2, 0))


@helper
def _sample_checksum(encoder: Record, data: Bytes) -> int:
    value, encoder.sample_checksum = encoder.sample_checksum, -1
    if value < 0:
        return 0
    return _chunk(encoder, data, fields.SAMPLE_CHECKSUM, write(data, BODY_AT, CHECKSUM_SIZE, value))


@helper
def _restart(encoder: Record, state: Bytes, data: Bytes) -> int:
    at = write_varint(data, _config(data), encoder.position)
    data[at:] = 0
    at += coders.serialize(exported().parameters, state, data[at:], True)
    size = _chunk(encoder, data, fields.RESTART, at)
    bits, encoder.overhead = _charge_restart(encoder.schedule, encoder.position, 8 * size)
    encoder.owed += bits
    return size


@helper
def _block(encoder: Record, state: Bytes, source: Bytes, data: Bytes) -> int:
    parameters = exported().parameters
    channels, size = parameters.channels, pcm.SIZES[parameters.dtype]
    frames = len(source) // (channels * size)
    payload = data[BLOCK_HEAD_SIZE : BLOCK_HEAD_SIZE + (frames + 1) * exported().frame_size + MARGIN]
    if not parameters.levels:
        variable.charge(state, encoder.owed, encoder.overhead)
        variable.begin(state, payload, True)
    for done in range(0, frames, pcm.SLICE // channels):
        count = min(frames - done, pcm.SLICE // channels)
        pcm.load(source[done * channels * size :], parameters.dtype, 1.0, encoder.samples[: count * channels])
        samples = rows(encoder.samples[:], count, channels)
        if parameters.levels:
            fixed.code(exported_plan(), True, state, samples, payload[done * channels :])
        else:
            variable.code(exported_plan(), True, state, samples, payload)
    at = write_varint(data, 0, frames)
    if parameters.levels:
        length = packing.pack_in_place(parameters.groups, payload, frames * channels)
    else:
        length = variable.finish(state, payload)
        at = write_varint(data, at, length)
    if parameters.lossless:
        encoder.sample_checksum = pcm.checksum(source, parameters.dtype, max(encoder.sample_checksum, 0))
    encoder.position, encoder.owed = encoder.position + frames, 0
    return _seal(encoder, data, at + fields.copy(payload[:length], data[at:]), encoder.checksum)


@helper
def zd_encoder_size() -> int:
    return int(exported().encoder_size)


@helper
def zd_encoder_init(address: Address, size: int) -> int:
    if not address or size < zd_encoder_size():
        return TOO_SMALL if address else BAD_ARGUMENT
    claim(address, zd_encoder_size(), OWNER, size_of(ENCODER))
    memory = bytes_at(aligned(address), claimed(address, OWNER))
    encoder = view(memory, ENCODER)[0]
    encoder.schedule, encoder.owed, encoder.sample_checksum = exported().schedule, exported().opening_bits, -1
    coders.start(exported().parameters, memory[size_of(ENCODER) :], 0, memory[:0])
    return OK


@helper
def zd_encode_bound(frames: int) -> int:
    options, channels = exported(), exported().parameters.channels
    restart_points = 2 + frames // options.schedule.interval if frames else 0
    blocks = restart_points + frames // (MAX_BLOCK_SAMPLES // channels)
    block_size = BLOCK_HEAD_SIZE + options.frame_size + MARGIN + CHECKSUM_SIZE
    framing = LEAST_BUFFER + restart_points * options.restart_size + blocks * block_size
    size = framing + frames * options.frame_size
    return int(size) if frames >= 0 and size <= MOST else BAD_ARGUMENT


@helper
def _is_open(address: Address) -> bool:
    return claimed(address, OWNER) > 0 and not record_at(aligned(address), ENCODER).closed


@helper
def _refusal(address: Address, frames: int, output: Address, room: int) -> int:
    if not _is_open(address) or not output or zd_encode_bound(frames) < 0:
        return BAD_ARGUMENT
    return TOO_SMALL if room < zd_encode_bound(frames) else OK


@helper
def zd_encode(address: Address, samples: Address, frames: int, output: Address, room: int) -> int:
    refusal = BAD_ARGUMENT if frames and not samples else _refusal(address, frames, output, room)
    if refusal:
        return refusal
    memory, data = bytes_at(aligned(address), claimed(address, OWNER)), bytes_at(output, room)
    encoder, state = view(memory, ENCODER)[0], memory[size_of(ENCODER) :]
    parameters = exported().parameters
    frame_size = parameters.channels * pcm.SIZES[parameters.dtype]
    source = bytes_at(samples, frames * frame_size)
    if not pcm.acceptable(source, parameters, encoder.samples[:]):
        return BAD_SAMPLE
    at, done = _header(encoder, data), 0
    while done < frames:
        if encoder.restart_due:
            at += _sample_checksum(encoder, data[at:])
            at += _restart(encoder, state, data[at : at + exported().restart_size])
        due = _frames_to_restart(encoder.schedule, encoder.position)
        count = min(frames - done, due, MAX_BLOCK_SAMPLES // parameters.channels)
        at += _block(encoder, state, source[done * frame_size : (done + count) * frame_size], data[at:])
        done, encoder.restart_due = done + count, count == due
    return at


@helper
def zd_encoder_restart(address: Address) -> int:
    if not _is_open(address):
        return BAD_ARGUMENT
    record_at(aligned(address), ENCODER).restart_due = True
    return OK


@helper
def zd_encoder_close(address: Address, output: Address, room: int) -> int:
    refusal = _refusal(address, 0, output, room)
    if refusal:
        return refusal
    encoder, data = record_at(aligned(address), ENCODER), bytes_at(output, room)
    at = _header(encoder, data)
    at += _sample_checksum(encoder, data[at:])
    end = write(data[at:], write(data[at:], BODY_AT, 8, encoder.position), 8, encoder.size + CLOSING_SIZE)
    encoder.closed = True
    return at + _chunk(encoder, data[at:], fields.CLOSING, end)
