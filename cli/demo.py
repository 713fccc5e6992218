"""A short piece, synthesized, coded and decoded, to listen to."""

from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

import zerodelay as zd
from zerodelay.cli import coding
from zerodelay.cli.jobs import Job
from zerodelay.cli.pcm import Array
from zerodelay.cli.sinks import Sink, Sound

SAMPLERATE, BEAT, RING = 44100, 0.21, 2.0
CHORDS = (
    (45, 52, 57, 60, 64),
    (41, 48, 57, 60, 65),
    (48, 55, 60, 64, 67),
    (43, 50, 59, 62, 67),
)  # MIDI notes
PATTERN = (0, 1, 2, 3, 4, 3)


def _pluck(note: int) -> Array:
    """A string whose higher partials are weaker and die sooner."""
    time, partials = np.arange(int(RING * SAMPLERATE)) / SAMPLERATE, np.arange(1, 13)[:, None]
    phases = 2 * np.pi * 440 * 2 ** ((note - 69) / 12) * partials * time
    tone = (np.sin(phases) * np.exp(-(2 + partials) * time) / partials**1.3).sum(axis=0)
    return np.asarray(tone * np.minimum(time / 0.003, 1) * (1 - time / RING))


def synthesize() -> Array:
    notes = [chord[step] for chord in CHORDS for step in PATTERN] + [45]
    piece = np.zeros((int((len(notes) * BEAT + RING) * SAMPLERATE), 2))
    for beat, note in enumerate(notes):
        start, pan = int(beat * BEAT * SAMPLERATE), (note - 35) / 40
        piece[start : start + int(RING * SAMPLERATE)] += np.outer(_pluck(note), [1 - pan, pan])
    return np.asarray(np.rint(piece * 24000 / np.abs(piece).max()), np.int16)


def run(folder: Path | None, **options: Any) -> Path:
    """Returns the folder, by default a new one."""
    names = (Path(f"zerodelay-demo-{number}" if number > 1 else "zerodelay-demo") for number in count(1))
    folder = folder or next(name for name in names if not name.exists())
    original, stream, decoded = (folder / name for name in ("original.wav", "coded.zdc", "decoded.wav"))
    if taken := [path for path in (original, stream, decoded) if path.exists()]:
        raise zd.InputError(f"{taken[0]} exists; choose another folder")
    zd.Encoder(SAMPLERATE, 2, **options)  # Refuse bad options before making any file.
    folder.mkdir(parents=True, exist_ok=True)
    Sink(str(original), "PCM_16").write(Sound(SAMPLERATE, 2), [synthesize()])
    coding.encode(Job(str(original), str(stream), quiet=False), **options)
    coding.decode(Job(str(stream), str(decoded), quiet=False))
    return folder
