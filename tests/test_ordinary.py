"""Each form that audio is commonly found in gives its samples, by name and through a pipe."""

import io
import struct

import numpy as np
import pytest
import soundfile
from audio_files import SAMPLES, WAYS, chunk, flac, opened, patched, riff, saved
from command import succeed
from signals import RATE, snr, sound

from zerodelay.bitstream.config import FULL_SCALE
from zerodelay.cli import coding
from zerodelay.cli.jobs import Job

FLOATS = SAMPLES / 32768
TAGS = chunk(b"LIST", b"INFO" + chunk(b"INAM", b"Tone\0"))
PICTURE = struct.pack(">II9sI4II", 3, 9, b"image/png", 0, 1, 1, 24, 0, 8) + b"\x89PNG\r\n\x1a\n"


def written(form, subtype, samples=FLOATS, rate=RATE, **arguments):
    """A file from libsndfile, with its own reading of it."""
    data = saved(samples, rate, format=form, subtype=subtype, **arguments)
    return data, soundfile.read(io.BytesIO(data), always_2d=True)[0], rate


def built(samples=SAMPLES, rate=RATE, bits=16, make=riff, **arguments):
    """A file put together byte by byte, with the samples that went in."""
    samples = samples & -(1 << 8 * samples.itemsize - bits)
    return make(samples, rate=rate, bits=bits, **arguments), samples / FULL_SCALE[samples.dtype.name], rate


def sized(whole, size):
    return patched(patched(riff(), 4, "<I", whole), 40, "<I", size), FLOATS, RATE


KINDS = {
    "alaw.wav": written("WAV", "ALAW", rate=8000),
    "ulaw.wav": written("WAV", "ULAW", rate=8000),
    "ima-adpcm.wav": written("WAV", "IMA_ADPCM", rate=8000),
    "u8.wav": written("WAV", "PCM_U8"),
    "s12-4ch.wav": built(sound(900, 4), bits=12),
    "s16-bext.wav": built(before=chunk(b"bext", bytes(602)) + chunk(b"junk", bytes(74))),
    "s16-fmt18.wav": built(extension=bytes(2)),
    "s16-tags-first.wav": built(before=TAGS),
    "s16-tags-last.wav": built(after=TAGS),
    "s16-silence-with-a-region.wav": built(0 * SAMPLES, after=chunk(b"cue ", b"\1\0\0\0" + bytes(24))),
    "odd-chunk-before-data.wav": built(before=chunk(b"note", b"hello")),
    "s20-1234hz.wav": built(sound(900, 1, "int32"), 1234, 20),
    "s24-3ch-odd-data.wav": built(sound(5, 3, "int32"), bits=24),
    "s24-6ch-extensible.wav": built(sound(900, 6, "int32"), 192000, 24, mask=0x3F),
    "s32-extensible.wav": written("WAVEX", "PCM_32"),
    "f32-over-full-scale.wav": written("WAV", "FLOAT", FLOATS * 1.5 / FLOATS.max()),
    "f64-extensible.wav": written("WAVEX", "DOUBLE"),
    "one-sample.wav": built(SAMPLES[:1]),
    "zero-samples.wav": built(SAMPLES[:0]),
    "pipe-ffmpeg.wav": sized(0xFFFFFFFF, 0xFFFFFFFF),
    "pipe-sox.wav": sized(0x7FFFF024, 0x7FFFF000),
    "size-zero.wav": sized(0, 0),
    "size-zero-riff36.wav": sized(36, 0),
    **{f"rf64-{kind}.wav": written("RF64", kind) for kind in ("PCM_16", "PCM_24", "PCM_32")},
    **{f"rifx-{kind}.wav": written("WAV", kind, endian="BIG") for kind in ("PCM_16", "PCM_24", "FLOAT")},
    **{f"{kind}.aiff": written("AIFF", kind) for kind in ("PCM_S8", "PCM_16", "PCM_24", "PCM_32")},
    **{f"{kind}.aifc": written("AIFF", kind) for kind in ("ALAW", "ULAW")},
    "sowt.aifc": written("AIFF", "PCM_16", endian="LITTLE"),
    **{f"{kind}.au": written("AU", kind) for kind in ("PCM_16", "PCM_24", "ULAW")},
    "8bit.flac": written("FLAC", "PCM_S8"),
    "39khz.flac": written("FLAC", "PCM_16", rate=39000),
    "6ch.flac": written("FLAC", "PCM_24", sound(5000, 6, "float64")),
    "cover-art.flac": built(SAMPLES[:900], make=flac, blocks=[(6, PICTURE)]),
    "unknown-length.flac": (patched(saved(format="FLAC"), 22, ">I", 0), FLOATS, RATE),
    "gapless.mp3": written("MP3", "MPEG_LAYER_III"),
    "vorbis.ogg": written("OGG", "VORBIS"),
}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("name", KINDS)
def test_a_file_gives_its_samples(name, way, tmp_path):
    data, expected, rate = KINDS[name]
    with opened(data, way, tmp_path) as source:
        samples = source.read() / FULL_SCALE[source.dtype]
    assert (source.samplerate, samples.shape) == (rate, expected.shape)
    np.testing.assert_allclose(samples, expected, atol=2e-6)


@pytest.mark.parametrize("name", KINDS)
def test_a_file_comes_back_from_its_stream(name, tmp_path):
    data, expected, rate = KINDS[name]
    original, stream, back = (str(tmp_path / part) for part in (name, "coded.zdc", "back.wav"))
    (tmp_path / name).write_bytes(data)
    coding.encode(Job(original, stream, quiet=True), bits=8)
    coding.decode(Job(stream, back, quiet=True))
    decoded, found_rate = soundfile.read(back, always_2d=True)
    assert (found_rate, decoded.shape) == (rate, expected.shape)
    if not expected.any():
        assert not decoded.any()
    elif len(expected) > 100:  # A few samples are over before the scale has found them.
        assert snr(expected, decoded) > 20


@pytest.mark.parametrize("name", ["pipe-sox.wav", "unknown-length.flac"])
def test_stdin_gives_what_the_name_gives(name, tmp_path):
    (tmp_path / name).write_bytes(data := KINDS[name][0])
    both = succeed("encode", tmp_path / name, "-o", "-") + succeed("encode", stdin=data)
    by_name, piped = np.split(soundfile.read(io.BytesIO(succeed("decode", stdin=both)))[0], 2)
    assert np.array_equal(by_name, piped)
    assert snr(FLOATS, piped) > 20
