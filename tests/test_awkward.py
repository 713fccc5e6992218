"""Files that are joined, unfinished, cut short or damaged are read whole, or the command says otherwise."""

import io
import socket
from pathlib import Path

import numpy as np
import pytest
import soundfile
from audio_files import SAMPLES, WAYS, by_ffmpeg, flac, opened, patched, riff, saved
from command import call
from signals import RATE, as_dtype, snr, sound, tone

import zerodelay as zd
from zerodelay.bitstream.config import FULL_SCALE
from zerodelay.cli import wav

LONG = sound(3 * RATE, 2)
ID3 = b"ID3\3\0\0\0\0\0\x20" + bytes(32)
ID3V1 = b"TAG" + b"Tone".ljust(124, b"\0") + b"\xff"
AIFF, AU = saved(format="AIFF"), saved(format="AU")
LOSSY = SAMPLES[: RATE // 5]  # MP4 states its length in milliseconds.
MP3, OGG = (saved(LOSSY / 32768, format=form) for form in ("MP3", "OGG"))
BARE_MP3, M4A = saved(LONG, format="MP3").replace(b"Xing", bytes(4)), by_ffmpeg("ipod", "aac", LOSSY)


@pytest.fixture(params=WAYS)
def read(request, tmp_path, capsys):
    """Gives the samples as floats, and the notes."""

    def read(data):
        with opened(data, request.param, tmp_path) as source:
            return source.read() / FULL_SCALE[source.dtype], capsys.readouterr().err

    return read


def flipped(data):
    return patched(data, len(data) // 2, "B", data[len(data) // 2] ^ 0x55)


def stale_aiff(frames):
    size = AIFF.index(b"SSND") + 4
    return patched(patched(AIFF, size, ">I", 8 + 4 * frames), 4, ">I", size + 4 + 4 * frames)


EXACT = {
    "float.w64": (by_ffmpeg("w64", "pcm_f32le"), ""),
    "piped.w64": (by_ffmpeg("w64", "pcm_s16le", pipe=True), ""),
    "piped.caf": (by_ffmpeg("caf", "pcm_s16be", pipe=True), ""),
    "piped.aiff": (by_ffmpeg("aiff", "pcm_s16be", pipe=True), ""),
    "blocks.voc": (by_ffmpeg("voc", "pcm_s16le"), ""),
    "flac.oga": (by_ffmpeg("ogg", "flac"), ""),
    "alac.m4a": (by_ffmpeg("ipod", "alac"), ""),
    "flac.mka": (by_ffmpeg("matroska", "flac"), ""),
    "wavpack.wv": (by_ffmpeg("wv", "wavpack"), ""),
    "id3v1.flac": (saved(format="FLAC") + ID3V1, ""),
    "id3-first.flac": (ID3 + saved(format="FLAC"), ""),
    "id3-first.wav": (ID3 + riff(), ""),
    "data-size-zero.wav": (patched(riff(), 40, "<I", 0), "goes on"),
    "stale.wav": (patched(patched(riff(), 40, "<I", 400), 4, "<I", 436), "goes on"),
    "unfinished.aiff": (stale_aiff(0), "goes on"),
    "stale.aiff": (stale_aiff(100), "goes on"),
    "unfinished.au": (patched(AU, 8, ">I", 0), "goes on"),
    "half-a-frame.wav": (patched(riff(), 40, "<I", wav.UNKNOWN) + b"\1\1", "2 bytes into a frame"),
    "claims-3-gb.wav": (patched(patched(riff(), 40, "<I", 3 << 30), 4, "<I", 36 + (3 << 30)), "early"),
}


@pytest.mark.parametrize("name", EXACT)
def test_every_sample_is_read(read, name):
    data, note = EXACT[name]
    samples, said = read(data)
    assert np.array_equal(samples, SAMPLES / 32768)
    assert note in said
    assert said.count("\n") == bool(note)


def test_a_flac_may_have_12_bits(read):
    samples = SAMPLES[:500] & -16
    assert np.array_equal(read(flac(samples, 12))[0], samples / 32768)


@pytest.mark.parametrize(
    ("data", "copies"),
    [(M4A, 1), (3 * (ID3 + MP3 + ID3V1), 3), (ID3 + bytes(3000) + MP3, 1), (2 * OGG, 2)],
    ids=["aac", "joined mp3", "zeros after a tag", "chained ogg"],
)
def test_lossy_files_have_their_length_and_their_place_in_time(read, data, copies):
    samples, said = read(data)
    assert (len(samples), said) == (copies * len(LOSSY), "")
    assert snr(np.tile(LOSSY / 32768, (copies, 1)), samples) > 10


def test_an_mp3_may_start_in_the_middle_of_a_frame(read):
    samples, said = read(BARE_MP3[1001:])
    assert len(samples) > 0.9 * len(LONG)
    assert "does not begin with a frame" in said


@pytest.mark.parametrize("subtype", ["G721_32", "NMS_ADPCM_32"])
def test_adpcm_that_ffmpeg_mistakes_is_read_by_libsndfile(read, subtype):
    data = saved(SAMPLES[:, 0], 8000, subtype=subtype)
    assert np.array_equal(read(data)[0][:, 0], soundfile.read(io.BytesIO(data), dtype="int16")[0] / 32768)


def test_opus_channels_without_a_layout_keep_their_order(tmp_path):
    samples = as_dtype(np.stack([tone(4800, 10 * n, 0.3, 4800) for n in range(4, 10)], axis=1))
    data = by_ffmpeg("ogg", "libopus", samples, 48000, "5.1", mapping_family="255")
    with opened(data, "file", tmp_path) as source:
        assert list(np.abs(np.fft.rfft(source.read(), axis=0)).argmax(axis=0)) == [40, 50, 60, 70, 80, 90]
        assert source.channel_mask == 0


@pytest.mark.parametrize("form", ["WAV", "AIFF", "AU", "CAF", "W64", "NIST", "AVR", "MAT5", "OGG", "MP3"])
def test_a_file_cut_short_gives_what_is_there_and_one_note(read, form):
    data = saved(LONG, format=form, subtype="PCM_16" if form == "MAT5" else None)
    samples, said = read(data[: len(data) // 16 * 12])
    assert len(LONG) // 3 < len(samples) < len(LONG)
    assert said.count("\n") == 1


def test_an_avi_cut_between_packets_has_a_note_and_a_whole_one_has_none(read):
    data = by_ffmpeg("avi", "mp2", LONG)
    assert read(data)[1] == read(by_ffmpeg("avi", "mp2", LONG, pipe=True))[1] == ""
    assert "shorter" in read(data[: data.index(b"00wb", len(data) * 9 // 10)])[1]


def test_g723_that_has_lost_its_framing_has_a_note(read):
    data = by_ffmpeg("wav", "g723_1", sound(24000, 1), 8000, "mono", pipe=True, b="6300")
    assert read(data)[1] == ""
    assert "too long" in read(data[:-1200] + b"\3" * 24 + data[-1176:])[1]


def in_words(samples):
    return patched(riff(samples, bits=32), 34, "<H", 24)


@pytest.mark.parametrize("high_byte", [0, 0xFF], ids=["zero", "sign"])
def test_24_bits_in_the_low_bytes_of_a_word_are_read(read, high_byte):
    samples = np.int32([[-96, 23052], [8388607, -8360672]])
    found, said = read(in_words(samples if high_byte else samples & 0xFFFFFF))
    assert (list(found.flat), said) == (list(samples.ravel() / 2**23), "")


REFUSED = {
    "loud-high-bytes.wav": (in_words(SAMPLES.astype(np.int32) << 16 | 1), "ambiguous"),
    "quiet-high-bytes.wav": (in_words(SAMPLES.astype(np.int32) << 8), "ambiguous"),
    "damaged.ogg": (flipped(saved(LONG, format="OGG")), r"damaged at byte \d+"),
    "damaged.flac": (flipped(saved(LONG, format="FLAC")), r"damaged.* at 1\.\d+ s"),
    "mono-in-the-middle.mp3": (MP3 + saved(SAMPLES[:, 0], format="MP3") + MP3, "2 channels.* to 1 channel"),
    "from-sox-pipe.caf": (saved(SAMPLES[:0], format="CAF") + saved(format="CAF"), "sox"),
    "stale.caf": (patched(saved(format="CAF"), 4084, ">Q", 404), "unfinished"),
    "joined.wav": (2 * riff(), "another"),
    "joined.au": (2 * AU, "another"),
    "joined.m4a": (2 * M4A, "another"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_refusal_names_the_cause(read, name):
    data, cause = REFUSED[name]
    with pytest.raises(zd.InputError, match=cause):
        read(data)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("list.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nother.mp3\n#EXT-X-ENDLIST\n"),
        ("list.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{url}\n#EXT-X-ENDLIST\n"),
        ("list.ffconcat", "ffconcat version 1.0\nfile other.mp3\n"),
    ],
    ids=["playlist", "url", "concat"],
)
def test_nothing_that_an_input_names_is_opened(name, text, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("other.mp3").write_bytes(MP3)
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        Path(name).write_text(text.format(url=f"http://127.0.0.1:{server.getsockname()[1]}/other.mp3"))
        assert "format is unknown" in call("encode", name, status=1)[0]
        with pytest.raises(BlockingIOError):
            server.accept()


def test_a_name_is_not_a_protocol(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("other.mp3").write_bytes(MP3)
    assert "No such file" in call("encode", "concat:other.mp3", status=1)[0]
