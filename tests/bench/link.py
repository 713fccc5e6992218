"""A minute of music through send and receive, and through JackTrip, on one JACK server of its own.

python tests/bench/link.py FOLDER [FRAMES]     (needs Linux, jackd2, jacktrip, sndfile-tools and sox)
"""

import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, chdir
from pathlib import Path

import numpy as np
import soundfile
from scipy.signal import correlate

RATE, SECONDS, SETTLING = 48_000, 60, 8
STRETCH, LONGEST_DELAY = RATE // 10, RATE // 5
ZERODELAY = [sys.executable, "-m", "zerodelay"]
SEALED = ["--key", "key", "--device", "system"]


def start(stack, *command):
    log = stack.enter_context(Path(f"{time.monotonic()}.log").open("w"))  # noqa: SIM115
    process = subprocess.Popen(list(map(str, command)), stdout=log, stderr=log, stdin=subprocess.DEVNULL)
    stack.callback(process.wait)
    stack.callback(process.send_signal, signal.SIGINT)


def ports(*words):
    """Waits for a pair whose names have these words."""
    for _ in range(600):
        listed = subprocess.run(["jack_lsp"], capture_output=True, text=True, check=False).stdout.split("\n")
        if len(found := [name for name in listed if all(word in name for word in words)]) == 2:
            return found
        time.sleep(0.2)
    sys.exit(f"JACK has no ports of {words}")


def zerodelay(stack, frames):
    start(stack, *ZERODELAY, "receive", "127.0.0.1:5004", *SEALED, "--packet", frames)
    start(stack, *ZERODELAY, "send", "127.0.0.1:5004", *SEALED, "--packet", frames)
    return ports("PortAudio", ":in_"), ports("PortAudio", ":out_"), 1


def jacktrip(*options):
    def link(stack, _):
        start(stack, "jacktrip", "-s", "-D", "-J", "far", "-B", 4464, "-P", 4465, *options)
        time.sleep(1)
        start(stack, "jacktrip", "-c", "127.0.0.1", "-D", "-J", "near", "-B", 4465, "-P", 4464, *options)
        return ports("near:send"), ports("far:receive"), 2  # It always sends both ways.

    return link


def loopback_bytes():
    return int(Path("/sys/class/net/lo/statistics/tx_bytes").read_text())


def measure(name, link, frames):
    with ExitStack() as stack:
        inputs, outputs, directions = link(stack, frames)
        start(stack, "sndfile-jackplay", "music.wav")
        for pair in zip(player := ports("jackplay"), inputs, strict=True):
            subprocess.run(["jack_connect", *pair], check=True)
        time.sleep(SETTLING)
        before, began = loopback_bytes(), time.monotonic()
        record = [
            "jack_rec",
            "-f",
            "both.wav",
            "-d",
            str(SECONDS),
            "-b",
            "24",
            "-B",
            "400000",
            player[0],
            outputs[0],
        ]
        subprocess.run(record, check=True, capture_output=True)
        rate = (loopback_bytes() - before) / (time.monotonic() - began) / 125 / directions
    sent, heard = soundfile.read("both.wav")[0].T
    delays, dropouts = [], 0
    for at in range(LONGEST_DELAY, len(sent) - STRETCH, STRETCH):
        stretch, earlier = heard[at : at + STRETCH], sent[at - LONGEST_DELAY : at + STRETCH]
        energy = np.convolve(earlier**2, np.ones(STRETCH), "valid")
        best = np.argmin(energy - 2 * correlate(earlier, stretch, "valid"))
        delays.append((LONGEST_DELAY - best) / RATE * 1e3)
        dropouts += broken(earlier[best : best + STRETCH], stretch)
    delay = f"{np.median(delays):.1f} | {np.percentile(delays, 95):.1f}"
    print(f"| {name} | {delay} | {dropouts} of {len(delays)} | {rate:.0f} |", flush=True)


def broken(sent, heard):
    """Whether some 5 ms has an error within 15 dB of the stretch's level, at its own best shift."""
    errors = [
        np.square(np.roll(sent, shift) - heard)[240:-240].reshape(-1, 240).mean(axis=1)
        for shift in range(-24, 25)
    ]
    return np.min(errors, axis=0).max() > 0.03 * np.mean(sent**2)


if __name__ == "__main__":
    clips = [
        path
        for path in sorted(Path(sys.argv[1], "music").resolve().iterdir())
        if soundfile.info(path).channels == 2
    ]
    frames, os.environ["JACK_DEFAULT_SERVER"] = sys.argv[2] if sys.argv[2:] else "128", f"bench{os.getpid()}"
    with tempfile.TemporaryDirectory() as folder, chdir(folder), ExitStack() as server:
        subprocess.run(
            ["sox", "-G", *clips, "music.wav", "rate", str(RATE), "repeat", "9", "trim", "0", "90"],
            check=True,
        )
        subprocess.run([*ZERODELAY, "keygen", "key"], check=True)
        start(
            server,
            "jackd",
            "-n",
            os.environ["JACK_DEFAULT_SERVER"],
            "--sync",
            "-d",
            "dummy",
            "-r",
            RATE,
            "-p",
            frames,
        )
        ports("system:capture")
        print("| | median delay, ms | 95th percentile | tenths of a second with a dropout | kbit/s |")
        measure("zerodelay", zerodelay, frames)
        measure("JackTrip", jacktrip(), frames)
        measure("JackTrip `--bufstrategy 3 -q auto`", jacktrip("--bufstrategy", 3, "-q", "auto"), frames)
        measure("JackTrip `-q 2`", jacktrip("-q", 2), frames)
