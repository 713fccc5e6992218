"""The quality of zerodelay and its peers on the same samples, in one run. It prints Markdown tables.

    python tests/bench/compare.py FOLDER [--plot curves.png]

Recordings are grouped by the folder that holds them. It needs ffmpeg, wavpack and GNU time.
"""

from collections import defaultdict
from typing import NamedTuple

import click
import numpy as np
import peers
from measures import has_pesq, load_classes, perceived, segmental_snr, snr

import zerodelay as zd

EFFORTS = ("fast", "normal", "best")
FIXED_RATE = ("G.726", "G.722", "aptX")


class Ours(NamedTuple):
    bits: int
    effort: str = "normal"
    shaping: float = 1
    learn: bool = True
    delay = "0 samples"

    @property
    def name(self):
        return f"zerodelay {self.effort}" + ", unshaped" * (not self.shaping) + ", frozen" * (not self.learn)

    def round_trip(self, clip):
        data = zd.encode(clip.samples, clip.samplerate, **self._asdict())
        return zd.decode(data)[0], 8 * len(data) / clip.samples.size


class Variable(NamedTuple):
    bits: int
    name, delay = "zerodelay variable", "0 samples"

    def round_trip(self, clip):
        data = zd.encode(
            clip.samples, clip.samplerate, bitrate=self.bits * clip.samplerate * clip.samples.shape[1]
        )
        return zd.decode(data)[0], 8 * len(data) / clip.samples.size


def contenders():
    """Each codec with its nominal bits a sample."""
    yield from ((Ours(4, effort, shaping), 4) for shaping in (1, 0) for effort in EFFORTS)
    yield from ((Ours(bits), bits) for bits in (2, 3, 5, 6, 7, 8))
    yield Ours(2, shaping=0), 2
    yield from ((Variable(bits), bits) for bits in (2, 3, 4, 5, 6))
    yield from ((peers.g726(bits), bits) for bits in (2, 3, 4, 5))
    yield from ((peer, 4) for peer in (peers.G722, peers.APTX, peers.IMA))
    yield from (
        (kind(bits), bits) for kind in (peers.WavPack, peers.Opus, peers.Lc3plus) for bits in (3, 4, 5)
    )


def measure(codec, nominal, clips):
    """For each clip: true bits, segmental SNR, whole-clip SNR and, at 2 and 4 bits, the ear's measure."""
    rows = []
    for clip in clips:
        decoded, bits = codec.round_trip(clip)
        ear = perceived(clip, decoded) if nominal in (2, 4) else np.nan
        rows.append((bits, segmental_snr(clip, decoded), snr(clip, decoded), ear))
    return np.array(rows)


def with_24_bits(clips, bits):
    """The mean segmental SNR of 24-bit sources, made by turning the clips down a little."""
    figures = []
    for clip in clips:
        source = np.rint(clip.samples * (0.9 * 256)).astype(np.int32) << 8
        data = zd.encode(source, clip.samplerate, bits=bits, subtype="PCM_24")
        figures.append(
            segmental_snr(clip._replace(samples=source / 65536), zd.decode(data)[0] / 65536, 1 / 256)
        )
    return np.mean(figures)


def table(title, columns, rows):
    print(f"\n### {title}\n\n| | {' | '.join(columns)} |\n|{'---|' * (len(columns) + 1)}")
    for name, cells in rows:
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def report_quality(classes, results, delays):
    def mean(column, form):
        return lambda rows, _: format(rows[:, column].mean(), form)

    def ear(rows, clips):
        return f"{rows[:, 3].mean():.2f}" if has_pesq(clips[0]) else f"{1e5 * np.median(rows[:, 3]):.1f}"

    def at(nominal, cell):
        chosen = [(name, found) for (name, bits), found in results.items() if bits == nominal]
        return [
            (name, [cell(found[kind], clips) for kind, clips in classes.items()]) for name, found in chosen
        ]

    def snrs(name, bits, column=1):
        return np.array([rows[:, column].mean() for rows in results[name, bits].values()])

    def signed(values):
        return [f"{value:+.2f}" for value in values]

    best = [np.max([snrs(name, 4, column) for name in FIXED_RATE], axis=0) for column in (1, 2)]
    leads = [(effort, signed(snrs(f"zerodelay {effort}", 4) - best[0])) for effort in EFFORTS]
    leads += [("normal, whole-clip SNR", signed(snrs("zerodelay normal", 4, 2) - best[1]))]
    table("Lead over the best of G.726, G.722 and aptX at 4 bits, dB", classes, leads)
    table(
        "Segmental SNR at 4 bits, dB",
        [*classes, "delay"],
        [(n, [*row, delays[n]]) for n, row in at(4, mean(1, ".1f"))],
    )
    table("Whole-clip SNR at 4 bits, dB", classes, at(4, mean(2, ".1f")))
    table("True bits a sample", classes, at(4, mean(0, ".2f")))
    for bits in (4, 2):
        table(f"PESQ, or Zimtohrli distance x 1e5, at {bits} bits", classes, at(bits, ear))
    ours = {bits: snrs("zerodelay normal", bits) for bits in range(2, 9)}
    table(
        "Lead over G.726, dB",
        classes,
        [(f"{b} bits", signed(ours[b] - snrs("G.726", b))) for b in (2, 3, 4, 5)],
    )
    fine = {bits: np.array([with_24_bits(clips, bits) for clips in classes.values()]) for bits in range(2, 9)}
    for depth, by_bits in (16, ours), (24, fine):
        steps = [(f"bit {b}", map("{:.1f}".format, by_bits[b] - by_bits[b - 1])) for b in range(3, 9)]
        table(f"What each bit adds to {depth}-bit sources, dB", classes, steps)
    pairs = zip(results["zerodelay normal", 4].values(), results["G.726", 4].values(), strict=True)
    least = np.array([(one - other)[:, 1:3].min(axis=0) for one, other in pairs]).T
    table(
        "Least lead of any clip over G.726 at 4 bits, dB",
        classes,
        zip(("segmental", "whole-clip"), map(signed, least), strict=True),
    )


def draw(classes, results, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(3.1 * len(classes), 3.9), layout="constrained")
    for axes, kind in zip(figure.subplots(1, len(classes), squeeze=False)[0], classes, strict=True):
        curves = defaultdict(list)
        for (name, _), found in results.items():
            if not name.startswith("zerodelay") or name in ("zerodelay normal", Variable.name):
                curves[name].append(found[kind][:, :2].mean(axis=0))
        for name, points in curves.items():
            delayed = name.split()[0] in ("WavPack", "Opus", "LC3plus")
            style = (
                {"color": "grey" if name == Variable.name else "black", "linewidth": 2.5}
                if name.startswith("zerodelay")
                else {"linestyle": ":" if delayed else "-"}
            )
            axes.plot(
                *np.transpose(sorted(map(tuple, points))),
                marker="o",
                markersize=4,
                label=name + " (delayed)" * delayed,
                **style,
            )
        axes.set_title(kind, parse_math=False)
        axes.set(xlabel="bits a sample", xlim=(1.7, 6.3), ylim=(5, 70))
        axes.grid(alpha=0.3)
    figure.axes[0].set_ylabel("segmental SNR, dB")
    figure.legend(
        *figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=9, frameon=False
    )
    figure.savefig(path, dpi=90)


@click.command(help=__doc__)
@click.argument("folder")
@click.option("--plot", help="Draw the rate-distortion curves into this file.")
def main(folder, plot):
    classes = {kind: clips for kind, clips in load_classes(folder).items() if clips[0].samplerate >= 8000}
    if not classes:
        raise click.UsageError(f"{folder} holds no audio of 8,000 Hz or more")
    results = {
        (c.name, bits): {k: measure(c, bits, clips) for k, clips in classes.items()}
        for c, bits in contenders()
    }
    report_quality(classes, results, {codec.name: codec.delay for codec, _ in contenders()})
    if plot:
        draw(classes, results, plot)


if __name__ == "__main__":
    main()
