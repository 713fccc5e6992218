"""The flags that several commands share. They carry the library's names, and it checks their values."""

import glob
import os
import re
import sys
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import click

from zerodelay.bitstream.config import SUBTYPES
from zerodelay.cli.pcm import RAW_FORMATS

Command = TypeVar("Command", bound=Callable[..., Any])

WINDOWS = sys.platform == "win32"


def together(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def choice(*names: str) -> click.Choice[str]:
    return click.Choice(names, case_sensitive=False)


def bitrate(text: str) -> float:
    """Bits a second, as 256000, 256k, 1.2M or 256 kbit/s. A capital B would be bytes."""
    found = re.fullmatch(r"(\d+\.?\d*|\.\d+)\s*([kKM]?)(?:bps|b/s|bits?(?:/s)?|b)?", text.strip())
    if not found:
        raise ValueError(f"{text!r} is not a number of bits a second, such as 256000, 256k or 1.2M")
    return float(found[1] + {"": "", "K": "e3", "M": "e6"}[found[2].upper()])


SUBTYPE = choice(*SUBTYPES)

audio_options = together(
    click.option("-b", "--bits", type=int, help="Bits a sample, 1 to 8.  [default: 4]"),
    click.option("--levels", type=int, help="Or any number of levels, 2 to 256."),
    click.option("--bitrate", type=bitrate, metavar="RATE", help="Or a variable rate, of this mean: 256k."),
    click.option("--lossless", is_flag=True, default=None, help="Or every sample exactly."),
    click.option("--max-error", type=float, help="Or no sample further off than this, in the dtype's units."),
    click.option("--effort", type=choice("fast", "normal", "best"), help="[default: normal]"),
    click.option("--shaping", type=float, help="Noise shaping, 0 (highest SNR) to 2.  [default: 1]"),
    click.option(
        "--learn/--no-learn", default=None, help="Learn the audio mode's quantizer.  [default: learn]"
    ),
    click.option("--seed", type=int, help="Of the shared generator.  [default: 0]"),
)

coding_options = together(
    audio_options,
    click.option("--mode", type=choice("audio", "universal", "tracking"), help="[default: audio]"),
    click.option(
        "--value-range", type=(float, float), metavar="LO HI", help="Of the samples, for the other modes."
    ),
    click.option("--horizon", type=int, help="Textbook codes: the frames to tune for."),
    click.option("--block", type=int, help="Textbook codes: the frames in a block."),
    click.option("--grid", type=int, help="Textbook codes: the number of grid points."),
    click.option("--switches", type=int, help="Textbook tracking: the changes to allow for."),
)

restart_option = click.option(
    "--restart-interval", type=float, metavar="SECONDS", help="Between restart points."
)

raw_option = click.option(
    "--raw", type=choice(*RAW_FORMATS), metavar="FORMAT", help=f"Headerless PCM: {', '.join(RAW_FORMATS)}."
)

source_options = together(
    raw_option,
    click.option("--rate", type=click.IntRange(min=1), metavar="HZ", help="Of headerless PCM or a card."),
    click.option("--channels", type=click.IntRange(1, 64), metavar="N", help="Of headerless PCM or a card."),
)


def _expand(name: str) -> list[str]:
    """Windows' shells leave wildcards to the program. click would expand tags too, and [] in names."""
    if not WINDOWS:
        return [name]
    pattern = os.path.expanduser(name).replace("[", "[[]")  # noqa: PTH111 (pathlib's can raise)
    return sorted(glob.glob(pattern, recursive=True)) or [name]  # noqa: PTH207 (it may be absolute)


def _expand_all(_context: object, _parameter: object, names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(match for name in names for match in _expand(name))


inputs_argument = click.argument("inputs", nargs=-1, metavar="[FILE]...", callback=_expand_all)

job_options = together(
    inputs_argument,
    click.option("-r", "--recursive", is_flag=True, help="Walk folders, and mirror them under -o."),
    click.option("-o", "--output", metavar="PATH", help="A file, a folder, or - for stdout."),
    click.option("-f", "--force", is_flag=True, help="Overwrite existing files."),
    click.option("-q", "--quiet", is_flag=True, help="Show no progress and no closing line."),
    click.option(
        "-j", "--workers", type=click.IntRange(1, 1024), metavar="N", help="Threads.  [default: one a core]"
    ),
)


def given(options: dict[str, Any]) -> dict[str, Any]:
    """The options that the user gave, so that the library's defaults hold for the rest."""
    return {name: value for name, value in options.items() if value is not None}


class Place(NamedTuple):
    """A frame number, or a time."""

    value: float
    in_seconds: bool

    def frame(self, samplerate: int) -> int:
        return round(self.value * samplerate) if self.in_seconds else int(self.value)


def selection(start: Place | None, stop: Place | None, samplerate: int) -> tuple[int | None, int | None]:
    """What `Reader.select` takes."""
    return start and start.frame(samplerate), stop and stop.frame(samplerate)


def place(text: str) -> Place:
    text = text.strip()
    if re.fullmatch(r"-?\d{1,15}", text):
        return Place(int(text), False)
    number = r"(?:\d{1,9}(?:\.\d*)?|\.\d+)"
    if not re.fullmatch(rf"-?(?:{number} ?s|(?:\d{{1,6}}:){{1,2}}{number})", text):
        raise ValueError(f"{text!r} is neither a frame (48000) nor a time (1.5s, 2:30)")
    parts = reversed(text.strip("-s").split(":"))
    seconds = sum(float(part) * 60**power for power, part in enumerate(parts))
    return Place(-seconds if text.startswith("-") else seconds, True)


selection_options = together(
    click.option("--start", type=place, metavar="PLACE", help="A frame (48000) or a time (1.5s, 2:30)."),
    click.option("--stop", type=place, metavar="PLACE", help="The same; not included."),
    click.option("--join", is_flag=True, help="Begin at the first restart point of a stream under way."),
    click.option("--salvage", is_flag=True, help="Replace damage with silence, and list the gaps."),
)


def tag(text: str) -> tuple[str, str]:
    # An ASCII locale hands UTF-8 over as escapes.
    try:
        key, equals, value = text.encode(errors="surrogateescape").decode("utf-8-sig").partition("=")
    except UnicodeError:
        raise ValueError(f"{text!r} is not UTF-8") from None
    if not equals or not key.strip():
        raise ValueError(f"{text!r} is not NAME=TEXT")
    return key.strip().lower(), value.removesuffix("\r")  # from a script with Windows line ends
