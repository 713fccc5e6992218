"""What came from a pipe is kept, however the recording ends."""

import os
import signal
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from pipes import WindowsPipe
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile
from audio_files import SAMPLES, patched, riff, saved
from command import call, refusal, start, succeed
from signals import RATE, round_trip

import zerodelay as zd
from zerodelay.cli import recording
from zerodelay.cli.sources import open_source

posix = pytest.mark.skipif(os.name != "posix", reason="needs signals")
RAW = ("--raw", "s16le", "--rate", RATE, "--channels", 2)
ENDLESS_WAV = patched(patched(riff(), 4, "<I", 0x80000024), 40, "<I", 0x80000000)  # as arecord writes it
SHORT = SAMPLES[:600]  # It fits any pipe.


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def pipe_in(monkeypatch):
    """Puts bytes on stdin, in a pipe that behaves as on Windows."""

    def pipe_in(data):
        monkeypatch.setattr(sys, "stdin", SimpleNamespace(buffer=WindowsPipe(data), isatty=lambda: False))

    monkeypatch.setattr(recording, "sys", SimpleNamespace(platform="win32", exit=sys.exit))
    monkeypatch.setattr(recording, "select", None)
    return pipe_in


def stopped(name, data, *arguments):
    """The signal comes once the pipe has been read, and the pipe stays open."""
    import fcntl
    import termios

    with start(*arguments, "-q") as process:
        process.stdin.write(data)
        while any(fcntl.ioctl(process.stdin, termios.FIONREAD, bytes(4))) or not any(Path().glob(".*.part")):
            assert process.poll() is None
            time.sleep(0.02)
        process.send_signal(number := getattr(signal, name))
        assert process.wait(100) == 128 + number
        assert b"Traceback" not in process.stderr.read()
    assert not any(Path().glob(".*.part"))


@posix
@pytest.mark.parametrize(
    ("name", "data", "flags"),
    [
        ("SIGINT", ENDLESS_WAV, ()),
        ("SIGTERM", SAMPLES.tobytes() + b"\1", RAW),
        ("SIGHUP", patched(saved(format="FLAC"), 22, ">I", 1 << 29), ()),
    ],
    ids=["wav", "raw", "flac"],
)
def test_a_signal_closes_the_stream(name, data, flags):
    stopped(name, data, "encode", *flags, "-o", "take.zdc")
    assert np.array_equal(zd.read("take.zdc")[0], round_trip(SAMPLES))


@posix
@pytest.mark.parametrize(("name", "output"), [("SIGINT", "take.wav"), ("SIGHUP", "take.flac")])
def test_a_signal_finishes_the_decoded_file(name, output):
    stopped(name, zd.Encoder(RATE, 2).encode(SAMPLES), "decode", "-o", output)
    assert soundfile.info(output).frames == len(SAMPLES)
    assert np.array_equal(soundfile.read(output, dtype="int16")[0], round_trip(SAMPLES))


@posix
def test_a_signal_keeps_the_take_of_each_named_pipe():
    """There are more pipes than workers, and one never gets a writer."""
    for name in "abc":
        os.mkfifo(name)
    with start("encode", *"abc", "-j", 1, "-q") as process, ExitStack() as stack:
        stack.callback(process.kill)
        for name in "cb":
            pipe = stack.enter_context(Path(name).open("wb", buffering=0))
            pipe.write(ENDLESS_WAV[:44] + SHORT.tobytes())
        while sum(part.stat().st_size > 300 for part in Path().glob(".*.part")) < 2:
            assert process.poll() is None
            time.sleep(0.02)
        process.terminate()
        time.sleep(0.1)
        process.terminate()
        assert process.wait(20) == 143
    assert sorted(map(str, Path().iterdir())) == ["a", "b", "b.zdc", "c", "c.zdc"]
    assert all(np.array_equal(zd.read(f"{name}.zdc")[0], round_trip(SHORT)) for name in "bc")


@posix
def test_an_empty_take_replaces_nothing():
    Path("old.zdc").write_bytes(b"old")
    stopped("SIGINT", ENDLESS_WAV[:44], "encode", "-f", "-o", "old.zdc")
    assert Path("old.zdc").read_bytes() == b"old"


@posix
def test_a_full_disk_keeps_what_was_written():
    import resource

    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, 60_000))

    line = refusal(
        "encode", "-o", "take.zdc", stdin=ENDLESS_WAV + 7 * SAMPLES.tobytes(), preexec_fn=fill_disk
    )
    assert line.endswith("take.zdc has what was written")
    call("decode", "--salvage", "take.zdc")
    kept = soundfile.read("take.wav", dtype="int16")[0]
    assert len(kept) > len(SAMPLES)
    assert np.array_equal(kept, round_trip(np.tile(SAMPLES, (8, 1)))[: len(kept)])


def test_half_a_frame_is_a_note(pipe_in):
    pipe_in(SHORT.tobytes() + b"\1\1")
    assert "not whole frames" in call("encode", *RAW, "-o", "take.zdc")[0]
    assert np.array_equal(zd.read("take.zdc")[0], round_trip(SHORT))


def test_a_failure_keeps_the_frames_before_it(pipe_in):
    pipe_in(2 * riff(SHORT[:300]))
    assert call("encode", "-o", "take.zdc", status=1)[0].endswith("the output has the first 300 frames")
    assert np.array_equal(zd.read("take.zdc")[0], round_trip(SHORT[:300]))


def test_a_stream_that_breaks_off_is_an_error_with_an_output(pipe_in):
    encoder = zd.Encoder(RATE, 2)
    pipe_in(encoder.encode(SHORT) + encoder.encode(SHORT)[:-9])
    assert call("decode", "-o", "take.wav", status=1)[0].endswith("the output has the first 600 frames")
    assert np.array_equal(soundfile.read("take.wav", dtype="int16")[0], round_trip(SHORT))


def test_a_compressed_file_that_is_refused_leaves_nothing(pipe_in):
    pipe_in(saved(SAMPLES[:5000] >> 8, format="FLAC")[:-20])
    assert "cut short" in call("encode", "-o", "take.zdc", status=1)[0]
    assert not any(Path().iterdir())


@pytest.mark.parametrize("form", ["WAV", "FLAC", "AIFF"])
def test_a_windows_pipe_is_read_as_a_pipe(pipe_in, form):
    pipe_in(saved(SHORT, format=form))
    with open_source("-") as source:
        assert np.array_equal(source.read(), SHORT)
    pipe_in(saved(SHORT, format=form))
    assert call("encode", "-o", "take.zdc") == []
    pipe_in(Path("take.zdc").read_bytes())
    assert call("decode", "-o", "take.wav") == []
    assert np.array_equal(soundfile.read("take.wav", dtype="int16")[0], round_trip(SHORT))


def test_a_finer_stream_in_a_pipe_names_the_flag_that_keeps_it(pipe_in):
    data = zd.encode(SHORT, RATE, subtype="PCM_U8") + zd.encode(SHORT >> 6, RATE)
    Path("both.zdc").write_bytes(data)
    call("decode", "both.zdc")
    pipe_in(data)
    assert "give --subtype PCM_16" in call("decode", "-o", "piped.wav", status=1)[0]
    pipe_in(data)
    call("decode", "-f", "-o", "piped.wav", "--subtype", "PCM_16")
    assert Path("piped.wav").read_bytes() == Path("both.wav").read_bytes()


@posix
def test_an_output_that_the_shell_appends_to_is_appended_to():
    Path("a.wav").write_bytes(riff(SHORT))
    zd.write("log.zdc", SAMPLES, RATE)
    with Path("log.zdc").open("ab") as log:
        succeed("encode", "a.wav", "-f", "-o", "/dev/stdout", stdout=log)
        call("encode", "a.wav", "-o", f"/dev/fd/{log.fileno()}")
    expected = np.concatenate([round_trip(SAMPLES), round_trip(SHORT), round_trip(SHORT)])
    assert np.array_equal(zd.read("log.zdc")[0], expected)
