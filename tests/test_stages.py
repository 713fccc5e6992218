"""Each stage of the audio mode earns its place, on a signal of the kind that it is there for."""

from functools import cache

import numpy as np
import pytest
from ablation import decoded_without
from scipy.signal import lfilter
from signals import as_dtype, round_trip, snr

FRAMES = 60_000
KINDS = {"narrow": (16_000, 1), "mono": (48_000, 1), "wide": (48_000, 2)}


@cache
def signal(name, channels):
    random, time = np.random.default_rng(3), np.arange(FRAMES)
    noise = random.normal(size=(FRAMES, channels))
    resonant = lfilter([1], [1, -1.8, 0.9], noise, axis=0)
    if name == "chord":  # more partials than a lattice has poles
        phases = time[:, None, None] * random.uniform(0.02, 2.5, (channels, 30)) + random.uniform(0, 6, 30)
        x = np.sin(phases).sum(axis=2) + 0.02 * noise
    elif name == "voice":  # noise in bursts, a pitch period apart, through a formant
        pulses = (time % 150 < 12)[:, None] * (4 + noise) + 0.2 * noise[::-1]
        x = lfilter([1], [1, -1.85, 0.93], pulses, axis=0)
    elif name == "gliding":  # a resonance that moves quickly
        x = np.sin(np.cumsum(0.9 + 0.7 * np.sin(time / 300)))[:, None] + 0.003 * noise
    elif name == "echo":
        x = lfilter([1], [1, *[0] * 39, -0.9], noise, axis=0)
    elif name == "clicks":
        x = noise * (0.002 + np.exp(-(time % 3000) / 100))[:, None]
    elif name == "copy":
        x = resonant[:, :1] * [1, -0.7] + 0.02 * noise
    elif name == "delayed copy":
        x = np.hstack([noise[:, :1], np.roll(noise[:, :1], 5) + 0.05 * noise[:, 1:]])
    else:
        x = resonant
    return as_dtype(0.7 * x / np.abs(x).max())


def settled_snr(samples, decoded):
    return snr(samples[FRAMES // 3 :], decoded[FRAMES // 3 :])


@pytest.mark.parametrize(
    ("stage", "effort", "kind", "name", "least"),
    [
        ("lattice", "fast", "wide", "resonance", 14),
        ("scale weights", "fast", "wide", "resonance", 0.06),
        ("boost", "fast", "wide", "clicks", 2.5),
        *[("long filter", effort, kind, "chord", 4) for effort in ("normal", "best") for kind in KINDS],
        ("coupling", "normal", "wide", "copy", 4),
        *[("modulation", "normal", kind, "voice", 0.2) for kind in ("narrow", "mono")],
        *[("quick lattice", "best", kind, "gliding", 4) for kind in KINDS],
        *[("short filter", "best", kind, "gliding", 0.1) for kind in KINDS],
        ("cross filter", "best", "wide", "delayed copy", 2),
        *[("pitch", "best", kind, "voice", 0.1) for kind in KINDS],
    ],
)
def test_a_stage_gains(stage, effort, kind, name, least):
    rate, channels = KINDS[kind]
    samples = signal(name, channels)
    whole, without = (settled_snr(samples, decoded_without(s, samples, rate, effort)) for s in (None, stage))
    assert whole - without >= least


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("more", "less", "least"), [("normal", "fast", 10), ("best", "normal", 4)])
def test_more_effort_codes_a_chord_better(more, less, least, kind):
    rate, channels = KINDS[kind]
    samples = signal("chord", channels)
    better, worse = (
        settled_snr(samples, round_trip(samples, rate, effort=e, shaping=0)) for e in (more, less)
    )
    assert better - worse >= least
