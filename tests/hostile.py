"""Turns any bytes into attacks on each parser, with checksums made right so that they reach the decoders.

Each target must return or raise `zd.Error`, and give only finite samples.
"""

import io
import tempfile
from binascii import crc_hqx
from contextlib import redirect_stderr, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import soundfile
from vectors import PACKETS, STREAMS, data_of, datagrams_of, output_of

import zerodelay as zd
from zerodelay.bitstream import packets, varint
from zerodelay.bitstream.audio_model import AudioModel
from zerodelay.bitstream.config import DTYPES, GOALS, LEAST_ERROR, MOST_ERROR, SUBTYPES
from zerodelay.bitstream.container import MAX_BYTES_A_SAMPLE, MAX_SAMPLES_A_BYTE, StreamWriter
from zerodelay.bitstream.groups import packed_size
from zerodelay.bitstream.packing import pack
from zerodelay.bitstream.parser import DataBlock, Parser, SampleChecksum, Start
from zerodelay.cli.sources import open_source

SEEDS = [list(Parser().feed(data_of(name)))[:7] for name in STREAMS]
DATAGRAMS = [datagrams_of(name)[:40] for name in PACKETS]
CHANNELS = [output_of(name).shape[1] for name in PACKETS]


def wav_seed(form, subtype):
    soundfile.write(file := io.BytesIO(), np.zeros((40, 2)), 8000, subtype, format=form)
    return file.getvalue()


WAVS = [
    wav_seed(*form) for form in [("WAV", "PCM_16"), ("WAVEX", "PCM_24"), ("RF64", "FLOAT"), ("WAV", "ULAW")]
]


class Choices:
    """Reads decisions from the fuzzer's bytes, and zeros after them."""

    def __init__(self, data):
        self._data = io.BytesIO(data)

    def below(self, limit):
        return int.from_bytes(self._data.read(1 if limit <= 256 else 3), "little") % max(limit, 1)

    def one_of(self, things):
        return things[self.below(len(things))]

    def noise(self, size):
        """A few of the fuzzer's bytes cannot fill a payload, so they seed it."""
        return np.random.default_rng(self.below(2**24)).bytes(size)

    def spoil(self, data):
        data = bytearray(data)
        for _ in range(self.one_of([0, 0, 0, 1, 1, 2, 5])):
            at, removed, added = (
                self.below(len(data)),
                *self.one_of([(1, 1), (1, 1), (1, 1), (4, 4), (0, 3), (9, 0)]),
            )
            data[at : at + removed] = self._data.read(added)
        return bytes(data)


def finite(samples):
    assert np.isfinite(samples).all()


def decode_every_way(data, choose):
    options = choose.one_of(
        [{}, {"salvage": True}, {"join": True}, {"start": 50, "stop": 999}, {"dtype": "float32"}]
    )
    with suppress(zd.Error), zd.Reader(io.BytesIO(data), workers=1, **options) as reader:
        finite(reader.read())
    with suppress(zd.Error):
        zd.info(io.BytesIO(data))


def spoiled_bytes(choose):
    return choose.spoil(choose.spoil(data_of(choose.one_of(STREAMS))[:1500]))


def raw_stream(choose):
    decode_every_way(spoiled_bytes(choose), choose)


def forged_config(config, choose):
    """Most spoiled configurations are refused at once, so most of these are kept valid."""
    if config.goal and choose.below(3) == 2:
        config = replace(
            config,
            goal=choose.one_of(GOALS),
            bitrate=1.0,
            max_error=choose.one_of([LEAST_ERROR, 0.3, MOST_ERROR]),
            dtype=choose.one_of(DTYPES),
            subtype=choose.one_of(SUBTYPES),
        )
    with suppress(zd.Error):
        spoiled = config.from_bytes(choose.spoil(config.to_bytes()))
        if spoiled.mode == "audio" and choose.below(8) < 7:
            AudioModel.of(spoiled)
        config = spoiled
    return config


def forged_symbols(payload, frames, config, choose):
    if choose.below(4) == 3:  # One symbol over and over drives every state to its limit.
        symbol = choose.one_of([0, 1, config.levels - 1])
        return pack(np.full((frames, config.channels), symbol, np.uint8), config.levels)
    size = packed_size(frames * config.channels, config.levels)
    return choose.spoil(payload).ljust(size, b"\0")[:size]


def forged_range_code(payload, least, most, choose):
    """Of `least` to `most` bytes. Those of 255 at the front are escapes, each with a statement."""
    payload = choose.spoil(payload)
    size = min(max(choose.one_of([len(payload)] * 3 + [least, most, choose.below(most)]), least), most)
    noise, escapes = choose.noise(size), b"\xff" * choose.one_of([2, 7, size // 2])
    payload = choose.one_of(
        [payload] * 3 + [noise, escapes + noise, escapes, bytes([choose.below(256)]) * size]
    )
    return payload.ljust(size, b"\0")[:size]


def forged_bytes(choose):
    writer, data, position = StreamWriter(), b"", 0
    for piece in choose.one_of(SEEDS):
        if isinstance(piece, Start):
            config = forged_config(piece.config, choose)
            restart = position + choose.one_of([0] * 9 + [1, 2**40]), choose.spoil(piece.state)
            data += writer.restart(config, *restart) if piece.tags is None else writer.header(config, {})
        elif isinstance(piece, DataBlock):
            frames = min(piece.frames, 32768 // config.channels)
            if config.goal:
                samples = frames * config.channels
                sizes = -(-samples // MAX_SAMPLES_A_BYTE), samples * MAX_BYTES_A_SAMPLE
                payload = forged_range_code(piece.payload, *sizes, choose)
            else:
                payload = forged_symbols(piece.payload, frames, config, choose)
            data, position = data + writer.block(frames, payload), position + frames
        elif isinstance(piece, SampleChecksum) and choose.below(4) == 3:  # Forged samples get no further.
            data += writer.sample_checksum(piece.value)
    return data + writer.closing(position)


def forged_stream(choose):
    decode_every_way(forged_bytes(choose), choose)


def session_in(datagram, otherwise):
    restart = len(datagram) > 6 and datagram[0] & 7 == packets.RESTART
    return int.from_bytes(datagram[4:6], "little") if restart else otherwise


def forged_packets(choose):
    number, session = choose.below(len(DATAGRAMS)), 0
    decoder = zd.PacketDecoder(16000, CHANNELS[number], "float32", buffer=choose.one_of([0, 0.02]))
    for usual in DATAGRAMS[number]:
        session = session_in(usual, session)
        body = choose.spoil(choose.one_of([usual] * 7 + [b"", choose.one_of(DATAGRAMS[number])])[:-2])
        if len(body) > 4 and choose.below(8) == 7:  # In format 2, the count and the payload's size are free.
            count = choose.one_of([0, 1, 97, 2000, 32768 // CHANNELS[number], 32769])
            head = (
                body[:4]
                if choose.below(2)
                else bytes([body[0], body[1] & ~7, *body[2:4]]) + varint.encode(count)
            )
            body = head + forged_range_code(body[4:], 0, 1198 - len(head), choose)
        with suppress(zd.Error):
            decoder.push(body + crc_hqx(body, session_in(body, session)).to_bytes(2, "little"))
        samples = decoder.pull(frames := choose.one_of([97, 97, 0, 1, 500]))
        assert len(samples) == frames
        finite(samples)


def wav_header(choose):
    with tempfile.TemporaryDirectory() as folder, suppress(zd.Error), redirect_stderr(io.StringIO()):
        (path := Path(folder, "a.wav")).write_bytes(choose.spoil(choose.spoil(choose.one_of(WAVS))))
        with open_source(str(path)) as source:
            assert source.read().shape[1] == source.channels


TARGETS = {target.__name__: target for target in (raw_stream, forged_stream, forged_packets, wav_header)}
