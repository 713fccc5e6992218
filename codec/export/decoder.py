"""The exported decoder: what `Decoder` does, as C calls it. zerodelay.h describes each call."""

import numpy as np

from zerodelay.audio.fixed import kernels as fixed
from zerodelay.audio.plan import GENERAL, Plan, compiled_plan_for
from zerodelay.audio.records import CACHE_LINE, Record
from zerodelay.audio.variable import kernels as variable
from zerodelay.bitstream.container import MAX_BLOCK_SAMPLES
from zerodelay.bitstream.packing import Bytes
from zerodelay.core.mode import Samples
from zerodelay.export import parser, pcm
from zerodelay.export.configuration import MOST_CHANNELS
from zerodelay.export.interface import (
    BAD_ARGUMENT,
    CUT_SHORT,
    OK,
    TOO_SMALL,
    Address,
    aligned,
    bytes_at,
    claim,
    claimed,
    record_at,
)
from zerodelay.export.records import DECODER, LEAST_BUFFER, exported, exported_plan
from zerodelay.intrinsics import rows, size_of, view
from zerodelay.jit import helper, inline

OWNER = int.from_bytes(b"zddecode")


@inline
def _decode_with(plan: Plan, parameters: Record, decoder: Record, memory: Bytes, frames: int) -> None:
    state, data = memory[decoder.state_at :], memory[decoder.first : decoder.last]
    samples = rows(decoder.samples[:], frames, parameters.channels)
    if parameters.levels:
        fixed.code(plan, False, state, samples, data)
        decoder.first += samples.size
    else:
        variable.code(plan, False, state, samples, data)


@helper
def _decode(decoder: Record, memory: Bytes, frames: int) -> None:
    """Streams like the exported encoder's have a kernel of their own, and all others the general ones."""
    found, own, plan = decoder.parameters, exported().parameters, exported_plan()
    alike = found.channels == own.channels and (found.levels > 2 if own.levels else found.levels == 0)
    if plan.stages and alike and compiled_plan_for(found.model, found.channels) == plan:
        _decode_with(plan, own, decoder, memory, frames)
    else:
        _decode_with(GENERAL, found, decoder, memory, frames)


@helper
def _hand_over(decoder: Record, samples: Samples, dtype: int, output: Bytes) -> None:
    """Round as the source was, then scale to `dtype`."""
    found = decoder.parameters
    native = output if dtype == found.dtype else decoder.converted[: len(samples) * pcm.SIZES[found.dtype]]
    pcm.store(samples, found.step, found.dtype, native)
    if found.lossless:
        decoder.sample_checksum = pcm.checksum(native, found.dtype, decoder.sample_checksum)
    if dtype != found.dtype:
        pcm.load(native, found.dtype, pcm.FULL_SCALES[dtype] / found.full_scale, samples)
        pcm.store(samples, 1.0, dtype, output)


@helper
def zd_decoder_size(channels: int) -> int:
    size = int(exported().any_size + channels * exported().any_channel_size)
    return size if 1 <= channels <= MOST_CHANNELS else BAD_ARGUMENT


@helper
def zd_decoder_size_for_calls(frames: int) -> int:
    longest = MAX_BLOCK_SAMPLES // exported().parameters.channels
    size = int(exported().decoder_size + min(frames, longest) * exported().decoder_frame_size)
    return size if frames > 0 else BAD_ARGUMENT


@helper
def zd_decoder_init(address: Address, size: int, join: int) -> int:
    if not address or size < CACHE_LINE + size_of(DECODER) + LEAST_BUFFER:
        return TOO_SMALL if address else BAD_ARGUMENT
    claim(address, size, OWNER, size_of(DECODER))
    decoder = record_at(aligned(address), DECODER)
    decoder.state_at, decoder.searching, decoder.window = (
        decoder.length - size_of(DECODER),
        join != 0,
        0xFFFFFFFF,
    )
    parser.expect_piece(decoder)
    return OK


@helper
def _failure(address: Address) -> int:
    if not claimed(address, OWNER):
        return BAD_ARGUMENT
    return int(record_at(aligned(address), DECODER).error)


@helper
def zd_decoder_push(address: Address, data: Address, size: int) -> int:
    failure = BAD_ARGUMENT if size < 0 or (size and not data) else _failure(address)
    if failure:
        return failure
    memory = bytes_at(aligned(address), claimed(address, OWNER))
    decoder = view(memory, DECODER)[0]
    used = parser.feed(decoder, memory[size_of(DECODER) :], bytes_at(data, size))
    decoder.error = min(used, OK)
    return used


@helper
def zd_decoder_pull(address: Address, samples: Address, dtype: int, room: int) -> int:
    failure = _failure(address) if samples and 0 <= dtype < len(pcm.SIZES) else BAD_ARGUMENT
    if failure:
        return failure
    memory = bytes_at(aligned(address), claimed(address, OWNER))
    decoder, size, done = view(memory, DECODER)[0], pcm.SIZES[dtype], 0
    if decoder.pending and room < decoder.channels:
        return TOO_SMALL
    while decoder.pending and room - done >= decoder.channels:
        frames = min(decoder.pending, room - done, pcm.SLICE) // decoder.channels
        count = frames * decoder.channels
        _decode(decoder, memory[size_of(DECODER) :], frames)
        _hand_over(decoder, decoder.samples[:count], dtype, bytes_at(samples + done * size, count * size))
        decoder.pending, done = decoder.pending - count, done + count
    return done


@helper
def zd_decoder_info(address: Address, info: Address) -> int:
    failure = _failure(address) if info else BAD_ARGUMENT
    if failure:
        return failure
    decoder = record_at(aligned(address), DECODER)
    words, dtype = view(bytes_at(info, 12), np.int32), decoder.parameters.dtype
    words[0], words[1], words[2] = decoder.samplerate, decoder.channels, dtype
    return OK


@helper
def zd_decoder_close(address: Address) -> int:
    failure = _failure(address)
    if failure:
        return failure
    decoder = record_at(aligned(address), DECODER)
    return CUT_SHORT if decoder.inside or decoder.filled or not decoder.channels else OK
