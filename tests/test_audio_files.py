"""Audio files as people have them are read as libsndfile reads their clean twins, and written so."""

import io

import numpy as np
import pytest
import soundfile
from audio_files import SAMPLES, WAYS, opened, patched, saved
from signals import RATE, tone

import zerodelay as zd
from zerodelay.cli import wav
from zerodelay.cli.flags import place
from zerodelay.cli.pcm import RAW_FORMATS, Pcm
from zerodelay.cli.sinks import Sink, Sound
from zerodelay.cli.sources import open_source


@pytest.fixture(params=WAYS)
def opening(request, tmp_path):
    return lambda data: opened(data, request.param, tmp_path)


@pytest.mark.parametrize(
    ("form", "subtype", "endian", "kept"),
    [
        ("WAV", "PCM_U8", "FILE", "PCM_U8"),
        ("WAV", "PCM_24", "BIG", "PCM_24"),
        ("WAV", "FLOAT", "BIG", "FLOAT"),
        ("WAV", "ULAW", "FILE", "PCM_16"),
        ("WAV", "IMA_ADPCM", "FILE", "PCM_16"),
        ("WAVEX", "DOUBLE", "FILE", "DOUBLE"),
        ("RF64", "PCM_32", "FILE", "PCM_32"),
        ("AIFF", "PCM_S8", "FILE", "PCM_S8"),
        ("FLAC", "PCM_24", "FILE", "PCM_24"),
        ("OGG", "VORBIS", "FILE", "FLOAT"),
        ("MP3", "MPEG_LAYER_III", "FILE", "FLOAT"),
    ],
)
def test_each_format_is_read_at_its_own_precision(opening, form, subtype, endian, kept):
    data = saved(SAMPLES / 32768, format=form, subtype=subtype, endian=endian)
    with opening(data) as source:
        assert (source.samplerate, source.subtype) == (RATE, kept)
        expected = soundfile.read(io.BytesIO(data), dtype=source.dtype)[0]
        np.testing.assert_allclose(source.read(), expected, atol=1e-6)


@pytest.mark.parametrize(
    ("whole", "size"), [(0, 0), (36, 0), (2**32 - 1, 2**32 - 1), (0x7FFFF024, 0x7FFFF000)]
)
def test_placeholder_sizes_mean_to_the_end(opening, whole, size):
    data = patched(patched(saved(), 4, "<I", whole), 40, "<I", size)
    assert wav.read_header(io.BytesIO(data[12:]), data[:12]).size is None
    with opening(data) as source:
        assert np.array_equal(source.read(), SAMPLES)


@pytest.mark.parametrize("frames", [0, 9001])
def test_chunks_around_the_samples_are_not_sound(opening, frames):
    clean = saved(SAMPLES[:frames])
    data = clean[:36] + b"note\5\0\0\0hello\0" + clean[36:] + b"cue \4\0\0\0\1\1\1\1"
    with opening(patched(data, 4, "<I", len(data) - 8)) as source:
        assert np.array_equal(source.read(), SAMPLES[:frames])


def test_a_flac_of_unknown_length_is_read_whole(opening):
    with opening(patched(saved(format="FLAC"), 22, ">I", 0)) as source:
        assert np.array_equal(source.read(), SAMPLES)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (patched(saved(subtype="PCM_32"), 34, "<H", 24), "ambiguous"),
        (patched(saved(), 22, "<H", 0), "0 channels"),
        (saved()[:30], "ends before"),
        (saved(format="FLAC")[:9000], "cut short"),
        (b"just some words in a file", "cannot read"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_is_named(opening, data, cause):
    with pytest.raises(zd.InputError, match=cause), opening(data) as source:
        source.read()


def test_an_mp3_without_its_length_or_its_last_bytes_is_read_to_the_end(opening):
    noise = np.random.default_rng(0).normal(0, 0.2, RATE)
    data = saved(np.concatenate([noise[:3000], np.zeros(3 * RATE)]), format="MP3", bitrate_mode="VARIABLE")
    with opening(b"ID3\3\0\0\0\0\0\x20" + bytes(32) + data.replace(b"Xing", bytes(4))[:-5]) as source:
        assert len(source.read()) >= 3 * RATE


@pytest.mark.parametrize("name", RAW_FORMATS)
def test_raw_formats_are_libsndfiles(name):
    pcm = RAW_FORMATS[name]
    arguments = {"format": "RAW", "subtype": pcm.subtype, "endian": "BIG" if pcm.big_endian else "LITTLE"}
    data = saved(SAMPLES / 32768, **arguments)
    samples = soundfile.read(io.BytesIO(data), dtype=pcm.dtype, samplerate=RATE, channels=2, **arguments)[0]
    assert np.array_equal(pcm.unpack(data, 2), samples)
    assert np.array_equal(pcm.unpack(pcm.pack(samples), 2), samples)


@pytest.mark.parametrize("extension", ["wav", "flac", "aiff", "ogg"])
def test_surround_channels_keep_their_order(tmp_path, extension):
    samples = np.stack([tone(RATE, 40 + 10 * channel, 0.3) for channel in range(6)], axis=1)
    sink = Sink(name := str(tmp_path / f"six.{extension}"), "DOUBLE" if extension == "wav" else "FLOAT")
    scale = 2**31 if sink.dtype == "int32" else 1
    sink.write(Sound(RATE, 6, 0x3F), [(samples * scale).astype(sink.dtype)])
    with open_source(name) as source:
        assert list(np.abs(np.fft.rfft(source.read(), axis=0)).argmax(axis=0)) == [40, 50, 60, 70, 80, 90]
        assert source.channel_mask == {"aiff": 0}.get(extension, 0x3F)


def test_a_wav_past_4_gib_is_rf64(tmp_path):
    size, path = 2**32 + 4000, tmp_path / "long.wav"
    headers = [
        wav.build_header(RATE, 2, 0, Pcm("PCM_16"), {"title": "odd"}, size) for size in (None, 8, size)
    ]
    assert len(set(map(len, headers))) == 1
    with path.open("wb") as file:
        file.write(headers[-1])
        file.truncate(len(headers[-1]) + size)  # sparse
    found = soundfile.info(path)
    path.unlink()
    assert (found.format, found.frames) == ("RF64", size // 4)


def test_places_are_frames_or_times():
    texts = {"48000": 48000, " -5 ": -5, "1.5s": 1500, ".5 s": 500, "2:30": 150_000, "1:00:00.25": 3_600_250}
    assert {text: place(text).frame(1000) for text in texts} == texts
    for text in "1.5", "1,5s", "", "1e9", "1:2:3:4":
        with pytest.raises(ValueError, match="neither"):
            place(text)
