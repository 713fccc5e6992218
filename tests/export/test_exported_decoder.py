"""The exported decoder gives Python's samples, and refuses what Python refuses."""

import random
from contextlib import suppress

import numpy as np
import pytest
from exported import Refused
from hostile import Choices, forged_bytes, spoiled_bytes
from signals import sound
from vectors import AUDIO_STREAMS, BROKEN, STREAMS, data_of, output_of

import zerodelay as zd
from zerodelay.bitstream.config import DTYPES
from zerodelay.bitstream.container import SYNC, StreamWriter
from zerodelay.export.interface import BAD_ARGUMENT, CUT_SHORT, DAMAGED, TOO_SMALL, UNSUPPORTED


def code_of(function, *arguments, **options):
    with pytest.raises(Refused) as refusal:
        function(*arguments, **options)
    return refusal.value.code


@pytest.mark.parametrize("name", AUDIO_STREAMS)
def test_vectors(library, name):
    data, expected = data_of(name), output_of(name)
    cuts = np.sort(np.random.default_rng(0).integers(0, len(data), 30))
    for way in {}, {"cuts": [*range(200), *cuts[cuts > 200]], "room": 67}:
        decoded = library.decode(data, expected.dtype, **way)
        assert decoded.tobytes() == expected.tobytes()
        assert len(decoded) == len(expected)


@pytest.mark.parametrize("name", BROKEN)
def test_broken_vectors(library, name):
    special = {"cut-in": CUT_SHORT, "no-closing": CUT_SHORT, "unknown": UNSUPPORTED}
    expected = next((code for word, code in special.items() if word in name), DAMAGED)
    assert code_of(library.decode, data_of(name), "int16") == expected


@pytest.mark.parametrize("name", sorted(set(STREAMS) - set(AUDIO_STREAMS)))
def test_the_other_modes_are_unsupported(library, name):
    assert code_of(library.decode, data_of(name), "int16") == UNSUPPORTED


@pytest.mark.parametrize("kind", ["bitrate", "lossless"])
def test_a_decoder_reads_every_vector_whatever_it_was_exported_for(built, kind):
    for name in AUDIO_STREAMS:
        assert (
            built("c", kind).decode(data_of(name), output_of(name).dtype).tobytes()
            == output_of(name).tobytes()
        )


@pytest.mark.parametrize("dtype", DTYPES)
def test_any_dtype_comes_as_python_gives_it(library, dtype):
    for name in "pcm-8", "pcm-24", "saturation", "float32-loud", "lossless-float-grid", "lossless-pcm-32":
        data = data_of(f"{name}.zdc")
        np.testing.assert_array_equal(
            library.decode(data, dtype), zd.Decoder(dtype=dtype).decode(data), strict=True
        )


def test_every_number_of_levels_unpacks(library):
    for levels in range(2, 257):
        data = zd.encode(sound(70, 2), 48_000, levels=levels)
        np.testing.assert_array_equal(library.decode(data, "int16"), zd.decode(data)[0])


@pytest.mark.parametrize("rate", [{}, {"lossless": True}], ids=str)
def test_it_joins_late(library, rate):
    data = zd.encode(sound(9000, 2), 48_000, restart_interval=0.05, **rate)
    for part in data[1:], data[700:], SYNC + b"R\xff\xff\0" + data[2000:], b"\0ZD" + data:
        expected = zd.Decoder(join=True).decode(part)
        assert 0 < len(expected) <= 9000
        np.testing.assert_array_equal(library.decode(part, "int16", join=True, cuts=[5, 900]), expected)
        assert code_of(library.decode, part, "int16") in (DAMAGED, CUT_SHORT)


def test_a_joiner_passes_over_chunks_that_it_does_not_know(library):
    data = zd.encode(sound(90, 2), 48_000)
    decoded = library.decode(StreamWriter().chunk(b"X", b"?") + data, "int16", join=True)
    np.testing.assert_array_equal(decoded, zd.decode(data)[0])


def test_joined_streams_follow_on_if_they_keep_their_form(library):
    first = zd.encode(sound(50, 2), 48_000)
    both = first + zd.encode(sound(90, 2, "int32"), 48_000, lossless=True)
    np.testing.assert_array_equal(library.decode(both, "int32"), zd.decode(both)[0])
    for other in zd.encode(sound(50, 1), 48_000), zd.encode(sound(50, 2), 44_100):
        assert code_of(library.decode, first + other, "int16") == UNSUPPORTED
    assert code_of(library.decode, first[:-32] + first, "int16") == CUT_SHORT
    assert code_of(library.decode, b"", "int16") == CUT_SHORT


@pytest.mark.parametrize("kind", ["fixed", "bitrate", "lossless"])
def test_the_stated_memory_holds_its_own_streams_with_any_tags(built, kind):
    library = built("c", kind)
    (rate, channels, dtype), size = library.form, library("zd_decoder_size_for_calls", 3000)
    encoder = zd.Encoder(rate, channels, dtype, tags={"lyrics": "la" * size}, **library.options)
    noise = np.random.default_rng(0).integers(-(2**15), 2**15, (3, 3000, channels))
    noise = (noise * {"int16": 1, "int32": 2**16, "float32": 2.0**-15}[dtype]).astype(dtype)
    data = b"".join([*(encoder.restart() or encoder.encode(frames) for frames in noise), encoder.close()])
    np.testing.assert_array_equal(library.decode(data, dtype, size=size), zd.decode(data)[0])
    assert code_of(library.decode, data_of("best-stereo.zdc"), dtype, size=40_000) == TOO_SMALL


def test_64_channels_of_the_largest_preset_fit(library):
    data = zd.encode(sound(600, 64), 48_000, effort="best", lossless=True, restart_interval=0.005)
    decoded = library.decode(data, "int16", size=library("zd_decoder_size", 64))
    np.testing.assert_array_equal(decoded, sound(600, 64))


def test_misuse_is_an_error_code(library):
    state, pcm, data = (
        library.area(1 << 20),
        library.area(8, "int16"),
        np.frombuffer(data_of("calls.zdc"), np.uint8),
    )
    state[:], data = 0, library.copy(data)
    assert code_of(library, "zd_decoder_push", state, data, 9) == BAD_ARGUMENT
    assert code_of(library, "zd_decoder_init", state, 100, 0) == TOO_SMALL
    assert code_of(library, "zd_decoder_init", 0, len(state), 0) == BAD_ARGUMENT
    library("zd_decoder_init", state, len(state), 0)
    for call in ("push", state, 0, 9), ("push", state, data, -1), ("pull", state, pcm, 4, 8), ("size", 65):
        assert code_of(library, f"zd_decoder_{call[0]}", *call[1:]) == BAD_ARGUMENT
    assert code_of(library, "zd_encoder_restart", state) == BAD_ARGUMENT
    taken = library("zd_decoder_push", state, data, len(data))
    assert library("zd_decoder_push", state, data[taken:], 9) == 0
    assert code_of(library, "zd_decoder_pull", state, pcm, 0, 0) == TOO_SMALL
    library.release()


@pytest.mark.parametrize("make", [spoiled_bytes, forged_bytes])
def test_mutated_streams_fare_as_in_python(library, make):
    generator, agreed = random.Random(0), 0
    for _ in range(400):
        data, expected = make(Choices(generator.randbytes(600))), None
        library.survives(data, Choices(generator.randbytes(30)))
        with suppress(zd.StreamError):
            decoder = zd.Decoder(dtype="float64")
            expected = np.concatenate([decoder.decode(data), decoder.close()])
        found = library.survives(data, Choices(b""))
        if isinstance(found, int):
            assert expected is None or found == UNSUPPORTED
        else:
            np.testing.assert_array_equal(found, expected)
            agreed += 1
    assert agreed > 20
