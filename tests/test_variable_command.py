"""The variable rate from the command line."""

import json
import socket
from pathlib import Path

import numpy as np
import pytest
import soundfile
from click.testing import CliRunner
from command import call, refusal, succeed
from signals import snr, sound

import zerodelay as zd
from zerodelay.bitstream.container import StreamWriter
from zerodelay.cli.commands import zerodelay

RATE = 16000
MUSIC = sound(3 * RATE, 2)
RAW = ["--raw", "s16le", "--rate", RATE, "--channels", 2]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    soundfile.write("in.wav", MUSIC, RATE)


def printed(*arguments):
    result = CliRunner().invoke(zerodelay, list(map(str, arguments)))
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.mark.parametrize("text", ["96000", "96k", "96K", "0.096M", "96 kbit/s", "96kbps"])
def test_a_bitrate_is_met_however_it_is_spelled(text):
    call("encode", "in.wav", "--bitrate", text)
    assert zd.info("in.zdc").bitrate == 96_000
    assert 0.95 < 8 * Path("in.zdc").stat().st_size / (3 * 96_000) <= 1.02


@pytest.mark.parametrize(
    ("name", "subtype"),
    [
        *(("a.wav", subtype) for subtype in ("PCM_U8", "PCM_16", "PCM_24", "PCM_32", "ULAW")),
        ("a.flac", "PCM_24"),
        ("a.aiff", "PCM_S8"),
    ],
)
def test_a_lossless_file_comes_back_exactly(name, subtype):
    samples = sound(4000, 3, "int32")
    samples[1000:2000] = np.random.default_rng(0).integers(-(2**31), 2**31, (1000, 3))
    soundfile.write(name, samples, RATE, subtype)
    call("encode", name, "--lossless")
    call("decode", "a.zdc", "-o", "out.wav")
    assert np.array_equal(soundfile.read("out.wav")[0], soundfile.read(name)[0])


@pytest.mark.parametrize(
    ("subtype", "dtype", "bound"),
    [
        ("PCM_16", "int16", 2),
        ("PCM_24", "int32", 1000),
        ("FLOAT", "float32", 1e-5),
        ("DOUBLE", "float64", 1e-12),
    ],
)
def test_max_error_holds_from_file_to_file(subtype, dtype, bound):
    soundfile.write("a.wav", sound(4000, 2, dtype), RATE, subtype)
    call("encode", "a.wav", "--max-error", bound)
    call("decode", "a.zdc", "-o", "out.wav")
    error = soundfile.read("out.wav", dtype=dtype)[0] - soundfile.read("a.wav", dtype=dtype)[0]
    assert bound / 2 < np.abs(error).max() <= bound


def test_a_float_file_is_pointed_to_max_error():
    soundfile.write("a.wav", sound(100, 1, "float32"), RATE, "FLOAT")
    assert "--max-error" in call("encode", "a.wav", "--lossless", status=1)[0]
    assert not Path("a.zdc").exists()


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--bitrate", "256"], "at least 32000"),
        (["--bitrate", "32kB"], "256k"),
        (["--lossless", "--bits", 4], "not both"),
        (["--max-error", -1], "--max-error"),
    ],
    ids=str,
)
def test_a_bad_rate_is_one_line_and_no_file(flags, words):
    assert words in refusal("encode", "in.wav", *flags)
    assert not Path("in.zdc").exists()


def test_pipes_are_lossless():
    data = succeed("encode", "--lossless", *RAW, stdin=MUSIC.tobytes())
    assert len(data) < 0.6 * MUSIC.nbytes
    assert succeed("decode", "--raw", "s16le", stdin=data) == MUSIC.tobytes()


@pytest.mark.parametrize(
    ("flags", "goal", "words"),
    [
        (["--bitrate", "96k"], {"bitrate": 96_000}, "96 kbit/s"),
        (["--lossless"], {"lossless": True}, "lossless"),
        (["--max-error", 2], {"max_error": 2}, "max error 2"),
    ],
    ids=["bitrate", "lossless", "max_error"],
)
def test_the_commands_agree_with_the_library(flags, goal, words):
    call("encode", "in.wav", *flags)
    call("decode", "in.zdc", "-o", "out.wav", "--start", "1s", "--stop", "2s")
    expected, _ = zd.decode(zd.encode(MUSIC, RATE, **goal))
    assert np.array_equal(soundfile.read("out.wav", dtype="int16")[0], expected[RATE : 2 * RATE])
    assert words in printed("info", "in.zdc")
    assert json.loads(printed("info", "in.zdc", "--verify", "--json")).items() >= goal.items()
    found, report = (
        zd.analyze(MUSIC, RATE, **goal),
        json.loads(printed("analyze", "in.wav", "--json", *flags)),
    )
    assert (report["bitrate"], report["peak_error"]) == (found.bitrate, found.peak_error)
    assert "variable rate" in printed("analyze", "in.wav", "--plot", "a.png", *flags)


def test_verify_finds_samples_that_differ_from_their_checksum(monkeypatch):
    write = StreamWriter.sample_checksum
    monkeypatch.setattr(StreamWriter, "sample_checksum", lambda self, value: write(self, value ^ 1))
    zd.write("a.zdc", MUSIC, RATE, lossless=True)
    assert "checksum" in refusal("info", "a.zdc", "--verify")


@pytest.fixture
def listener():
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as end:
        end.bind(("127.0.0.1", 0))
        end.setblocking(False)
        yield end


def arrived(listener):
    try:
        while True:
            yield listener.recv(2000)
    except BlockingIOError:
        return


@pytest.mark.parametrize("flags", [["--lossless"], ["--bitrate", "160k"]], ids=str)
def test_send_takes_a_variable_rate(listener, flags):
    samples, port = MUSIC[: RATE // 2], listener.getsockname()[1]
    succeed("send", f"127.0.0.1:{port}", "-", *RAW, "--packet", 160, *flags, stdin=samples.tobytes())
    decoder, datagrams = zd.PacketDecoder(RATE, 2, buffer=0), list(arrived(listener))
    for datagram in datagrams:
        decoder.push(datagram)
    heard = decoder.pull(len(samples))
    if "--lossless" in flags:
        assert np.array_equal(heard, samples)
    else:
        assert snr(samples, heard) > 25
        assert 8 * sum(map(len, datagrams)) == pytest.approx(80_000, rel=0.1)


def test_send_says_when_its_packets_are_too_short_for_the_bitrate(listener):
    place = f"127.0.0.1:{listener.getsockname()[1]}"
    assert "8-frame packets" in refusal("send", place, "in.wav", "--bitrate", "32k", "--packet", 8, "-q")
