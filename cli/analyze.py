"""The `analyze` command."""

import json
import math
from dataclasses import fields
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click
import numpy as np

import zerodelay as zd
from zerodelay.cli import flags, jobs, reports
from zerodelay.cli.sources import open_source

PICTURES = (".png", ".svg", ".pdf")
DOTS = 40_000  # the decoded frames that a picture shows


@click.command()
@click.argument("file", default="-")
@flags.coding_options
@flags.source_options
@click.option(
    "--best-switches", type=int, metavar="N", help="Of the best switching quantizer.  [default: 10]"
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@click.option("--plot", metavar="PATH", help="Draw the code points and the redundancy. Needs matplotlib.")
@click.option("-f", "--force", is_flag=True, help="Overwrite an existing picture.")
def analyze(file: str, plot: str | None, force: bool, as_json: bool, **rest: Any) -> None:
    """Measure any mode on a file, beside the best quantizers in hindsight and the bound."""
    if plot is not None and Path(plot).suffix.lower() not in PICTURES:
        raise click.UsageError(f"--plot needs a name that ends in {', '.join(PICTURES)}")
    if plot and not find_spec("matplotlib"):
        raise click.ClickException("--plot needs matplotlib: pip install matplotlib")
    jobs.run(
        partial(_analyze, as_json=as_json, **flags.given(rest)),
        ".png",
        (file,),
        plot or "-",
        force,
        True,
        1,
    )


def _analyze(
    job: jobs.Job,
    as_json: bool,
    raw: str | None = None,
    rate: int | None = None,
    channels: int | None = None,
    **rest: Any,
) -> None:
    with open_source(job.input, raw, rate, channels) as source:
        samples = source.read()
    plot = job.output != "-"
    # At random, for an even stride would beat with a tone.
    shown = sorted(
        np.random.default_rng(0).choice(len(samples), min(len(samples), DOTS * plot), replace=False)
    )
    found = zd.analyze(
        samples, source.samplerate, subtype=source.subtype, history=plot, keep_decoded=shown, **rest
    )
    click.echo(_json(job.input, found) if as_json else "\n".join(_lines(found)))
    if plot:
        from zerodelay.cli.plot import draw

        with zd.replacing(job.output) as picture:
            figure = draw(samples, shown, found, reports.printable(Path(job.name).name))
            figure.savefig(picture, format=Path(job.output).suffix[1:].lower())


def _json(name: str, found: "zd.Analysis") -> str:
    facts = {field.name: getattr(found, field.name) for field in fields(found) if field.repr}
    return json.dumps({"file": name, **facts, "snr": found.snr if math.isfinite(found.snr) else None})


def _lines(found: "zd.Analysis") -> list[str]:
    rate = f"{found.bits_per_sample:.3g} bits a sample, {found.bitrate / 1000:.4g} kbit/s"
    rows = {
        "coding": f"mode {found.mode}, {reports.levels(found.levels)}",
        "rate": rate,
        "SNR": f"{found.snr:.2f} dB" if found.distortion else "no error",
        "distortion": f"{found.distortion:.5g} (mean squared error)",
        "peak error": f"{found.peak_error:.5g}",
    }
    for name, value, note in (
        ("best fixed", found.best_fixed, ""),
        ("best switching", found.best_switching, f", with up to {found.best_switches} switches"),
        ("bound", found.bound, ""),
    ):
        if value is not None:
            ratio = (
                f" ({10 * math.log10(value / found.distortion):+.2f} dB)"
                if value and found.distortion
                else ""
            )
            rows[name] = f"{value:.5g}{ratio}{note}"
    if found.clipped:
        rows["clipped"] = f"{found.clipped} samples were outside the value range"
    return [f"{name:16}{text}" for name, text in rows.items()]
