"""What the command says: errors, notes and progress, all on stderr."""

import re
import sys
import unicodedata
from contextlib import suppress
from functools import cache
from typing import NoReturn

import click
from tqdm import tqdm

import zerodelay as zd

FAILURES = (zd.Error, OSError, MemoryError)

# The library's errors name its options, and these are spelled differently as flags.
_OPTIONS = re.compile(r"(?<!\S)(?:value_range|restart_interval|best_switches|max_error)(?![^\s,;])")
_UNSAFE = {"Cc", "Cs", "Zl", "Zp"}
_REORDERING = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}


def printable(text: object) -> str:
    """Text from a file or a name, with whatever could steer a terminal escaped."""
    return "".join(
        ascii(letter)[1:-1]
        if unicodedata.category(letter) in _UNSAFE or unicodedata.bidirectional(letter) in _REORDERING
        else letter
        for letter in str(text)
    )


def say(line: str) -> None:
    if sys.stderr:  # If it is closed, tqdm would write into the stream on stdout.
        with suppress(OSError):  # A terminal that has hung up must not cost a recording.
            tqdm.write(printable(line), sys.stderr)


def note(name: str, text: str) -> None:
    """Of an input: something that the user should know, though the job goes on."""
    say(f"zerodelay: {'stdin' if name == '-' else name}: {text}")


def complain(error: BaseException, name: object = None) -> None:
    cause = str(error) or "there is not enough memory"
    if isinstance(error, click.ClickException):
        cause = error.format_message()
    elif isinstance(error, OSError) and error.strerror:
        name, cause = error.filename or name, error.strerror
    elif isinstance(error, zd.Error):
        cause = _OPTIONS.sub(lambda option: "--" + option[0].replace("_", "-"), cause)
    say(f"zerodelay: {cause}" if name is None else f"zerodelay: {name}: {cause}")


def progress(name: str, frames: int | None, samplerate: int, *, quiet: bool) -> "tqdm[NoReturn]":
    """A bar in seconds of audio. It appears after half a second, and only on a terminal."""
    shown = "{n:.0f} s" if frames is None else "{percentage:3.0f}% |{bar}| {remaining} left"
    return tqdm(
        desc=printable(name),
        total=frames,
        unit_scale=1 / samplerate,
        bar_format="{desc} " + shown,
        delay=0.5,
        leave=False,
        disable=quiet or not sys.stderr or None,
    )


def byte_count(size: int) -> str:
    return (
        f"{size} bytes" if size < 1000 else f"{size / 1e3:.1f} kB" if size < 1e6 else f"{size / 1e6:.2f} MB"
    )


def levels(count: int) -> str:
    return f"{count} levels" if count else "variable rate"


def rate(size: int, frames: int, samplerate: int, channels: int) -> str:
    """A stream's size, length and true rate."""
    if not frames:
        return f"{byte_count(size)}, no samples"
    seconds, bits = frames / samplerate, 8 * size / (frames * channels)
    return (
        f"{byte_count(size)}, {seconds:.2f} s, {size / seconds / 125:.1f} kbit/s ({bits:.2f} bits a sample)"
    )


def announce_compiling() -> None:
    """Have Numba's first compilation explain the wait."""
    from numba.core import event

    explain = cache(lambda: say("zerodelay: compiling for this processor; later runs start at once"))

    class Listener(event.Listener):  # type: ignore[misc]
        def on_start(self, _: object) -> None:
            explain()

        def on_end(self, _: object) -> None:
            pass

    event.register("numba:compile", Listener())
