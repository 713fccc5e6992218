"""Search for a row of codec/audio/presets.py, starting from the one that is there.

    python tests/bench/tune.py FOLDER --kind wide --levels 16 quantizer
    python tests/bench/tune.py FOLDER --kind mono --effort best predictor

The score is segmental SNR plus a share of whole-clip SNR, without noise shaping. A pull toward the
starting point keeps numbers that hardly matter from fitting the clips at hand.
"""

import click
import cma
import numpy as np
from construct import ValidationError
from measures import load_classes, segmental_snr, snr

from zerodelay.audio import presets
from zerodelay.audio.coders import AudioEncoder
from zerodelay.bitstream.config import Config

SENSITIVE = {"spread", "mean_ratio", "boost_decay", "overload"}
PREDICTOR = [
    "forgetting",
    "quick_forgetting",
    "taper",
    "long_step",
    "short_step",
    "pitch_rate",
    "modulation_step",
]


def model_of(clip, levels, effort):
    config = Config(clip.samplerate, clip.samples.shape[1], "float64", "DOUBLE", levels)
    return config, presets.model_for(config, effort)


def score(clip, levels, effort, factors):
    config, model = model_of(clip, levels, effort)
    model = model._replace(**{name: getattr(model, name) * factor for name, factor in factors.items()})
    samples = clip.samples / 32768
    decoded = np.empty_like(samples)
    encoder = AudioEncoder(Config(**vars(config) | {"model": model.to_bytes()}))
    encoder.encode(samples, np.empty(samples.shape, np.uint8), decoded)
    decoded *= 32768
    # With a finer step, the measure's floor hides nothing at high rates.
    return segmental_snr(clip, decoded, min(16 / levels, 1)) + (0.5 if levels < 4 else 0.25) * snr(
        clip, decoded
    )


@click.command(help=__doc__)
@click.argument("folder")
@click.argument("table", type=click.Choice(["predictor", "quantizer"]))
@click.option("--kind", type=click.Choice(["narrow", "mono", "wide"]), default="wide")
@click.option("--levels", default=16)
@click.option("--effort", default="normal")
@click.option("--seconds", default=3.0, help="How much of each clip to use.")
@click.option("--trials", default=200)
def main(folder, table, kind, levels, effort, seconds, trials):
    kinds = {"mono", "wide"} if table == "quantizer" and kind != "narrow" else {kind}
    clips = [
        clip._replace(samples=clip.samples[: int(seconds * 48000)])
        for clips in load_classes(folder).values()
        for clip in clips
        if clip.samplerate >= 8000 and presets.kind_of(model_of(clip, levels, effort)[0]) in kinds
    ]
    start = model_of(clips[0], levels, effort)[1]
    tunable = presets.WIDE_QUANTIZERS if table == "quantizer" else PREDICTOR
    names = [name for name in tunable if getattr(start, name) and name != "prior"]
    reach = np.array([0.25 if name in SENSITIVE else 1 for name in names])

    def loss(point):
        factors = dict(zip(names, np.exp(point * reach), strict=True))
        try:
            return 0.01 * point @ point - np.mean([score(clip, levels, effort, factors) for clip in clips])
        except ValidationError:  # out of the format's range
            return 1e3

    search = cma.CMAEvolutionStrategy(
        np.zeros(len(names)), 0.4, {"seed": 1, "verbose": -9, "maxfevals": trials}
    )
    best = search.optimize(loss).result.xfavorite
    found = start._replace(
        **{n: getattr(start, n) * f for n, f in zip(names, np.exp(best * reach), strict=True)}
    )
    row = ", ".join(f"{name}={getattr(found, name):.3g}" for name in names)
    print(f"{effort} {kind} {levels}: ({row}) gains {loss(0 * best) - loss(best):.2f} dB")


if __name__ == "__main__":
    main()
