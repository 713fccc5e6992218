"""No delay, a fixed rate, and results that do not depend on how anything is cut."""

import copy
import json
import math
import pickle
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from signals import RATE, round_trip, sound

import zerodelay as zd

CODINGS = [{"effort": effort} for effort in ("fast", "normal", "best")]
CODINGS += [{"levels": 2}, {"levels": 5}, {"bits": 8}, {"mode": "universal"}, {"mode": "tracking"}]
each_coding = pytest.mark.parametrize("options", CODINGS, ids=str)
cuts = st.lists(st.integers(0, 3000), max_size=8).map(sorted)


@each_coding
def test_each_frame_comes_back_at_once_and_later_input_never_changes_it(options):
    samples = sound(300, 2)
    encoder, decoder = zd.SymbolEncoder(RATE, 2, **options), zd.SymbolDecoder(RATE, 2, **options)
    framer, parser, heard = zd.Encoder(RATE, 2, **options), zd.Decoder(), []
    for frame in samples:
        symbols = encoder.encode(frame)
        assert (symbols.shape, symbols.dtype) == ((2,), np.uint8)
        assert symbols.max() < encoder.levels
        heard.append(decoder.decode(symbols))
        assert np.array_equal(parser.decode(framer.encode(frame)), heard[-1:])
    samples[200:] = 30_000
    assert np.array_equal(round_trip(samples, **options)[:200], heard[:200])


def test_one_3_bit_sample_passes_in_six_bytes():
    encoder, decoder = zd.Encoder(RATE, 1, bits=3), zd.Decoder()
    decoder.decode(encoder.encode(b""))
    data = encoder.encode(np.int16(9000))
    assert len(data) == 6
    assert decoder.decode(data).shape == (1, 1)


def test_every_m_keeps_every_short_length():
    for levels in range(2, 257):
        for frames in (0, 1, 2, 3, 9):
            assert round_trip(sound(frames, 2), levels=levels).shape == (frames, 2)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.sampled_from(CODINGS), st.integers(1, 3), cuts, cuts)
def test_any_cutting_gives_the_same_samples(options, channels, sample_cuts, byte_cuts):
    samples, options = sound(3000, channels), options | {"restart_interval": 0.01}
    samples[1000:2100, 0] = 0
    encoder, decoder = zd.Encoder(RATE, channels, **options), zd.Decoder()
    data = b"".join(map(encoder.encode, np.split(samples, sample_cuts))) + encoder.close()
    parts = [decoder.decode(piece) for piece in np.split(np.frombuffer(data, np.uint8), byte_cuts)]
    decoder.close()
    assert np.array_equal(
        np.concatenate([part for part in parts if len(part)]), round_trip(samples, **options)
    )


def test_a_byte_at_a_time():
    samples, decoder = sound(500, 2), zd.Decoder()
    data = zd.encode(samples, RATE, restart_interval=0.003, tags={"title": "x"})
    parts = [decoder.decode(bytes([byte])) for byte in data]
    assert np.array_equal(np.concatenate([part for part in parts if len(part)]), zd.decode(data)[0])
    assert (decoder.samplerate, decoder.channels, decoder.tags) == (RATE, 2, {"title": "x"})


@each_coding
def test_the_decoder_gives_what_the_encoder_measured(options):
    samples, encoder = sound(40_000, 2), zd.Encoder(RATE, 2, measure=True, restart_interval=0.3, **options)
    errors = zd.decode(encoder.encode(samples) + encoder.close())[0] - samples.astype(float)
    assert encoder.snr == pytest.approx(10 * np.log10(np.sum(samples.astype(float) ** 2) / np.sum(errors**2)))


@pytest.mark.parametrize(("levels", "channels"), [(4, 1), (4, 2), (5, 1), (16, 2), (235, 1), (256, 2)])
def test_a_minute_is_within_1_5_percent_of_its_symbols(levels, channels):
    samples = sound(60 * RATE, channels)
    assert 8 * len(zd.encode(samples, RATE, levels=levels)) <= 1.015 * samples.size * math.log2(levels)


@pytest.mark.parametrize("dtype", ["int16", "int32", "float32", "float64"])
def test_awkward_arrays_and_cut_pcm_give_the_same_stream(dtype):
    samples = sound(500, 2, dtype)
    data, frozen = zd.encode(samples, RATE), samples.copy()
    frozen.flags.writeable = False
    swapped = samples.astype(samples.dtype.newbyteorder(">"))
    for awkward in frozen, swapped, np.asfortranarray(samples), samples.repeat(2, axis=0)[::2]:
        assert zd.encode(awkward, RATE) == data
    encoder, pcm = zd.Encoder(RATE, 2, dtype), samples.tobytes()
    pieces = [encoder.encode(pcm[start : start + 7]) for start in range(0, len(pcm), 7)]
    assert np.array_equal(zd.decode(b"".join(pieces) + encoder.close())[0], zd.decode(data)[0])


def test_symbol_coders_are_built_from_their_configuration():
    samples = sound(999)
    for options in {"levels": 9, "seed": 5, "effort": "best"}, {"mode": "universal", "grid": 20, "block": 90}:
        encoder = zd.SymbolEncoder(8000, 1, **options)
        twin, decoder = (
            zd.SymbolEncoder.from_config(encoder.config),
            zd.SymbolDecoder.from_config(encoder.config),
        )
        assert np.array_equal(decoder.decode(encoder.encode(samples)), round_trip(samples, 8000, **options))
        decoded = zd.SymbolDecoder.from_config(twin.config).decode(twin.encode(samples))
        assert np.abs(decoded - samples.astype(float)).mean() < 2000


@each_coding
@pytest.mark.parametrize("clone", [copy.copy, copy.deepcopy, lambda coder: pickle.loads(pickle.dumps(coder))])
def test_stream_objects_can_be_cloned_in_mid_stream(options, clone):
    first, second = np.split(sound(3000, 2), [1234])

    def through_packets(decoder, datagrams):
        for datagram in datagrams:
            decoder.push(datagram)
        return decoder.pull(len(first))

    for encoder, decoder, decode in (
        (zd.SymbolEncoder(RATE, 2, **options), zd.SymbolDecoder(RATE, 2, **options), zd.SymbolDecoder.decode),
        (zd.Encoder(RATE, 2, **options), zd.Decoder(), zd.Decoder.decode),
        (zd.PacketEncoder(RATE, 2, **options), zd.PacketDecoder(RATE, 2), through_packets),
    ):
        decode(decoder, encoder.encode(first))
        twins = clone(encoder), clone(decoder)
        assert np.array_equal(
            decode(twins[1], twins[0].encode(second)), decode(decoder, encoder.encode(second))
        )


READINESS = """
import json, sys, numpy as np, zerodelay as zd
from numba.core import event

options = json.loads(sys.argv[1])
kinds = zd.Encoder, zd.PacketEncoder, zd.SymbolEncoder, zd.SymbolDecoder
encoder, sender, symbols, samples = (kind(8000, 2, **options) for kind in kinds)
decoder, receiver = zd.Decoder(dtype="float32"), zd.PacketDecoder(8000, 2)
with event.install_recorder("numba:compiler_lock") as recorder:  # taken to load from the cache too
    for number, chunk in enumerate(np.random.default_rng(0).integers(-999, 999, (300, 80, 2), np.int16)):
        if number % 100 == 50:
            encoder.restart(), sender.reset()
        decoder.decode(encoder.encode(chunk)), samples.decode(symbols.encode(chunk))
        for datagram in sender.encode(chunk) if number % 7 > 1 else sender.encode(chunk)[:0]:
            receiver.push(datagram)
        receiver.pull(80)
print(len(recorder.buffer))
"""


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"mode": "universal"},
        {"mode": "tracking", "levels": 256},
        {"mode": "tracking", "grid": 20, "block": 2000},
    ],
    ids=str,
)
def test_nothing_compiles_after_construction(options):
    command = [sys.executable, "-c", READINESS, json.dumps(options)]
    assert subprocess.check_output(command, text=True).strip() == "0"


@pytest.mark.parametrize("options", [{}, {"salvage": True}, {"join": True}], ids=str)
@pytest.mark.parametrize(("name", "wrong"), [("samplerate", 8000), ("channels", 1)])
def test_a_decoder_refuses_another_rate_or_channel_count_before_it_builds_a_coder(
    monkeypatch, options, name, wrong
):
    data, form = zd.encode(sound(99, 2), RATE), {"samplerate": RATE, "channels": 2}
    assert zd.Decoder(**form, **options).decode(data).shape == (99, 2)
    with pytest.raises(zd.InputError, match=name):
        zd.Decoder(**{name: 0})
    decoder = zd.Decoder(**{name: wrong}, **options)
    monkeypatch.delattr("zerodelay.audio.mode.AudioMode.decoder")
    for _ in range(2):
        with pytest.raises(zd.StreamError, match=f"has {name}={form[name]} where .* {name}={wrong}"):
            decoder.decode(data)
