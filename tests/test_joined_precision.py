"""A stream joined to a coarser one is never rounded unasked."""

import io
import pickle
from pipes import Pipe

import numpy as np
import pytest
from signals import RATE, sound

import zerodelay as zd

FRAMES = 500


def stream(dtype, subtype=None):
    return zd.encode(sound(FRAMES, 2, dtype), RATE, subtype=subtype)


def unlisted_ways(data, **options):
    """Each way of decoding that cannot see the later streams beforehand."""
    return (
        lambda: zd.Decoder(**options).decode(data),
        lambda: zd.read(Pipe(data), **options)[0],
        lambda: zd.read(Pipe(data, 100), **options)[0],
        lambda: zd.Reader(io.BytesIO(data[:-1]), salvage=True, **options).read(),
    )


@pytest.mark.parametrize(
    ("first", "second", "needed"),
    [
        (["int16"], ["int32", "PCM_24"], "int32"),
        (["int16"], ["float32"], "float32"),
        (["int16"], ["float32", "PCM_16"], "float32"),
        (["int32"], ["float32"], "float64"),
        (["float32"], ["int32"], "float64"),
        (["float32"], ["float64"], "float64"),
    ],
    ids=str,
)
def test_a_finer_stream_names_the_dtype_that_gives_it_as_from_a_file(first, second, needed):
    data = stream(*first) + stream(*second)
    for decode in unlisted_ways(data):
        with pytest.raises(zd.StreamError, match=f'frame {FRAMES} on .* give dtype="{needed}"'):
            decode()
    for decode in unlisted_ways(data, dtype=needed):
        assert np.array_equal(decode(), zd.decode(data)[0])
    assert zd.info(Pipe(data), verify=True).frames == 2 * FRAMES


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (["int16", "PCM_U8"], ["int16"]),
        (["int16"], ["int32", "PCM_16"]),
        (["int32"], ["int16"]),
        (["float32"], ["int32", "PCM_24"]),
    ],
    ids=str,
)
def test_a_stream_that_the_first_dtype_holds_comes_whole(first, second):
    data = stream(*first) + stream(*second)
    exact = zd.decode(data, dtype="float64")[0]
    for decode in unlisted_ways(data):
        samples = decode()
        full_scale = 1 if samples.dtype.kind == "f" else -float(np.iinfo(samples.dtype).min)
        assert np.array_equal(samples / full_scale, exact)


@pytest.mark.parametrize(
    ("first", "second", "needed"),
    [(["int16", "PCM_U8"], ["int16"], "PCM_16"), (["int32"], ["float32"], "DOUBLE")],
    ids=str,
)
def test_an_output_chosen_from_the_first_subtype_can_refuse_a_finer_one(first, second, needed):
    data = stream(*first) + stream(*second)
    piped, listed = zd.Reader(Pipe(data)), zd.Reader(io.BytesIO(data))
    for reader in piped, listed:
        reader.dtype = "float64"
        reader.refuse_finer_streams()
    assert (listed.subtype, len(listed.read())) == (needed, 2 * FRAMES)
    assert len(next(iter(piped))) == FRAMES
    for _ in range(2):
        with pytest.raises(zd.PrecisionError, match=f"^the stream from frame {FRAMES} on") as caught:
            piped.read()
        assert pickle.loads(pickle.dumps(caught.value)).subtype == needed
