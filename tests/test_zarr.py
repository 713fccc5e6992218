"""Arrays in Zarr."""

import json
import pickle
import subprocess
import sys
import threading
import zlib

import numpy as np
import pytest
import zarr
from signals import sound

import zerodelay as zd
from zerodelay.stream.arrays import ArrayCoder

INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]


def walk(shape, dtype="int16", seed=0):
    steps = np.random.default_rng(seed).normal(size=shape) * 3
    return np.asarray(steps.cumsum(axis=0) if shape else steps).astype(dtype)


def create(like, codec=None, store=None, **options):
    options = {"chunks": like.shape, "compressors": None} | options
    codec, store = codec or zd.ZarrCodec(), {} if store is None else store
    return zarr.create_array(store, shape=like.shape, dtype=like.dtype, serializer=codec, **options)


def stored(values, codec=None, **options):
    array = create(values, codec, **options)
    array[...] = values
    return array


def bits(values, codec=None, **options):
    """A value, without the metadata."""
    stored(values, codec, store=(store := {}), **options)
    return 8 * sum(len(data) for key, data in store.items() if key != "zarr.json") / values.size


def worst(values, decoded):
    """In Python's numbers, which neither wrap nor round to float32."""
    return np.abs(values.astype(object) - decoded.astype(object)).max()


def python(code, folder):
    return subprocess.run(
        [sys.executable, "-c", code], cwd=folder, capture_output=True, text=True, check=False
    )


@pytest.mark.parametrize(
    ("shape", "chunks"),
    [
        ((), ()),
        ((0,), (10,)),
        ((100, 0), (100, 1)),
        ((1,), (1,)),
        ((1000,), (300,)),
        ((500, 65), (200, 65)),
        ((300, 384), (300, 384)),
        ((300, 5, 7), (128, 3, 4)),
        ((63, 9, 11), (63, 9, 11)),
        ((3, 40, 50), (1, 40, 50)),
    ],
    ids=str,
)
def test_any_shape_comes_back(shape, chunks):
    values = walk(shape)
    values += 7  # Zarr does not store a chunk of zeros.
    assert np.array_equal(stored(values, chunks=chunks)[...], values)


@pytest.mark.parametrize("shape", [(), (0,), (100, 0), (0, 100)], ids=str)
def test_the_coder_alone_takes_empty_shapes(shape):
    values = np.ones(shape, "int16")
    assert np.array_equal(ArrayCoder().decode(ArrayCoder().encode(values), shape, values.dtype), values)


@pytest.mark.parametrize("dtype", ["<i2", ">i2", ">u4", ">f4"])
@pytest.mark.parametrize("layout", [{}, {"config": {"order": "F"}}, {"shards": (400, 6)}], ids=str)
def test_order_in_memory_and_shards_change_nothing(dtype, layout):
    values = np.asfortranarray(walk((700, 6)) + 1000).astype(dtype)
    array = stored(values, zd.ZarrCodec(max_error=0.5), chunks=(200, 3), **layout)
    assert np.array_equal(array[:], values)
    assert np.array_equal(zarr.open_array(array.store)[150:450, 2:5], values[150:450, 2:5])


def test_a_transpose_puts_time_first():
    values, filters = sound(4000, 4).T, [zarr.codecs.TransposeCodec(order=(1, 0))]
    assert np.array_equal(stored(values, filters=filters)[:], values)
    assert bits(values, filters=filters) == bits(values.T)


@pytest.mark.parametrize("max_error", [0, 0.9, 2, 100, 1e30])
@pytest.mark.parametrize("dtype", INTEGERS)
def test_integers_keep_the_bound_to_the_ends_of_their_range(dtype, max_error):
    limits, random = np.iinfo(dtype), np.random.default_rng(0)
    near = random.integers(0, 8, 600).astype(dtype)
    noise = random.integers(limits.min, limits.max, 600, dtype, endpoint=True)
    values = np.stack([limits.min + near, limits.max - near, limits.max // 2 - 3 + near, near, noise], axis=1)
    assert worst(values, stored(values, zd.ZarrCodec(max_error=max_error))[:]) <= max_error
    assert bits(values, zd.ZarrCodec(max_error=max_error)) < 0.7 * limits.bits


@pytest.mark.parametrize(
    ("dtype", "offset"), [("uint16", 2**15), ("uint32", 2**31), ("int64", 0), ("uint64", 2**62)]
)
def test_an_offset_or_a_wider_dtype_costs_little(dtype, offset):
    values = sound(20_000, 2)
    assert bits((values.astype("int64") + offset).astype(dtype)) < 1.03 * bits(values)


def test_many_channels_cost_no_more_than_a_stream_of_few():
    values = walk((2000, 384))
    assert bits(values) < 1.02 * 8 * len(zd.encode(values[:, :64], 48_000, lossless=True)) / (2000 * 64)


def test_short_chunks_and_noise_do_not_grow():
    assert bits(walk((8, 384))) < 8
    assert bits(np.random.default_rng(0).integers(0, 256, (100, 100), "uint8")) < 8.1


@pytest.mark.parametrize("max_error", [1e-25, 1e-6, 1e-3, 0.3, 1e6])
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_floats_keep_the_bound_at_any_size(dtype, max_error):
    limits = np.finfo(dtype)
    values = (sound(500, 5, "float64") * [1, 1e-22, 1e4, 1, 1] + [0, 0, 0, 30, 60_000]).astype(dtype)
    values[100:104, 0] = limits.max, limits.min, limits.smallest_subnormal, -0.0
    array = stored(values, zd.ZarrCodec(max_error=max_error))
    assert worst(values, array[:]) <= max_error
    array[:] = array[:]
    assert worst(values, array[:]) <= max_error


@pytest.mark.parametrize(("dtype", "max_error"), [("int16", 2), ("float32", 1e-3), ("float64", 1e-12)])
def test_the_bound_saves_about_as_much_as_in_a_stream(dtype, max_error):
    values = sound(20_000, 2, dtype)
    stream = 8 * len(zd.encode(values, 48_000, max_error=max_error)) / values.size
    assert bits(values, zd.ZarrCodec(max_error=max_error)) < 1.05 * stream + 0.1


@pytest.mark.parametrize(("dtype", "max_error"), [("int16", 3), ("float32", 0.01)])
@pytest.mark.parametrize("layout", [{}, {"shards": (600, 3)}], ids=str)
def test_errors_do_not_pile_up_as_a_chunk_is_rewritten(dtype, max_error, layout):
    values, other = sound(600, 3, dtype), sound(600, 3, dtype, seed=1)
    array = stored(values, zd.ZarrCodec(max_error=max_error), chunks=(300, 3), **layout)
    untouched = array[200:]
    for start in range(0, 200, 10):
        array[start : start + 10] = values[start : start + 10] = other[start : start + 10]
    assert worst(values, array[:]) <= max_error
    assert np.array_equal(array[200:], untouched)


@pytest.mark.parametrize(
    ("dtype", "fill"),
    [("float32", np.nan), ("float64", -np.inf), ("float32", 9.96921e36), ("float64", 0.1), ("int16", -9999)],
)
def test_the_fill_value_comes_back_exactly_and_pads_cheaply(dtype, fill):
    values, codec = walk((5000, 2), dtype), zd.ZarrCodec(max_error=2)
    array = create(values, codec, chunks=(4000, 2), fill_value=fill)
    array[1000:4500] = values[1000:4500]
    assert worst(values[1000:4500], array[1000:4500]) <= 2
    array.resize((8000, 2))
    assert np.array_equal(np.r_[array[:1000], array[4500:]], np.full((4500, 2), fill, dtype), equal_nan=True)
    assert bits(values, codec, chunks=(10_000, 2), fill_value=fill) < 1.25 * bits(values, codec)


@pytest.mark.parametrize("options", [{"max_error": 2**-16}, {"subtype": "PCM_16"}], ids=str)
def test_values_that_are_not_finite_are_kept(options):
    values = (sound(3000, 2) / 2**15).astype("float32")
    values[::97, 0], values[5, 1], values[-1] = np.nan, np.inf, -np.inf
    assert np.array_equal(stored(values, zd.ZarrCodec(**options))[:], values, equal_nan=True)
    assert bits(values, zd.ZarrCodec(**options)) < bits(sound(3000, 2)) + 0.5


def test_floats_off_their_subtypes_grid_are_refused():
    with pytest.raises(zd.InputError, match="max_error"):
        stored(sound(100, 1, "float32"), zd.ZarrCodec(subtype="PCM_16"))


@pytest.mark.parametrize("layout", [{}, {"shards": (10,)}], ids=str)
@pytest.mark.parametrize(
    ("dtype", "remedy"),
    [
        ("float32", "max_error"),
        ("bool", "integers"),
        ("complex64", "integers"),
        ("datetime64[s]", "integers"),
    ],
)
def test_what_cannot_be_coded_is_refused_at_creation(dtype, remedy, layout):
    with pytest.raises(zd.InputError, match=remedy):
        create(np.zeros(10, dtype), **layout)


@pytest.mark.parametrize(
    "options",
    [
        {"max_error": -1},
        {"max_error": np.nan},
        {"max_error": "2"},
        {"max_error": 1, "lossless": True},
        {"lossless": False},
        {"effort": "most"},
        {"subtype": "PCM_12"},
        {"samplerate": 0},
        {"bitrate": 256_000},
    ],
    ids=str,
)
def test_bad_options_are_refused_by_name(options):
    with pytest.raises(zd.InputError, match=next(iter(options))):
        zd.ZarrCodec(**options)


def test_options_are_stored_and_used(tmp_path):
    values, codec = sound(3000), zd.ZarrCodec(max_error=np.int16(2), effort="fast", samplerate=8000)
    stored(values, codec, store=tmp_path)
    configuration = {"max_error": 2, "effort": "fast", "learn": True, "samplerate": 8000}
    metadata = json.loads((tmp_path / "zarr.json").read_text())
    assert metadata["codecs"] == [{"name": "zerodelay", "configuration": configuration}]
    assert zarr.open_array(tmp_path).serializer == codec == pickle.loads(pickle.dumps(codec))
    assert bits(values, zd.ZarrCodec(effort="fast")) != bits(values, zd.ZarrCodec(lossless=True))


def test_damage_anywhere_is_a_stream_error(tmp_path):
    values = walk((100, 2), "float32")
    values[50] = np.nan
    array, chunk = stored(values, zd.ZarrCodec(max_error=1), store=tmp_path), tmp_path / "c" / "0" / "0"
    data = chunk.read_bytes()
    flips = [data[:at] + bytes([data[at] ^ 4]) + data[at + 1 :] for at in range(0, len(data), 5)]
    for damaged in *flips, data[:-1], data[:3], data + b"\0", bytes(4), bytes(len(data)):
        chunk.write_bytes(damaged)
        with pytest.raises(zd.StreamError):
            array[:]


def test_damage_under_a_good_checksum_is_a_stream_error_too():
    values, coder = walk((100, 2), "float32"), ArrayCoder(max_error=1)
    values[50] = np.nan
    body = coder.encode(values)[:-4]
    for damaged in *(body[:length] for length in range(len(body))), b"\xff" * 9 + b"\1", b"\3abc\0":
        with pytest.raises(zd.StreamError):
            coder.decode(damaged + zlib.crc32(damaged).to_bytes(4, "little"), values.shape, values.dtype)


@pytest.mark.parametrize("shape", [(99, 2), (101, 2), (100, 3), (100, 130), (200,)], ids=str)
def test_a_chunk_of_another_shape_is_a_stream_error(shape):
    with pytest.raises(zd.StreamError):
        ArrayCoder().decode(ArrayCoder().encode(walk((100, 2))), shape, np.dtype("int16"))


def test_chunks_are_coded_side_by_side(monkeypatch):
    """On the event loop, the first would wait for the second in vain."""
    both, values = threading.Barrier(2, timeout=20), walk((200,))

    def meeting(method):
        return lambda *arguments: (both.wait(), method(*arguments))[1]

    for name in "encode", "decode":
        monkeypatch.setattr(ArrayCoder, name, meeting(getattr(ArrayCoder, name)))
    assert np.array_equal(stored(values, chunks=(100,))[:], values)


def test_a_fresh_process_finds_the_codec(tmp_path):
    stored(values := walk((500, 3)), store=tmp_path / "a.zarr")
    result = python("import zarr; print(zarr.open_array('a.zarr')[:].tolist())", tmp_path)
    assert result.stdout.strip() == str(values.tolist()), result.stderr


def test_only_the_codec_needs_zarr(tmp_path):
    result = python("import sys; sys.modules['zarr'] = None; from zerodelay import *; ZarrCodec()", tmp_path)
    assert result.stderr.splitlines()[-1].startswith("ImportError: ZarrCodec needs Zarr 3: pip install")
