"""`lossless` and `max_error`: promises about every sample."""

import io
import pickle
from pipes import Pipe

import numpy as np
import pytest
from ablation import channels_of
from floating_point import needs_flushing, subnormals_flushed
from signals import RATE, as_dtype, round_trip, sound, tone

import zerodelay as zd
from zerodelay.bitstream.container import StreamWriter

PRECISIONS = [
    ("int16", "PCM_U8", 8),
    ("int16", "PCM_S8", 8),
    ("int16", "PCM_16", 16),
    ("int32", "PCM_16", 16),
    ("int32", "PCM_24", 24),
    ("int32", "PCM_32", 32),
    ("float32", "PCM_U8", 8),
    ("float32", "PCM_16", 16),
    ("float32", "PCM_24", 24),
    ("float64", "PCM_24", 24),
    ("float64", "PCM_32", 32),
]
EFFORTS = ["fast", "normal", "best"]


def awkward(frames=1500):
    """One hard case after another, in two channels, at a full scale of 1."""
    noise = np.random.default_rng(0).uniform(-1, 1, frames)
    parts = [
        np.resize([1.0, -1.0], frames),
        sound(frames, 1, "float64")[:, 0],
        np.zeros(frames),
        noise,
        noise * 2.0**-14,
        np.ones(frames),
        np.sign(tone(frames, 441)),
        np.where(np.arange(frames) % 499, 0, -1.0),
        tone(frames, 1000),
    ]
    return np.stack([np.concatenate(parts), -np.concatenate(parts[::-1])], axis=1)


def on_grid(signal, dtype, bits):
    top = 2.0 ** (bits - 1)
    return as_dtype(np.rint(signal * top).clip(-top, top - 1) / top, dtype)


def bits_of(samples, rate=RATE, **options):
    return 8 * len(zd.encode(samples, rate, **options)) / samples.size


def worst(samples, decoded):
    assert (decoded.dtype, decoded.shape) == (samples.dtype, samples.shape)
    return np.abs(decoded.astype(np.longdouble) - samples).max()


@pytest.mark.parametrize("effort", EFFORTS)
@pytest.mark.parametrize(("dtype", "subtype", "bits"), PRECISIONS)
def test_every_precision_is_exact(dtype, subtype, bits, effort):
    samples = on_grid(awkward(), dtype, bits)
    data = zd.encode(samples, RATE, lossless=True, subtype=subtype, effort=effort, restart_interval=0.1)
    assert worst(samples, zd.decode(data)[0]) == 0
    found = zd.info(io.BytesIO(data), verify=True)
    assert (found.lossless, found.subtype, found.frames) == (True, subtype, len(samples))


@pytest.mark.parametrize("rate", [1, 8000, 192_000])
@pytest.mark.parametrize("shape", [(0,), (0, 2), (1,), (1, 64), (2, 3), (700, 64), (33_000,)], ids=str)
def test_every_shape_is_exact(shape, rate):
    samples = np.random.default_rng(0).integers(-(2**31), 2**31, shape, "int32")
    decoded = round_trip(samples, rate, lossless=True)
    assert np.array_equal(decoded, samples)


@pytest.mark.parametrize(("dtype", "subtype", "bits"), PRECISIONS)
def test_full_scale_noise_grows_by_under_a_bit(dtype, subtype, bits):
    samples = on_grid(np.random.default_rng(0).uniform(-1, 1, 20_000), dtype, bits)
    assert bits_of(samples, lossless=True, subtype=subtype) < bits + 1


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_floats_on_the_grid_are_exact_above_full_scale_too(dtype):
    samples = (sound(4000, 2) / 2**15).astype(dtype)
    samples[1000:1006, 0] = 1, -3.5, 2.0**40, -(2.0**40), -0.0, 2.0**-15
    data = zd.encode(samples, RATE, lossless=True, subtype="PCM_16")
    assert worst(samples, zd.decode(data)[0]) == 0


@pytest.mark.parametrize("options", [{}, {"subtype": "FLOAT"}, {"subtype": "PCM_24"}], ids=str)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_other_floats_are_pointed_to_max_error(dtype, options):
    with pytest.raises(zd.InputError, match="max_error"):
        zd.encode(sound(100, 1, dtype), RATE, lossless=True, **options)


@pytest.mark.parametrize("goal", [{"lossless": True}, {"max_error": 1}], ids=str)
def test_integers_finer_than_their_subtype_are_refused_and_the_encoder_goes_on(goal):
    samples = on_grid(sound(2000, 1, "float64"), "int32", 24)
    encoder = zd.Encoder(RATE, 1, "int32", subtype="PCM_24", **goal)
    data = encoder.encode(samples[:1000])
    with pytest.raises(zd.InputError, match="frame 1003"):
        encoder.encode(samples[1000:1005] + np.int32([[0], [0], [0], [100], [0]]))
    assert worst(samples, zd.decode(data + encoder.encode(samples[1000:]) + encoder.close())[0]) == 0


@pytest.mark.parametrize(("dtype", "shift"), [("int16", 2), ("int32", 1), ("int32", 8), ("int32", 16)])
def test_wasted_bits_cost_nothing(dtype, shift):
    samples = sound(40_000, 2) // 2
    shifted = samples.astype(dtype) << shift
    assert worst(shifted, round_trip(shifted, lossless=True)) == 0
    assert bits_of(shifted, lossless=True) < 1.02 * bits_of(samples, lossless=True)


def test_wasted_bits_can_come_and_go_in_each_channel():
    plain = sound(60_000, 2) // 2
    samples = plain.astype("int32") << 16
    samples[20_000, 0] += 1
    samples[30_000:31_000, 1] += np.arange(1000, dtype="int32")
    assert worst(samples, round_trip(samples, lossless=True)) == 0
    assert bits_of(samples, lossless=True) < bits_of(plain, lossless=True) + 1.5


@pytest.mark.parametrize("goal", [{"lossless": True}, {"max_error": 2}], ids=str)
@pytest.mark.parametrize("level", [0, 1, -32768])
def test_silence_and_a_constant_are_nearly_free(level, goal):
    assert bits_of(np.full((3 * RATE, 2), level, "int16"), **goal) < 0.05


def test_a_copied_channel_is_nearly_free():
    samples = sound(40_000)
    assert bits_of(np.repeat(samples, 2, axis=1), lossless=True) < 0.6 * bits_of(samples, lossless=True)


def test_lossless_samples_can_be_read_in_a_wider_dtype():
    samples = sound(5000, 2)
    data = zd.encode(samples, RATE, lossless=True)
    assert np.array_equal(zd.decode(data, dtype="int32")[0], samples.astype("int32") << 16)
    assert np.array_equal(zd.decode(data, dtype="float32")[0], samples / 2**15)


@pytest.mark.parametrize("wrong", [0, 1, 3], ids=["first", "second", "last"])
@pytest.mark.parametrize("opened", [io.BytesIO, Pipe])
def test_verifying_compares_the_samples_with_their_checksum(monkeypatch, opened, wrong):
    """Every byte's own CRC is right, as it would be if the two ends' arithmetic differed."""
    write, numbers = StreamWriter.sample_checksum, iter(range(4))
    monkeypatch.setattr(
        StreamWriter, "sample_checksum", lambda self, value: write(self, value ^ (next(numbers) == wrong))
    )
    data = zd.encode(sound(32_000, 2), 8000, lossless=True, restart_interval=1)
    assert zd.info(opened(data)).frames == 32_000
    with pytest.raises(zd.StreamError, match="checksum"):
        zd.info(opened(data), verify=True)


def test_the_checksum_lasts_through_raw_bytes_pickling_restarts_and_changes():
    samples, encoder = sound(6000, 2), zd.Encoder(RATE, 2, lossless=True)
    pcm = samples.astype("<i2").tobytes()
    data = encoder.encode(pcm[:3001]) + encoder.encode(pcm[3001:4000])
    encoder = pickle.loads(pickle.dumps(encoder))
    data += encoder.encode(np.asfortranarray(samples[1000:2000]).astype(">i2"))
    encoder.reset()
    data += encoder.encode(samples[2000:3000])
    encoder.change(bits=4)
    encoder.change(lossless=True)
    data += encoder.encode(samples[3000:])
    encoder.change(bits=4)
    data += encoder.close()
    assert zd.info(io.BytesIO(data), verify=True).frames == len(samples)
    assert np.array_equal(zd.decode(data)[0], samples)


@pytest.mark.parametrize("max_error", [0, 1e-9, 0.99, 1, 2.5, 255, 256, 40_000, 2**31, 2**41])
@pytest.mark.parametrize(("dtype", "subtype", "bits"), PRECISIONS[:6])
def test_max_error_holds_for_integers(dtype, subtype, bits, max_error):
    samples = on_grid(awkward(), dtype, bits)
    assert worst(samples, round_trip(samples, max_error=max_error, subtype=subtype)) <= max_error


@pytest.mark.parametrize("max_error", [1e-30, 1e-15, 3e-8, 1e-4, 0.3, 1e6, 2**41])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    ("gain", "offset"), [(1, 0), (1e-25, 0), (1e-42, 0), (2**40, 0), (1, 101_325), (1e-3, -1e12)]
)
def test_max_error_holds_for_floats_of_any_size_on_any_offset(gain, offset, dtype, max_error):
    samples = (awkward(500) * gain + offset).astype(dtype)
    assert worst(samples, round_trip(samples, max_error=max_error, restart_interval=0.04)) <= max_error


@pytest.mark.parametrize(
    "options", [{"effort": "fast"}, {"effort": "best"}, {"shaping": 2}, {"learn": False}], ids=str
)
@pytest.mark.parametrize(("dtype", "max_error"), [("int16", 3), ("int32", 1000), ("float32", 1e-4)])
def test_no_option_loosens_the_bound(dtype, max_error, options):
    samples = as_dtype(awkward(), dtype)
    assert worst(samples, round_trip(samples, 8000, max_error=max_error, **options)) <= max_error


def test_a_subtype_does_not_loosen_the_bound_on_floats():
    samples = sound(3000, 1, "float32")
    assert worst(samples, round_trip(samples, max_error=1e-6, subtype="PCM_16")) <= 1e-6


@pytest.mark.parametrize(
    ("dtype", "offset"), [("int16", 20_000), ("int32", -(2**31) + 10**4), ("float32", 1e5), ("float64", 1e11)]
)
def test_an_offset_costs_little(dtype, offset):
    samples = sound(40_000).astype(dtype)
    assert bits_of(samples + offset, max_error=2) < bits_of(samples, max_error=2) + 0.1


@pytest.mark.parametrize("steps", [0.5, 1, 2, 3, 8])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_floats_that_were_integers_cost_what_those_do(dtype, steps):
    samples = sound(20_000)
    floats = (samples / 2**15).astype(dtype)
    assert bits_of(floats, max_error=steps / 2**15) < bits_of(samples, max_error=steps) + 0.7


@pytest.mark.parametrize("gain", [1e-20, 1e-9, 1e9])
def test_the_units_of_floats_do_not_change_the_size(gain):
    samples = sound(20_000, 1, "float64")
    assert bits_of(samples * gain, max_error=1e-4 * gain) < bits_of(samples, max_error=1e-4) + 0.1


def test_each_doubling_of_the_bound_saves_a_bit():
    samples = sound(20_000, 2, "float64")
    sizes = [bits_of(samples, max_error=2.0**-power) for power in range(24, 11, -4)]
    assert np.diff(sizes) == pytest.approx(-4, abs=0.1)


def test_a_bound_beyond_the_signal_is_nearly_free():
    assert bits_of(sound(3 * RATE, 2), max_error=30_000) < 0.05


@needs_flushing
@pytest.mark.parametrize(
    ("levels", "goal"),
    [
        ([1e-11, 1e10], {"max_error": 1e-12}),
        ([1e-7, 1e12], {"bitrate": 4e5}),
        ([1e-40, 1], {"max_error": 1e-3}),
    ],
)
def test_channels_far_apart_in_level_decode_alike_where_subnormals_are_flushed(levels, goal):
    samples = (np.random.default_rng(0).uniform(-1, 1, (3000, 2)) * levels).astype("float32")
    data = zd.encode(samples, 44100, effort="best", **goal)
    usual, _ = zd.decode(data)
    with subnormals_flushed():
        flushed, _ = zd.decode(data, workers=1)
    assert usual.tobytes() == flushed.tobytes()


def test_the_greatest_jumps_in_level_do_not_overflow_the_predictor():
    levels = np.where(np.arange(3000)[:, None] % 300 < 200, 1e-11, 1e9)
    encoder = zd.Encoder(44100, 2, "float64", effort="best", max_error=1e-12)
    for chunk in np.split(np.random.default_rng(0).uniform(-1, 1, (3000, 2)) * levels, 100):
        encoder.encode(chunk)
        assert np.isfinite(channels_of(encoder._coder)["predictor"]["long"]["energy"]).all()
