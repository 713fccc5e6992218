"""Shapes, dtypes, tags, files, and the errors for bad input."""

import io
import os

import numpy as np
import pytest
from signals import RATE, as_dtype, round_trip, snr, sound, tone

import zerodelay as zd


@pytest.mark.parametrize("dtype", ["int16", "int32", "float32", "float64"])
@pytest.mark.parametrize("shape", [(2000,), (2000, 1), (2000, 3), (2000, 64)])
def test_shape_and_dtype_come_back(dtype, shape):
    samples = sound(2000, np.prod(shape[1:], dtype=int), dtype).reshape(shape)
    decoded, rate = zd.decode(zd.encode(samples, 12345))
    assert (decoded.shape, decoded.dtype, rate) == (shape, dtype, 12345)
    assert snr(samples, decoded) > 25


def test_another_dtype_is_scaled_as_soundfile_scales_and_saturates():
    data = zd.encode(sound(999), RATE)
    whole = zd.decode(data)[0]
    assert np.array_equal(zd.decode(data, dtype="float32")[0], whole / 32768)
    assert np.array_equal(zd.decode(data, dtype="int32")[0], whole.astype(np.int32) << 16)
    single = zd.encode(sound(999, dtype="float32"), RATE)
    assert np.array_equal(zd.decode(single, dtype="float64")[0], zd.decode(single)[0])
    loud = zd.encode(tone(9999, 100, 3), RATE)
    assert zd.decode(loud)[0].max() == pytest.approx(3, rel=0.01)
    assert np.array_equal(zd.decode(loud, dtype="int16")[0], as_dtype(zd.decode(loud)[0]))


def test_info_tells_what_was_written(tmp_path):
    tags, path = {"title": "=Größe\n\x1b[2J 音", "": ""}, tmp_path / "a.zdc"
    options = {"levels": 11, "seed": 2**64 - 1, "effort": "fast", "subtype": "PCM_24", "channel_mask": 3}
    zd.write(path, sound(4410, 2, "int32"), RATE, tags=tags, **options)
    for found in zd.info(path), zd.info(path, verify=True):
        assert {name: getattr(found, name) for name in options} == options
        assert (found.tags, found.frames, found.duration, found.size) == (
            tags,
            4410,
            0.1,
            path.stat().st_size,
        )
    assert not (zd.read(path)[0] % 256).any()


def test_file_objects_are_used_from_where_they_stand():
    file, samples = io.BytesIO(), sound(9000)
    file.write(b"before")
    zd.write(file, samples, RATE, restart_interval=0.01)
    file.seek(6)
    assert np.array_equal(zd.read(file, start=5000)[0], round_trip(samples, restart_interval=0.01)[5000:])


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "a.zdc"
    path.write_bytes(b"old")
    with pytest.raises(zd.Error):
        zd.write(path, np.array([np.nan]), RATE)
    with pytest.raises(KeyboardInterrupt), zd.replacing(path) as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert [(entry.name, entry.read_bytes()) for entry in tmp_path.iterdir()] == [("a.zdc", b"old")]


@pytest.mark.skipif(os.name != "posix", reason="needs links and modes")
def test_writing_keeps_a_link_and_a_private_mode(tmp_path):
    target, link = tmp_path / "target", tmp_path / "link"
    target.touch(0o600)
    link.symlink_to(target)
    zd.write(link, sound(9), RATE)
    assert (link.is_symlink(), target.stat().st_mode & 0o777, zd.info(target).frames) == (True, 0o600, 9)


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf, 1e30])
def test_a_bad_sample_is_refused_by_position_and_the_encoder_goes_on(bad):
    samples, encoder = sound(70_000, 2, "float32"), zd.Encoder(RATE, 2, "float32")
    spoiled = samples[100:].copy()
    spoiled[60_000, 1] = bad
    data = encoder.encode(samples[:100])
    with pytest.raises(zd.InputError, match="frame 60100, channel 1"):
        encoder.encode(spoiled)
    data += encoder.encode(samples[100:]) + encoder.close()
    assert np.array_equal(zd.decode(data)[0], round_trip(samples))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"bits": 9}, "bits"),
        ({"bits": 2.5}, "bits"),
        ({"levels": 1}, "levels"),
        ({"bits": 4, "levels": 16}, "not both"),
        ({"mode": "mp3"}, "mode"),
        ({"effort": "max"}, "effort"),
        ({"seed": -1}, "seed"),
        ({"shaping": float("nan")}, "shaping"),
        ({"bitz": 3}, "bitz"),
        ({"value_range": (0, 1)}, "value_range"),
        ({"mode": "universal", "effort": "best"}, "effort"),
        ({"subtype": "VORBIS"}, "subtype"),
        ({"restart_interval": -1}, "restart_interval"),
        ({"tags": {"year": 1999}}, "text"),
        ({"tags": {"title": "\udc80"}}, "Unicode"),
        ({"tags": {"cover": "x" * 2**21}}, "at most"),
        ({"samplerate": 0}, "samplerate"),
        ({"samples": np.zeros(5, np.int64)}, "int64"),
        ({"samples": np.zeros((2, 999), np.int16)}, "frames, channels"),
        ({"samples": np.zeros((2, 2, 2), np.int16)}, "frames, channels"),
        ({"samples": [[1.0], [1.0, 2.0]]}, "not an array"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_arguments_are_named(options, cause):
    with pytest.raises(zd.InputError, match=cause):
        zd.encode(**{"samples": sound(9), "samplerate": RATE} | options)


def test_stream_objects_refuse_what_they_would_misread():
    encoder = zd.Encoder(RATE, 2)
    for chunk in np.zeros((5, 2), np.float32), np.zeros(10, np.int16), np.zeros((5, 3), np.int16):
        with pytest.raises(zd.InputError):
            encoder.encode(chunk)
    encoder.encode(b"\1\2\3")
    with pytest.raises(zd.InputError, match="3 bytes into frame 0"):
        encoder.close()
    for symbols in [16], [-1], [0.5]:
        with pytest.raises(zd.Error):
            zd.SymbolDecoder(RATE, 1).decode(symbols)
