"""The picture that `zerodelay analyze --plot` draws."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

import zerodelay as zd
from zerodelay.cli import reports

COLUMNS = 900  # the signal is drawn as its range in each
SIGNAL, CODE, BOUND = "#c5ccd3", "#0b5cad", "#c2410c"


def draw(samples: NDArray[Any], shown: list[int], analysis: zd.Analysis, name: str) -> Figure:
    """The first channel with the code points over it and, where there is a bound, the redundancy.

    The analysis holds the decoded frames that are `shown`.
    """
    figure = Figure(figsize=(9, 6 if analysis.history else 3.5), dpi=100, layout="constrained")
    panels = figure.subplots(2 if analysis.history else 1, squeeze=False)[:, 0]
    title = f"{name}: {analysis.mode} mode, {reports.levels(analysis.levels)}, SNR {analysis.snr:.1f} dB"
    figure.suptitle(title, parse_math=False)
    first = [each.reshape(len(each), -1)[:, 0] for each in (samples, analysis.decoded)]
    _draw_signal(panels[0], first[0], np.array(shown), first[1], analysis)
    if analysis.history:
        _draw_redundancy(panels[1], analysis)
    for panel in panels:
        panel.spines[["top", "right"]].set_visible(False)
        panel.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, frameon=False, borderaxespad=0)
    return figure


def _draw_signal(
    panel: Any, samples: NDArray[Any], shown: NDArray[Any], decoded: NDArray[Any], analysis: zd.Analysis
) -> None:
    rate = analysis.samplerate
    if len(samples) > 8 * COLUMNS:
        starts = np.linspace(0, len(samples), COLUMNS, endpoint=False).astype(int)
        lows, highs = np.minimum.reduceat(samples, starts), np.maximum.reduceat(samples, starts)
        panel.fill_between(starts / rate, lows, highs, step="post", color=SIGNAL, linewidth=0, label="signal")
    else:
        panel.plot(np.arange(len(samples)) / rate, samples, color=SIGNAL, label="signal")
    size = 0.6 if len(shown) > COLUMNS else 6
    panel.scatter(shown / rate, decoded, size, CODE, linewidths=0, zorder=3, rasterized=True)
    panel.plot([], [], ".", color=CODE, label="decoded" if analysis.bound is None else "code points in use")
    panel.set(xlabel="seconds", ylabel="first channel" if analysis.channels > 1 else "sample")
    panel.margins(x=0)


def _draw_redundancy(panel: Any, analysis: zd.Analysis) -> None:
    frames, redundancy, bound = np.transpose(analysis.history)
    panel.plot(frames, bound, "--", color=BOUND, label="bound")
    panel.plot(
        frames, redundancy, ".-", color=CODE, label="redundancy: error beyond the best fixed quantizer's"
    )
    if redundancy.min() > 0:
        panel.set_yscale("log")
    else:  # a code that switches can beat every fixed quantizer
        panel.set_yscale("symlog", linthresh=10 ** np.floor(np.log10(bound.min() or 1)))
        panel.axhline(0, color=SIGNAL, zorder=0)
    panel.set(xscale="log", xlabel="frames so far", ylabel="mean squared error")
