"""The command, as a process: files, pipes, signals and failures."""

import io
import json
import os
import re
import signal
import time
from pathlib import Path

import numpy as np
import pytest
import soundfile
from command import call, refusal, run, start, succeed
from signals import RATE, round_trip, snr, sound

import zerodelay as zd
from zerodelay.stream import timeline

posix = pytest.mark.skipif(os.name != "posix", reason="needs signals, limits and terminals")
RAW = ("--raw", "s16le", "--rate", RATE, "--channels", 2)
SAMPLES = sound(30_000, 2)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    soundfile.write("a.wav", SAMPLES, RATE)


def listing():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


def test_files_pipes_and_the_library_agree():
    expected, result = round_trip(SAMPLES, bits=3), run("encode", "a.wav", "--bits", 3)
    assert f"bits a sample), SNR {snr(SAMPLES, expected):.1f} dB" in result.stderr.decode()
    call("decode", "a.zdc", "-o", "b.flac")
    piped = succeed("decode", stdin=succeed("encode", "-b3", stdin=Path("a.wav").read_bytes()))
    for file in "b.flac", io.BytesIO(piped):
        assert np.array_equal(soundfile.read(file, dtype="int16")[0], expected)
    raw = succeed("decode", "a.zdc", "--raw", "s16be", "-o", "-", "--start", 99, "--stop", "0.5s")
    assert raw == expected[99 : RATE // 2].astype(">i2").tobytes()


def test_several_files_are_coded_side_by_side_and_one_failure_spares_the_rest():
    soundfile.write("b.flac", SAMPLES[::-1], 8000)
    Path("c.wav").write_text("not audio, but long enough")
    Path("out").mkdir()
    assert "c.wav" in refusal("encode", "-q", "a.wav", "c.wav", "b.flac", "-o", "out")
    assert sorted(path.name for path in Path("out").iterdir()) == ["a.zdc", "b.zdc"]
    assert np.array_equal(zd.read("out/b.zdc")[0], round_trip(SAMPLES[::-1], 8000))


def test_one_frame_comes_back_while_stdin_stays_open():
    with start("encode", *RAW) as encoder, start("decode", "--raw", "s16le", stdin=encoder.stdout) as decoder:
        for frame, expected in zip(SAMPLES[:20], round_trip(SAMPLES[:20]), strict=True):
            encoder.stdin.write(frame.tobytes())
            assert decoder.stdout.read(4) == expected.tobytes()
        encoder.stdin.close()
        assert (encoder.wait(), decoder.wait()) == (0, 0)


def test_tags_travel_and_are_printed_safely():
    with soundfile.SoundFile("t.flac", "w", RATE, 2) as file:
        file.title, file.artist = "Größe \x1b[2J\nx", "音"
        file.write(SAMPLES)
    ascii_locale = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    succeed("encode", "t.flac", "--tag", "Album=é=b", env=ascii_locale)
    call("decode", "t.zdc")
    tags = {"title": "Größe \x1b[2J\nx", "artist": "音", "album": "é=b"}
    with soundfile.SoundFile("t.wav") as file:
        assert file.copy_metadata() == tags
    assert json.loads(succeed("info", "--json", "t.zdc"))["tags"] == tags
    assert (
        "title=Größe \\x1b[2J\\nx\n"
        in succeed("info", "t.zdc", env=os.environ | {"PYTHONUTF8": "1"}).decode()
    )


def test_a_wav_pipe_does_not_load_pyav():
    environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    result = run("encode", stdin=Path("a.wav").read_bytes(), env=environment)
    loaded = re.findall(r"\| +(\w+)", result.stderr.decode())
    assert (result.returncode, "numba" in loaded, "av" in loaded) == (0, True, False)


def test_the_demo_leaves_both_versions_and_can_run_again():
    succeed("demo")
    succeed("demo", "--bits", 2)
    figures = [
        snr(*(soundfile.read(f"{folder}/{name}.wav")[0] for name in ("original", "decoded")))
        for folder in ("zerodelay-demo", "zerodelay-demo-2")
    ]
    assert figures[0] > figures[1] + 8 > 30


def test_damage_fails_by_default_and_salvage_lists_the_gap():
    data = bytearray(zd.encode(SAMPLES, RATE, restart_interval=0.1))
    data[8000] ^= 1
    Path("d.zdc").write_bytes(data)
    assert "frame 4410" in call("decode", "d.zdc", status=1)[0]
    assert "frame 4410" in refusal("info", "--verify", "d.zdc")
    assert not Path("d.wav").exists()
    assert "frames 4410 to 8820" in call("decode", "--salvage", "d.zdc")[0]
    assert soundfile.info("d.wav").frames == len(SAMPLES)
    assert len(succeed("decode", "--join", "--raw", "s16le", stdin=data[8001:])) == SAMPLES[8820:].nbytes


def test_salvage_shortens_a_gap_that_is_too_long_and_says_so(monkeypatch):
    monkeypatch.setattr(timeline, "SILENCE_ALLOWANCE", 0)
    monkeypatch.setattr(timeline, "SILENCE_PER_BYTE", 1)
    data = zd.encode(SAMPLES, RATE, restart_interval=0.1)
    Path("d.zdc").write_bytes(data[: len(data) // 5] + data[len(data) * 3 // 5 :])
    (note,) = call("decode", "--salvage", "d.zdc")
    assert re.search(r"the gap of \d+ frames is shortened to \d+", note)
    decoded, expected = soundfile.read("d.wav", dtype="int16")[0], zd.decode(data)[0]
    assert np.array_equal(decoded[:4410], expected[:4410])
    assert np.array_equal(decoded[-4410:], expected[-4410:])


def test_clipping_needs_the_flag_and_is_counted():
    soundfile.write("loud.wav", SAMPLES / 999, RATE, "FLOAT")
    assert call("encode", "loud.wav", "--mode", "universal", status=1)[0].endswith("needs a --value-range")
    (note,) = call("encode", "a.wav", "--mode", "universal", "--value-range", -999, 999)
    assert f"{np.sum(np.abs(SAMPLES) > 999)} samples were outside --value-range" in note


def test_a_channel_too_faint_to_code_is_named():
    soundfile.write("faint.wav", SAMPLES * [1e-5, 1e-20], RATE, "FLOAT")
    assert "channel 1 stays under" in call("encode", "faint.wav")[0]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("encode missing.wav", "No such file"),
        ("encode . -o x", "directory"),
        ("encode", "empty"),
        ("encode a.wav", "exists"),
        ("encode a.wav -f --bits 9", "bits"),
        ("encode a.wav -f --effort max", "effort"),
        ("encode a.wav -f -o a.wav", "also an input"),
        ("encode a.wav -o no/such/folder.zdc", "no/such/folder.zdc"),
        ("encode a.wav a.flac", "2 inputs"),
        ("encode a.zdc -o b.zdc", "already"),
        ("encode a.wav -f --raw s16le", "--rate"),
        ("encode a.wav -f --raw s24le --rate 8000 --channels 7", "whole frames"),
        ("encode nan.wav -f -o a.zdc", "frame 1, channel 0"),
        ("decode a.wav -o b.wav", "not a zerodelay stream"),
        ("decode a.zdc -o b.xyz", "xyz"),
        ("decode a.zdc -f --start 1.5", "1.5s"),
        ("info a.wav", "not a zerodelay stream"),
    ],
)
def test_a_failure_is_one_line_and_changes_no_file(arguments, cause):
    zd.write("a.zdc", SAMPLES, RATE)
    soundfile.write("nan.wav", np.array([0, np.nan]), RATE, "FLOAT")
    before = listing()
    assert cause in refusal(*arguments.split())
    assert listing() == before


@posix
def test_no_binary_goes_to_a_terminal():
    ours, theirs = os.openpty()
    assert "terminal" in refusal("encode", "a.wav", "-o", "-", stdout=theirs)
    os.close(ours), os.close(theirs)


@posix
def test_a_closed_stderr_puts_nothing_in_the_stream():
    data = succeed("encode", "a.wav", "-o", "-", preexec_fn=lambda: os.close(2))
    assert np.array_equal(zd.decode(data)[0], round_trip(SAMPLES))


@posix
def test_a_closed_pipe_ends_quietly():
    zd.write("a.zdc", sound(500_000), RATE)
    with start("decode", "a.zdc", "-o", "-") as process:
        process.stdout.read(10)
        process.stdout.close()
        assert process.wait() == 128 + signal.SIGPIPE
        assert b"Error" not in process.stderr.read()


@posix
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_interrupting_a_file_keeps_the_old_output(number):
    Path("old.zdc").write_bytes(b"old")
    with Path("long.raw").open("wb") as file:
        file.truncate(1 << 32)  # sparse
    with start("encode", "long.raw", *RAW, "-f", "-o", "old.zdc") as process:
        while not any(path.stat().st_size > 9000 for path in Path().glob(".*.part")):
            assert process.poll() is None
            time.sleep(0.02)
        process.send_signal(number)
        assert process.wait() == 128 + number
        assert b"Traceback" not in process.stderr.read()
    Path("long.raw").unlink()
    assert listing().keys() == {"a.wav", "old.zdc"}
    assert Path("old.zdc").read_bytes() == b"old"


@posix
@pytest.mark.parametrize("output", ["x.zdc", "x.wav", "x.flac", "x.aiff", "x.ogg"])
def test_a_full_disk_is_an_error_even_at_the_last_byte(output):
    import resource

    zd.write("a.zdc", SAMPLES, RATE)
    arguments = ("encode", "a.wav") if output == "x.zdc" else ("decode", "a.zdc")
    call(*arguments, "-o", output)
    before = listing()
    for limit in 2000, len(before[output]) - 40:

        def fill_disk(limit=limit):
            resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

        assert refusal(*arguments, "-f", "-o", output, preexec_fn=fill_disk)
        assert listing() == before
