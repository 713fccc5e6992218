"""Reads every format and codec that ffmpeg, sox and libsndfile write: whole, cut short and damaged.

    python tests/bench/formats.py [WORD]

The outcome is right if the length is ffmpeg's within one codec frame, or if there is an error or a note.
Prints each one that is not, and the counts. With WORD, prints every outcome of the files so named.
"""

import io
import re
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import chdir, redirect_stderr, suppress
from pathlib import Path

import numpy as np
import soundfile

import zerodelay as zd
from zerodelay.cli.sources import open_source

SECONDS = 3
FORMS = (48000, 2), (8000, 1), (16000, 1)  # The first that a codec takes is used.
FFMPEG = ["ffmpeg", "-nostdin", "-v", "error", "-y"]
# These hold many codecs. Every other muxer is tried with its default one.
CONTAINERS = re.compile("wav|w64|aiff|au|caf|voc|ircam|ogg|matroska|webm|ipod|mp4|mov")
SOX_ENCODINGS = [
    *(f"-e signed -b {bits}" for bits in (8, 24, 32)),
    *(f"-e {name}" for name in ("unsigned", "float", "a-law", "u-law")),
    *(f"-e {name}" for name in ("ima-adpcm", "ms-adpcm", "gsm-full-rate")),
]
# ffmpeg cannot read these, and they state no length, so nothing shows that one is short.
NO_LENGTH = re.compile(r"\b(paf|fap|pvf|xi)\b|ffmpeg (aiff|w64) .* pipe", re.IGNORECASE)


def run(*command, stdin=b""):
    """Its output, or None if it fails."""
    with suppress(subprocess.SubprocessError):
        return subprocess.run(command, input=stdin, capture_output=True, check=True, timeout=60).stdout
    return None


def listed(pattern, *command):
    return re.findall(pattern, run(*command).decode(), re.MULTILINE)


def sound(rate, channels):
    time = np.arange(SECONDS * rate)[:, None] / rate
    noise = np.random.default_rng(0).normal(0, 0.03, (len(time), channels))
    return 0.3 * np.sin(2 * np.pi * 220 * time * np.arange(2, 2 + channels)) + noise


def from_ffmpeg(sources, folder, word):
    codecs = listed(r"^ A..... (\w\S*)", "ffmpeg", "-encoders")
    for muxer in listed(r"^  E (\w+)", "ffmpeg", "-muxers"):
        facts = run("ffmpeg", "-h", f"muxer={muxer}").decode()
        extension = re.search(r"Common extensions: (\w+)", facts)
        if not extension or "Default audio codec" not in facts or muxer in ("hls", "dash"):
            continue
        path = folder / f"written.{extension[1]}"
        for codec in ["default", *codecs * bool(CONTAINERS.fullmatch(muxer))]:
            for source in sources * (word in f"ffmpeg {muxer} {codec}"):
                command = [*FFMPEG, "-i", source, "-strict", "-2", "-f", muxer]
                command += ["-c:a", codec] * (codec != "default")
                if run(*command, path) is not None:
                    yield f"ffmpeg {muxer} {codec} to a file", path.read_bytes()
                    yield f"ffmpeg {muxer} {codec} to a pipe", run(*command, "-")
                    break


def from_sox(sources, folder, word):
    for extension in listed(r"^AUDIO FILE FORMATS: (.*)", "sox", "-h")[0].split():
        path, seen = folder / f"written.{extension}", set()
        for encoding in ["", *SOX_ENCODINGS]:
            if word not in f"sox {extension} {encoding}":
                continue
            # From a pipe, sox does not know the length beforehand.
            command = ["sox", "-R", "-t", "s16", "-r", "48000", "-c", "2", "-", *encoding.split()]
            pcm = soundfile.read(sources[0], dtype="int16")[0].tobytes()
            if run(*command, path, stdin=pcm) is not None and (data := path.read_bytes()) not in seen:
                seen.add(data)
                yield f"sox {extension} {encoding} to a file", data
                yield f"sox {extension} {encoding} to a pipe", run(*command, "-t", extension, "-", stdin=pcm)


def from_libsndfile(sources, folder, word):
    for form in sorted(soundfile.available_formats().keys() - {"RAW", "SD2"}):
        for subtype in soundfile.available_subtypes(form):
            for source in sources * (word in f"libsndfile {form} {subtype}"):
                with suppress(soundfile.LibsndfileError):
                    soundfile.write(folder / "written", *soundfile.read(source), subtype, format=form)
                    yield f"libsndfile {form} {subtype} to a file", (folder / "written").read_bytes()
                    break


def versions(data):
    middle = len(data) // 2
    yield "whole", data
    yield "cut short", data[: len(data) * 3 // 5]
    yield "cut short", data[: len(data) * 9 // 10 + 1]
    yield "damaged", data[:middle] + bytes([data[middle] ^ 0x55]) + data[middle + 1 :]
    yield "damaged", data[:middle] + bytes(len(data) // 10) + data[middle + len(data) // 10 :]
    yield "damaged", data[:middle] + data[middle + len(data) // 10 + 1 :]


def by_ffmpeg(path):
    """The seconds that ffmpeg decodes and those of its longest frame, or zeros."""
    listing = (run(*FFMPEG, "-i", path, "-map", "0:a:0", "-f", "framecrc", "-") or b"").decode()
    lengths = [int(length) for length in re.findall(r"^0,[^,]*,[^,]*, *(\d+)", listing, re.MULTILINE)]
    rate = int(re.search(r"#sample_rate 0: (\d+)", listing)[1]) if lengths else 1
    return sum(lengths) / rate, max(lengths, default=0) / rate


def by_us(path):
    """The seconds, or None after an error, and what was said."""
    with redirect_stderr(io.StringIO()) as notes:
        try:
            with open_source(str(path)) as source:
                return len(source.read()) / source.samplerate, notes.getvalue().strip()
        except zd.Error as error:
            return None, str(error)


def judge(seconds, said, expected, frame, whole):
    if said:
        return "error" if seconds is None else "note"
    if abs(seconds - whole) <= frame:
        return "full length"
    if seconds > max(whole, expected) + frame:
        return "longer"
    return "ffmpeg's length" if abs(seconds - expected) <= frame else "WRONG"


def main(word, folder):
    sources, path, counts = [], folder / "input", Counter()
    for rate, channels in FORMS:
        sources.append(folder / f"{rate}.wav")
        soundfile.write(sources[-1], sound(rate, channels), rate)
    for writer in from_ffmpeg, from_sox, from_libsndfile:
        for name, data in writer(sources, folder, word):
            if not data:
                continue
            for state, version in versions(data):
                path.write_bytes(version)
                seconds, said = by_us(path)
                if state == "whole" and seconds is None:
                    print(f"{name}: refused: {said}")
                    counts[state, "refused"] += 1
                    break
                expected, frame = (0, 0) if said else by_ffmpeg(path)
                outcome = judge(seconds, said, expected, frame or 0.05, SECONDS)
                if outcome == "WRONG" and NO_LENGTH.search(name):
                    outcome = "no reference"
                counts[state, outcome] += 1
                if word or outcome in ("WRONG", "longer") or (state, outcome) == ("whole", "note"):
                    print(f"{name}, {state}: {outcome}: {seconds} s, ffmpeg {expected} s. {said}")
    for (state, outcome), count in sorted(counts.items()):
        print(f"{state:10} {outcome:16} {count}")
    return any(outcome in ("WRONG", "longer") for _, outcome in counts)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):  # sox leaves a file where it runs.
        sys.exit(main("".join(sys.argv[1:2]), Path(scratch)))
