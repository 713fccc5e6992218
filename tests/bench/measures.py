"""The benchmarks' recordings and measures. Samples are int16, frames by channels."""

import time
from math import gcd
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile


class Clip(NamedTuple):
    name: str
    samples: np.ndarray
    samplerate: int


def load_classes(folder):
    """The recordings under a folder, grouped by the folder that holds them."""
    classes = {}
    for path in sorted(Path(folder).rglob("*")):
        if path.suffix[1:].upper() in soundfile.available_formats():
            samples, samplerate = soundfile.read(path, always_2d=True)
            classes.setdefault(path.parent.name, []).append(
                Clip(path.stem, to_int16(samples * 32768), samplerate)
            )
    return classes


def to_int16(samples):
    return np.rint(samples).clip(-32768, 32767).astype(np.int16)


def segment_powers(samples, length):
    segments = samples[: len(samples) // length * length].reshape(len(samples) // length, -1).astype(float)
    return np.einsum("ij,ij->i", segments, segments) / segments.shape[1]


def snr(clip, decoded):
    noise = np.mean(np.square(decoded - clip.samples.astype(float)))
    return 10 * np.log10(np.mean(np.square(clip.samples, dtype=float)) / max(noise, 1 / 12))


def segmental_snr(clip, decoded, step=1):
    """The mean dB of 20 ms segments above -60 dBFS, with the noise floored at 1/12 of a step squared."""
    length = max(clip.samplerate // 50, 1)
    signal, noise = (segment_powers(x, length) for x in (clip.samples, decoded - clip.samples.astype(float)))
    heard = signal >= 32768**2 * 1e-6
    return np.mean(10 * np.log10(signal[heard] / np.maximum(noise[heard], step**2 / 12)))


def resample(samples, old, new):
    from scipy.signal import resample_poly

    return resample_poly(samples.astype(float), new // gcd(old, new), old // gcd(old, new))


def perceived(clip, decoded):
    """PESQ at 8 and 16 kHz (higher is better), else Zimtohrli distance (lower is), as the channels' mean."""
    import pesq
    import zimtohrli

    def score(*pair):
        if has_pesq(clip):
            return pesq.pesq(clip.samplerate, *pair, "nb" if clip.samplerate == 8000 else "wb")
        pair = (resample(x, clip.samplerate, 48000).astype(np.float32) for x in pair)
        return zimtohrli.Pyohrli().distance(*pair)

    return np.mean([score(*pair) for pair in zip(clip.samples.T / 32768, decoded.T / 32768, strict=True)])


def has_pesq(clip):
    return clip.samplerate in (8000, 16000)


def best_time(job, runs=5):
    """The least processor time of several runs, in seconds."""
    times = []
    for _ in range(runs):
        start = time.process_time()
        job()
        times.append(time.process_time() - start)
    return min(times)
