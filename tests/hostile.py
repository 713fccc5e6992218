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
from vectors import PACKETS, STREAMS, data_of, datagrams_of

import zerodelay as zd
from zerodelay.bitstream import packets
from zerodelay.bitstream.container import StreamWriter
from zerodelay.bitstream.groups import packed_size
from zerodelay.bitstream.packing import pack
from zerodelay.bitstream.parser import DataBlock, Parser, Start
from zerodelay.cli.sources import open_source

SEEDS = [list(Parser().feed(data_of(name)))[:7] for name in STREAMS]
DATAGRAMS = [datagrams_of(name)[:40] for name in PACKETS]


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


def raw_stream(choose):
    decode_every_way(choose.spoil(choose.spoil(data_of(choose.one_of(STREAMS))[:1500])), choose)


def forged_stream(choose):
    writer, data, position = StreamWriter(), b"", 0
    for piece in choose.one_of(SEEDS):
        if isinstance(piece, Start):
            config = replace(piece.config, model=choose.spoil(piece.config.model))
            with suppress(zd.Error):
                config = config.from_bytes(choose.spoil(config.to_bytes()))
            restart = position + choose.one_of([0] * 9 + [1, 2**40]), choose.spoil(piece.state)
            data += writer.restart(config, *restart) if piece.tags is None else writer.header(config, {})
        elif isinstance(piece, DataBlock):
            shape = frames, _ = min(piece.frames, 32768 // config.channels), config.channels
            size = packed_size(frames * config.channels, config.levels)
            payload = choose.spoil(piece.payload).ljust(size, b"\0")[:size]
            if choose.below(4) == 3:  # One symbol over and over drives every state to its limit.
                payload = pack(
                    np.full(shape, choose.one_of([0, 1, config.levels - 1]), np.uint8), config.levels
                )
            data, position = data + writer.block(frames, payload), position + frames
    decode_every_way(data + writer.closing(position), choose)


def forged_packets(choose):
    number = choose.below(len(DATAGRAMS))
    decoder = zd.PacketDecoder(16000, (1, 24, 1)[number], "float32", buffer=choose.one_of([0, 0.02]))
    for usual in DATAGRAMS[number]:
        body = choose.spoil(choose.one_of([usual] * 7 + [b"", choose.one_of(DATAGRAMS[number])])[:-2])
        restart = len(body) > 6 and body[0] & 7 == packets.RESTART
        with suppress(zd.Error):
            decoder.push(
                body
                + crc_hqx(body, int.from_bytes(body[4:6], "little") if restart else 0xBEEF).to_bytes(
                    2, "little"
                )
            )
        samples = decoder.pull(frames := choose.one_of([97, 97, 0, 1, 500]))
        assert len(samples) == frames
        finite(samples)


def wav_header(choose):
    with tempfile.TemporaryDirectory() as folder, suppress(zd.Error), redirect_stderr(io.StringIO()):
        (path := Path(folder, "a.wav")).write_bytes(choose.spoil(choose.spoil(choose.one_of(WAVS))))
        with open_source(str(path)) as source:
            assert source.read().shape[1] == source.channels


TARGETS = {target.__name__: target for target in (raw_stream, forged_stream, forged_packets, wav_header)}
