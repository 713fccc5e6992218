"""The figures of docs/modes.md: python tests/bench/universal.py [PART...] [OPTION...]"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import ckwrap
import numpy as np
import soundfile
from measures import best_time, load_classes
from peers import COPY, g726

import zerodelay as zd

MODES = ("universal", "tracking")
SOURCES = {
    "Gaussian": lambda rng, count: rng.normal(0, 3000, count),
    "Laplacian": lambda rng, count: rng.laplace(0, 1500, count),
    "skewed": lambda rng, count: rng.gamma(2, 1500, count) - 3000,
    "three peaks": lambda rng, count: (
        rng.choice([-18_000, 1500, 15_000], count, p=[0.3, 0.5, 0.2]) + rng.normal(0, 1200, count)
    ),
}


def pcm(values):
    return values.round().clip(-32768, 32767).astype(np.int16)


def source(name, count):
    return pcm(SOURCES[name](np.random.default_rng(0), count))


def jumping(count, spread, seed):
    """Noise whose mean jumps at ten random times to anywhere in 80% of full scale, in its eleven parts."""
    rng = np.random.default_rng(seed)
    lengths = np.diff([0, *np.sort(rng.integers(1, count, 10)), count])
    return [pcm(32768 * rng.normal(rng.uniform(-0.8, 0.8), spread, length)) for length in lengths]


def least_loss(samples, levels):
    """By exact k-means."""
    values, counts = (each.astype(float) for each in np.unique(samples, return_counts=True))
    fit = ckwrap.ckmeans(values, min(levels, len(values)), weights=counts)
    return counts @ np.square(values - fit.centers[fit.labels])


def loss(samples, **options):
    return np.square(zd.decode(zd.encode(samples, 8000, **options))[0] - samples.astype(float)).sum()


def decibels(ratio):
    return f"{10 * np.log10(ratio):.2f}"


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def quality(arguments):
    """dB above the best fixed quantizer: universal, tracking."""
    inputs = {name: source(name, 10**6) for name in SOURCES}
    inputs |= {f"Gaussian, {count} samples": source("Gaussian", count) for count in (300, 10_000)}
    for clips in load_classes(arguments.signals).values() if arguments.signals else ():
        inputs |= {clip.name: clip.samples[:, 0] for clip in clips}
    row("source", *(f"M = {levels}" for levels in (2, 4, 16, 64, 256)))
    for name, samples in inputs.items():
        cells = []
        for levels in (2, 4, 16, 64, 256):
            least = least_loss(samples, levels)
            cells.append(
                ", ".join(decibels(loss(samples, mode=mode, levels=levels) / least) for mode in MODES)
            )
        row(name, *cells)


def jumps(_):
    """tracking at M = 4, in dB: the median of nine seeds, and the worst."""
    row("noise, of full scale", "below the best fixed", "above the best switching")
    for spread in (0.05, 0.03, 0.02, 0.01, 0.003):
        gains, losses = [], []
        for seed in range(9):
            samples = np.concatenate(parts := jumping(10**6, spread, seed))
            suffered = loss(samples, mode="tracking", levels=4)
            gains.append(least_loss(samples, 4) / suffered)
            losses.append(suffered / sum(least_loss(part, 4) for part in parts))
        cells = [
            f"{decibels(np.median(each))}, {decibels(worst(each))}"
            for each, worst in ((gains, min), (losses, max))
        ]
        row(spread, *cells)


def growth(_):
    """Redundancy, its bound, and encoding time at M = 4, for a range of 1 and three peaks."""
    for mode in MODES:
        for textbook in (False, True):
            row(f"{mode}, {'textbook' if textbook else 'default'}", "redundancy", "bound", "ns a sample")
            for power in range(3, 8):
                samples = source("three peaks", 10**power) / 65536 + 0.5
                options = {"mode": mode, "levels": 4, "value_range": (0, 1)}
                options |= {"horizon": len(samples)} if textbook else {}
                report = zd.analyze(samples, 8000, best_switches=0, **options)
                spent = best_time(lambda: zd.encode(samples, 8000, **options), 1 + (power < 6))  # noqa: B023
                figures = (report.distortion - report.best_fixed, report.bound - report.best_fixed)
                row(f"1e{power}", *(f"{each:.1e}" for each in figures), round(spent / len(samples) * 1e9))


def speed(_):
    """Millions of samples a second at M = 16, from int16 to a stream's bytes and back."""
    for count in (10**6, 10**7):
        samples = source("Gaussian", count)
        idle, busy = (min(peer.encode(samples)[1].seconds for _ in range(3)) for peer in (COPY, g726(4)))
        row(count, "G.726, less a plain copy's time", f"{count / (busy - idle) / 1e6:.1f}")
        for mode in MODES:
            data = zd.encode(samples, 8000, mode=mode)
            jobs = (lambda: zd.encode(samples, 8000, mode=mode), lambda: zd.decode(data, workers=1))  # noqa: B023
            row(count, mode, *(f"{count / best_time(job) / 1e6:.1f}" for job in jobs))


def restless(count):
    """Stereo noise whose mean and level jump every 5,000 to 60,000 frames."""
    rng = np.random.default_rng(0)
    lengths = rng.integers(5000, 60_000, count // 5000)
    parts = [rng.normal(rng.uniform(-2e4, 2e4), 10 ** rng.uniform(1.5, 3.5), (each, 2)) for each in lengths]
    return pcm(np.concatenate(parts)[:count])


def call_times(samples, **options):
    encoder, times = zd.Encoder(48_000, 2, **options), []
    for start in range(0, len(samples), 64):
        before = time.thread_time()
        encoder.encode(samples[start : start + 64])
        times.append(time.thread_time() - before)
    return times


def calls(arguments):
    """The longest 64-frame call in ms, in ten seconds of 48 kHz stereo. Each call's least of three runs."""
    inputs = {"jumping noise": restless(480_000)}
    for clips in load_classes(arguments.music).values() if arguments.music else ():
        inputs |= {clip.name: clip.samples[:480_000] for clip in clips if clip.samples.shape[1] == 2}
    row("source", "mode", *(f"M = {levels}" for levels in (4, 16, 64, 256)))
    for name, samples in inputs.items():
        for mode in MODES:
            runs = [[call_times(samples, mode=mode, bits=bits) for _ in range(3)] for bits in (2, 4, 6, 8)]
            row(name, mode, *(f"{1000 * each:.1f}" for each in np.min(runs, axis=1).max(axis=1)))


STREAM = """
import sys, numpy as np, zerodelay as zd
encoder, rng = zd.Encoder(8000, 1, mode=sys.argv[1]), np.random.default_rng(0)
for _ in range(1000):
    encoder.encode(rng.normal(rng.uniform(-20_000, 20_000), 500, 100_000).astype(np.int16))
print(next(line for line in open("/proc/self/status") if "VmHWM" in line).split()[1])
"""


def memory(_):
    """Peak megabytes of a process that streams 1e8 samples with 1,000 jumps."""
    for mode in MODES:
        row(mode, int(subprocess.check_output([sys.executable, "-c", STREAM, mode])) // 1024)


def picture(_):
    """Draw docs/tracking.png."""
    with tempfile.TemporaryDirectory() as folder:
        soundfile.write(path := Path(folder, "jumps.wav"), np.concatenate(jumping(10**6, 0.05, 0)), 8000)
        target = Path(__file__).parents[2] / "docs/tracking.png"
        command = ["analyze", path, "--mode", "tracking", "--levels", "4", "--plot", target, "-f"]
        subprocess.run([sys.executable, "-m", "zerodelay", *command], check=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (quality, jumps, growth, speed, calls, memory, picture)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(parts)}; by default all but the picture")
    parser.add_argument("--signals", help="a folder of recordings to add to `quality`")
    parser.add_argument("--music", help="a folder of stereo recordings to add to `calls`")
    given = parser.parse_args()
    for name in given.parts or list(parts)[:-1]:
        print(f"\n{name}: {parts[name].__doc__}")
        parts[name](given)
