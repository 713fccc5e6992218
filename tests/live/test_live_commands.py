"""send and receive over loopback, as two processes, and the cards through a stand-in for PortAudio."""

import os
import re
import signal
import socket
import stat
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
import soundfile
from command import refusal, run, start, succeed
from scipy.signal import correlate
from signals import as_dtype, snr, sound, tone

import zerodelay as zd
from zerodelay.cli import keys, network, sending

RATE = 16000
MUSIC = sound(RATE, 2)


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    soundfile.write("in.wav", MUSIC, RATE)
    keys.generate("key")
    keys.generate("other")


@contextmanager
def receiver(place, *arguments, **options):
    """Gives the process and its port."""
    process = start("receive", place, *arguments, **options)
    try:
        while "compiling" in (line := process.stderr.readline().decode()):
            pass
        assert line.startswith("listening"), line
        yield process, int(line.rpartition(":")[2])
    finally:
        process.kill()
        process.communicate()


def interrupt(process):
    process.send_signal(signal.SIGINT)
    return process.communicate(timeout=60)


def has_ipv6():
    try:
        with socket.socket(socket.AF_INET6, socket.SOCK_DGRAM) as probe:
            probe.bind(("::1", 0))
    except OSError:
        return False
    return True


posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and file modes")
ipv6 = pytest.mark.skipif(not has_ipv6(), reason="needs IPv6")


@posix
@pytest.mark.parametrize(
    ("listen", "host", "key"),
    [
        ("127.0.0.1:0", "127.0.0.1", ["--key", "key"]),
        ("localhost:0", "localhost", []),
        pytest.param("[::1]:0", "[::1]", ["--key", "key"], marks=ipv6),
    ],
)
def test_a_file_arrives_whole_and_ctrl_c_keeps_it(files, listen, host, key):
    with receiver(listen, "-o", "out.wav", *key) as (process, port):
        sent = run("send", f"{host}:{port}", "in.wav", "--bits", 6, *key)
        time.sleep(0.1)
        _, said = interrupt(process)
    assert (sent.returncode, process.returncode) == (0, 130)
    assert re.search(rb"\d+ kbit/s, level -\d+ dB", sent.stderr)
    assert re.search(rb"delay [\d.]+ ms, loss 0.00%, drift \+0 ppm, \d+ kbit/s, level -\d+ dB", said)
    heard, rate = soundfile.read("out.wav", dtype="int16")
    assert rate == RATE
    assert snr(MUSIC, heard[: len(MUSIC)]) > 40
    assert len(heard) < len(MUSIC) + RATE // 10


@posix
def test_stdin_goes_to_stdout(files):
    with receiver("127.0.0.1:0", "-o", "-", "--raw", "s16le", "--buffer", 0.5) as (process, port):
        pcm = MUSIC[:4000].tobytes()
        succeed(
            "send", f"127.0.0.1:{port}", "-", "--raw", "s16le", "--rate", RATE, "--channels", 2, stdin=pcm
        )
        heard = np.frombuffer(interrupt(process)[0], "<i2").reshape(-1, 2)
    assert snr(MUSIC[:4000], heard[RATE // 2 :][:4000]) > 28


@posix
def test_two_senders_are_mixed(files):
    for frequency, rate in (300, 16000), (1100, 48000):
        soundfile.write(f"{frequency}.wav", as_dtype(tone(3 * rate, frequency, 0.25, rate)), rate)
        zd.PacketEncoder(rate, 1)  # A sender that had to compile would miss the other.
    with receiver("127.0.0.1:0", "-o", "out.flac", "--key", "key") as (process, port):
        for sender in [start("send", f"127.0.0.1:{port}", f"{f}.wav", "--key", "key") for f in (300, 1100)]:
            sender.communicate()
        interrupt(process)
    heard, rate = soundfile.read("out.flac")
    tenths = heard[: len(heard) // rate * rate].reshape(-1, rate // 10)
    amplitudes = np.abs(np.fft.rfft(tenths))[:, [30, 110]] / (rate / 20)
    assert amplitudes.min(axis=1).max() == pytest.approx(0.25, abs=0.02)


@posix
@pytest.mark.parametrize("expected", [["--key", "other"], []], ids=["another key", "no key"])
def test_a_wrong_key_gets_one_line_and_no_file(files, expected):
    with receiver("127.0.0.1:0", "-o", "out.wav", *expected) as (process, port):
        succeed("send", f"127.0.0.1:{port}", "in.wav", "--key", "key")
        line = process.stderr.readline().decode()
        assert interrupt(process)[1] == b""
    assert re.match("zerodelay: cannot read what 127.0.0.1 sends; .*--key", line)
    assert not Path("out.wav").exists()


def test_a_timeout_with_no_sender_is_an_error(files):
    assert "no sender" in refusal("receive", "127.0.0.1:0", "-o", "out.wav", "--timeout", 0.1, "-q")


def test_a_port_in_use_is_named(files):
    with socket.socket(type=socket.SOCK_DGRAM) as taken:
        taken.bind(("127.0.0.1", 0))
        port = taken.getsockname()[1]
        assert f"port {port} is in use" in refusal("receive", f"127.0.0.1:{port}", "-o", "out.wav")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["receive", "5004", "-o", "out.wav"], "--insecure"),
        (["receive", "0.0.0.0:5004", "-o", "out.wav"], "--insecure"),
        (["send", "192.0.2.7:5004", "missing.wav"], "--insecure"),
        (["send", "5004", "in.wav"], "host and port"),
        (["send", "localhost", "in.wav"], "HOST:PORT"),
        (["send", "localhost:5004", "in.wav", "--key", "in.wav"], "keygen"),
        (["receive", "localhost:0", "-o", "in.wav"], "use -f"),
        (["receive", "localhost:0", "-o", "no/out.wav"], "cannot write"),
        (["receive", "localhost:0", "-o", "out.xyz"], "cannot tell a format"),
        (["keygen", "key"], "never overwritten"),
    ],
)
def test_refusals_come_before_any_socket(files, arguments, cause):
    assert cause in refusal(*arguments)


@posix
def test_a_key_is_private_and_survives_an_editor(files):
    succeed("keygen", "new")
    assert stat.S_IMODE(Path("new").stat().st_mode) == 0o600
    Path("pasted").write_bytes(b"\xef\xbb\xbf " + Path("new").read_bytes().upper().replace(b"\n", b"\r\n"))
    assert keys.read("pasted") == keys.read("new") != keys.read("key")


@pytest.mark.parametrize(
    ("text", "expected"),
    [("5004", (None, 5004)), (" Studio.local:1\r", ("studio.local", 1)), ("[::1]:5004", ("::1", 5004))],
)
def test_endpoints(text, expected):
    assert network.endpoint(text) == expected


@pytest.mark.parametrize("text", ["", "host", "host:", "host:70000", "::1:5004", "udp://host:1", "a@b:1"])
def test_bad_endpoints(text):
    with pytest.raises(ValueError, match="HOST:PORT"):
        network.endpoint(text)


@pytest.mark.parametrize(("source_speed", "speed"), [(np.inf, 1), (1.001, 1.001), (0.999, 0.999)])
def test_a_file_is_paced_and_a_live_pipe_paces_itself(monkeypatch, source_speed, speed):
    clock = [0.0]
    monkeypatch.setattr(sending.time, "monotonic", lambda: clock[0])
    monkeypatch.setattr(sending.time, "sleep", lambda seconds: clock.__setitem__(0, clock[0] + seconds))

    def blocks():
        for number in range(1000):
            clock[0] = max(clock[0], (number + (number > 0) / 10) / 10 / source_speed)
            yield np.empty((100, 1))

    assert sum(map(len, sending.paced(blocks(), 10, 1000, live=True))) == 100_000
    assert clock[0] == pytest.approx(100 / speed, abs=0.03)


def with_a_card(**variables):
    path = os.pathsep.join(filter(None, [str(Path(__file__).parent / "card"), os.environ.get("PYTHONPATH")]))
    return {"env": os.environ | {"PYTHONPATH": path, **variables}}


def test_devices_are_listed_and_a_missing_one_is_named(files):
    assert b"48000  Studio (Test), the default input and output" in succeed("devices", **with_a_card())
    for command in ["send", "localhost:5004"], ["receive", "localhost:0"], ["play", "in.zdc"]:
        assert "zerodelay devices" in refusal(*command, "--device", "nothing", **with_a_card())
    assert "libportaudio2" in refusal("devices", **with_a_card(NO_PORTAUDIO="1"))


@pytest.mark.parametrize("rate", [48000, 16000])
def test_play_gives_the_card_the_stream_at_its_own_rate(files, rate):
    zd.write("a.zdc", as_dtype(tone(rate, 440, 0.5, rate)), rate, bits=8)
    succeed("play", "a.zdc", "--start", "0.5s", **with_a_card())
    played = np.fromfile("speakers", "f4").reshape(-1, 2)
    assert len(played) == pytest.approx(24000, abs=200)
    assert snr(tone(23000, 440, 0.5, 48000)[500:, None].repeat(2, 1), played[500:23000]) > 50


@posix
def test_a_card_is_heard_on_a_card(files):
    (captured := sound(5 * 48000, 2, "float32")).tofile("microphone")
    with receiver("127.0.0.1:0", "--key", "key", "--buffer", 0.3, **with_a_card()) as (process, port):
        sender = start("send", f"127.0.0.1:{port}", "--key", "key", **with_a_card())
        while process.poll() is None and not (
            Path("speakers").exists() and Path("speakers").stat().st_size > 6e5
        ):
            time.sleep(0.1)
        assert b"kbit/s" in interrupt(sender)[1]
        assert b"kbit/s" in interrupt(process)[1]
    excerpt = np.fromfile("speakers", "f4").reshape(-1, 2)[20_000:22_000]
    at = correlate(captured[:, 0], excerpt[:, 0], "valid").argmax()
    assert snr(captured[at : at + 2000], excerpt) > 10
