"""The command and the pipe beside the library: start-up, long files, all cores, latency and memory.

python tests/bench/interfaces.py STEREO_FILE     (it needs GNU time, and 1.5 GB of temporary space)
"""

import contextlib
import os
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import soundfile

import zerodelay as zd

COMMAND = f"{shlex.quote(sys.executable)} -m zerodelay"


def timed(name, line, runs=3):
    """The least wall time of a shell line, and its largest process's memory."""
    found = []
    for _ in range(runs):
        subprocess.run(
            ["time", "-f", "%e %M", "-o", "usage", "sh", "-c", line], check=True, capture_output=True
        )
        found.append(tuple(map(float, Path("usage").read_text().split())))
    seconds, kilobytes = min(found)
    print(f"| {name} | {seconds:.2f} s | {kilobytes / 1024:.0f} MB |", flush=True)


def in_library(name, job):
    times = []
    for _ in range(3):
        began = time.perf_counter()
        job()
        times.append(time.perf_counter() - began)
    print(f"| {name} | {min(times):.2f} s | |", flush=True)


def latency(samples, rate):
    line = f"{COMMAND} encode -q --raw s16le --rate {rate} --channels 2 | {COMMAND} decode -q --raw s16le"
    with subprocess.Popen(line, shell=True, bufsize=0, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as pipe:
        times = []
        for frame in samples[:3000]:
            began = time.perf_counter()
            pipe.stdin.write(frame.tobytes())
            pipe.stdout.read(4)
            times.append(time.perf_counter() - began)
    print(f"| one frame through `encode \\| decode`, median | {1e3 * np.median(times):.2f} ms | |")


def main(samples, rate):
    def write(name, seconds):
        soundfile.write(name, np.resize(samples, (seconds * rate, 2)), rate)

    for name, seconds in ("1s", 1), ("6m", 360), ("10m", 600), ("60m", 3600):
        write(f"{name}.wav", seconds)
    soundfile.write("silence.wav", np.zeros((600 * rate, 2), np.int16), rate)
    os.link("10m.wav", "again.wav")
    print("| | time | memory |\n|---|---|---|")
    timed("the first `encode`, which compiles", f"NUMBA_CACHE_DIR=cache {COMMAND} encode -f 1s.wav", 1)
    timed("`--help`", f"{COMMAND} --help")
    timed("`encode`, 1 s", f"{COMMAND} encode -f 1s.wav")
    timed("`decode`, 1 s", f"{COMMAND} decode -f 1s.zdc -o out.wav")
    timed("`info`", f"{COMMAND} info 1s.zdc")
    long = soundfile.read("10m.wav", dtype="int16")[0]
    data = zd.encode(long, rate)
    in_library("`zd.encode`, 10 min", lambda: zd.encode(long, rate))
    timed("`encode`, 10 min", f"{COMMAND} encode -f 10m.wav")
    timed("the same through pipes", f"cat 10m.wav | {COMMAND} encode > out.zdc")
    timed("two such files", f"{COMMAND} encode -f 10m.wav again.wav")
    timed("10 min of silence", f"{COMMAND} encode -f silence.wav")
    in_library("`zd.decode`, 10 min, one thread", lambda: zd.decode(data, workers=1))
    in_library("`zd.decode`, 10 min", lambda: zd.decode(data))
    timed("`decode`, 10 min", f"{COMMAND} decode -f 10m.zdc -o out.wav")
    timed("the same through pipes", f"cat 10m.zdc | {COMMAND} decode > out.wav")
    for name, length in ("6m", "6 min"), ("60m", "1 h"):
        timed(f"`encode`, {length}", f"{COMMAND} encode -f {name}.wav", 1)
        timed(f"`decode`, {length}", f"{COMMAND} decode -f {name}.zdc -o out.wav", 1)
    latency(samples, rate)


if __name__ == "__main__":
    recording = soundfile.read(sys.argv[1], dtype="int16")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        main(*recording)
