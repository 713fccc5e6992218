"""The exported encoder writes Python's bytes."""

import numpy as np
import pytest
from exported import Refused
from signals import sound

import zerodelay as zd
from zerodelay.core.output import converted
from zerodelay.export.interface import BAD_ARGUMENT, BAD_SAMPLE, TOO_SMALL

BUILDS = [
    ("c", "fixed"),
    ("c", "bitrate"),
    ("c", "lossless"),
    ("wasm32", "fixed"),
    ("wasm32", "bitrate"),
    ("wasm32", "largest"),
]


def by_python(library, calls):
    encoder = zd.Encoder(*library.form, **library.options)
    results = [encoder.restart() if frames is None else encoder.encode(frames) for frames in calls]
    return [*(data for data in results if data is not None), encoder.close()]


def source(library, frames):
    """With digital silence, which is muted, and then full-scale noise."""
    _, channels, dtype = library.form
    samples = sound(frames, channels)
    samples[9000:14_000] = 0
    samples[14_000:15_000] = np.random.default_rng(0).integers(-(2**15), 2**15, (1000, channels))
    return converted(samples, dtype) * np.where(samples == 0, -1, 1).astype(dtype)  # Floats get -0.


@pytest.mark.parametrize("build", BUILDS, ids="-".join)
def test_calls_of_any_size_give_pythons_bytes(built, build):
    library = built(*build)
    calls = np.split(
        source(library, 330_000), np.cumsum([0, 1, 1, 63, 127, 128, 0, 129, 700, 9000, 64, 40_000])
    )
    for place in 9, 8, 4, 0:
        calls.insert(place, None)
    assert library.encode(calls) == by_python(library, calls)


@pytest.mark.parametrize("build", BUILDS, ids="-".join)
def test_an_empty_stream_is_whole(built, build):
    library = built(*build)
    state, data = library.encoder(), library.area(library("zd_encode_bound", 0))
    assert data[: library("zd_encoder_close", state, data, len(data))].tobytes() == by_python(library, [])[0]
    library.release()


@pytest.mark.parametrize("bad", [np.nan, np.inf, 2.0**41, 0.1])
def test_a_refused_call_changes_nothing(built, bad):
    library = built("c", "lossless")
    state, data = library.encoder(), library.area(library("zd_encode_bound", 300))
    good = converted(sound(300, 3), "float32")
    pcm, spoiled = library.copy(good), library.copy(good)
    spoiled[-1] = bad
    for expected, *arguments in (
        (BAD_SAMPLE, spoiled, 300, data, len(data)),
        (TOO_SMALL, pcm, 300, data, len(data) - 1),
        (BAD_ARGUMENT, pcm, -1, data, len(data)),
        (BAD_ARGUMENT, pcm, 2**31 - 1, data, len(data)),
        (BAD_ARGUMENT, 0, 300, data, len(data)),
        (BAD_ARGUMENT, pcm, 300, 0, len(data)),
    ):
        with pytest.raises(Refused, check=lambda refusal, expected=expected: refusal.code == expected):
            library("zd_encode", state, *arguments)
    assert (
        data[: library("zd_encode", state, pcm, 300, data, len(data))].tobytes()
        == by_python(library, [good])[0]
    )
    library("zd_encoder_close", state, data, len(data))
    with pytest.raises(Refused):
        library("zd_encode", state, pcm, 300, data, len(data))
    library.release()
