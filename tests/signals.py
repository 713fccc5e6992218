"""Seeded signals and measures that the tests share."""

import numpy as np
from scipy.signal import lfilter

import zerodelay as zd

RATE = 44100


def as_dtype(signal, dtype="int16"):
    """From floats with a full scale of 1."""
    if np.dtype(dtype).kind == "f":
        return signal.astype(dtype)
    limits = np.iinfo(dtype)
    return np.rint(signal * -float(limits.min)).clip(limits.min, limits.max).astype(dtype)


def sound(frames, channels=1, dtype="int16", seed=0):
    """Resonant noise that swells and fades, partly shared between the channels."""
    noise = np.random.default_rng(seed).normal(size=(frames + 1, channels + 1))
    swell = 1.2 + np.sin(np.arange(frames + 1) / 700)[:, None]
    signal = lfilter([0.004], [1, -1.8, 0.9], (noise[:, 1:] + noise[:, :1]) * swell, axis=0)
    return as_dtype(signal[1:], dtype)


def tone(frames, frequency, amplitude=1.0, rate=RATE):
    return amplitude * np.sin(2 * np.pi * frequency / rate * np.arange(frames))


def snr(samples, decoded):
    samples = samples.astype(float)
    return 10 * (np.log10(np.sum(samples**2)) - np.log10(max(np.sum((decoded - samples) ** 2), 1e-300)))


def round_trip(samples, rate=RATE, **options):
    return zd.decode(zd.encode(samples, rate, **options))[0]


def hostile(seconds, rate):
    """Signals by name that catch a rate control off guard, at a full scale of 1."""
    frames = seconds * rate
    time, noise = np.arange(frames) / rate, np.random.default_rng(0).uniform(-1, 1, frames)
    return {
        "silence, then noise": noise * (time > 1.51),
        "a whisper, then noise": noise * np.where(time > 1.51, 1, 1e-4),
        "noise at the very end": noise * np.where(time > seconds - 0.1, 1, 1e-2),
        "slowly gated noise": noise * (time % 0.4 < 0.25),
        "quickly gated noise": noise * (time % 0.03 < 0.008),
        "impulses": np.sign(noise) * (np.abs(noise) > 0.99),
        "square wave": np.sign(tone(frames, 441.3, rate=rate)),
        "rising level": noise * 10 ** (5 * (time % 0.5 / 0.5 - 1)),
        "falling level": noise * 10 ** (-5 * (time % 0.2 / 0.2)),
    }


def worst_burst(sizes, count):
    """The greatest mean of so many in a row."""
    return np.convolve(sizes, np.ones(count) / count, "valid").max()
