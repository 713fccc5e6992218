"""The `export` command."""

from pathlib import Path
from typing import Any

import click

from zerodelay.bitstream.config import DTYPES
from zerodelay.cli import flags, reports


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option("--target", required=True, help="wasm32, or a triple such as aarch64-linux-gnu.")
@click.option("--cpu", help="Such as x86-64-v3, native or cortex-m7.  [default: the target's oldest]")
@click.option("--rate", type=int, default=48_000, metavar="HZ", show_default=True, help="Of the encoder.")
@click.option("--channels", type=int, default=1, metavar="N", show_default=True, help="Of the encoder.")
@click.option(
    "--dtype", type=flags.choice(*DTYPES), default="int16", show_default=True, help="Of its samples."
)
@click.option("--subtype", type=flags.SUBTYPE, metavar="NAME", help="Their precision, such as PCM_24.")
@flags.audio_options
@flags.restart_option
@click.option("-f", "--force", is_flag=True, help="Overwrite existing files.")
def export(folder: Path, target: str, rate: int, channels: int, dtype: str, **rest: Any) -> None:
    """Write an encoder and a decoder as a C library or as WebAssembly, with an example."""
    from zerodelay.export import folder as exporting  # It needs Numba.

    facts = exporting.export(folder, target, rate, channels, dtype, announce=reports.say, **flags.given(rest))
    code, encoder, decoder = (
        reports.byte_count(facts[name]) for name in ("code_size", "encoder_size", "decoder_size")
    )
    memory = f"an encoder needs {encoder} of memory, and a decoder of its streams {decoder} or more"
    reports.say(f"{folder / facts['product']}: {code}; {memory}")
