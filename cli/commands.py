"""The commands and their flags."""

import json
import sys
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import click

import zerodelay as zd
from zerodelay.cli import coding, flags, folders, jobs, live, reports
from zerodelay.cli import demo as demonstration
from zerodelay.cli.analyze import analyze
from zerodelay.cli.export import export
from zerodelay.cli.flags import given
from zerodelay.cli.sinks import format_of
from zerodelay.cli.sources import open_input
from zerodelay.cli.tags import SEPARATOR


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="zerodelay")
def zerodelay() -> None:
    """An audio codec with no delay: one sample in, one symbol out, one sample back."""


@zerodelay.command()
@flags.job_options
@flags.coding_options
@flags.source_options
@click.option(
    "--tag",
    "tags",
    type=flags.tag,
    multiple=True,
    metavar="NAME=TEXT",
    help="Add or replace a tag; repeat for more values.",
)
@flags.restart_option
def encode(
    inputs: tuple[str, ...],
    recursive: bool,
    output: str | None,
    force: bool,
    quiet: bool,
    workers: int | None,
    **rest: Any,
) -> None:
    """Code audio files as .zdc, or stdin to stdout."""
    extensions = {"raw", "pcm", rest["raw"]} if rest["raw"] else folders.AUDIO_EXTENSIONS
    work = partial(coding.encode, **given(rest))
    jobs.run(work, ".zdc", inputs, output, force, quiet, workers, extensions if recursive else ())


def _format(text: str) -> str:
    if not (extension := text.strip().lstrip(".").lower()) or not format_of(extension):
        raise ValueError(f"{text!r} is not a format that can be written; try wav, flac or aiff")
    return extension


@zerodelay.command()
@flags.job_options
@flags.raw_option
@click.option(
    "--format", "extension", type=_format, metavar="NAME", help="Such as flac.  [default: by -o, or wav]"
)
@click.option(
    "--subtype",
    type=flags.SUBTYPE,
    metavar="NAME",
    help="A precision such as PCM_16.  [default: the source's]",
)
@flags.selection_options
def decode(
    inputs: tuple[str, ...], recursive: bool, output: str | None, force: bool, quiet: bool, **rest: Any
) -> None:
    """Decode .zdc files to WAV or the format of -o, or stdin to stdout."""
    extension = rest["extension"]
    if extension and rest["raw"]:
        raise click.UsageError("give only one of --format and --raw")
    if extension and output and not recursive and not Path(output).is_dir():
        own = Path(output).suffix[1:]
        if own and format_of(own) not in (None, format_of(extension)):
            raise click.UsageError(f"--format {extension} contradicts the name {output}")
    work, suffix = partial(coding.decode, **given(rest)), ".raw" if rest["raw"] else f".{extension or 'wav'}"
    jobs.run(work, suffix, inputs, output, force, quiet, rest["workers"], ("zdc",) if recursive else ())


@zerodelay.command()
@flags.inputs_argument
@click.option("--verify", is_flag=True, help="Decode everything, and fail on any damage or wrong checksum.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object a file.")
def info(inputs: tuple[str, ...], verify: bool, as_json: bool) -> None:
    """Describe .zdc files."""
    failed = False
    if verify:
        reports.announce_compiling()
    for name in inputs or ("-",):
        try:
            with open_input(name) as file:
                found = zd.info(file, verify=verify)
        except reports.FAILURES as error:
            reports.complain(error, name)
            failed = True
            continue
        facts = {
            "file": name,
            **asdict(found),
            "duration": found.duration,
            "bits": found.bits,
            "verified": verify,
        }
        text = (
            json.dumps(facts) if as_json else "\n".join(map(reports.printable, _lines(name, found, verify)))
        )
        click.echo(text.encode(sys.stdout.encoding, "backslashreplace"))
    if failed:
        raise click.exceptions.Exit(1)


def _rate(found: "zd.Info") -> str:
    if found.bitrate:
        return f"variable rate, {found.bitrate / 1000:g} kbit/s"
    if found.max_error:
        return f"variable rate, max error {found.max_error:g}"
    return "lossless" if found.lossless else f"{found.levels} levels ({found.bits:.3g} bits)"


def _lines(name: str, found: "zd.Info", verified: bool) -> list[str]:
    mask = f", mask {found.channel_mask:#x}" if found.channel_mask else ""
    effort = f", effort {found.effort}" if found.effort else ""
    shape = f"channels {found.channels}{mask}, {found.frames} frames"
    return [
        name + (": verified" if verified else ""),
        f"  audio   {found.samplerate} Hz, {shape}, {found.subtype}",
        f"  coding  mode {found.mode}{effort}, {_rate(found)}, seed {found.seed}",
        f"  size    {reports.rate(found.size, found.frames, found.samplerate, found.channels)}",
        *(f"  tag     {key}={value}" for key, text in found.tags.items() for value in text.split(SEPARATOR)),
    ]


@zerodelay.command()
@click.option(
    "-o", "--output", type=click.Path(path_type=Path), metavar="FOLDER", help="[default: a new one]"
)
@flags.coding_options
def demo(output: Path | None, **rest: Any) -> None:
    """Synthesize a short piece, code it, and leave both versions to listen to."""
    reports.announce_compiling()
    folder = demonstration.run(output, **given(rest))
    reports.say(f"Listen to {folder / 'original.wav'} and {folder / 'decoded.wav'}.")


for command in analyze, export, *live.COMMANDS:
    zerodelay.add_command(command)
