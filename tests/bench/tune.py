"""Search for a row of the audio mode's presets, starting from the one that is there.

    python tests/bench/tune.py FOLDER --kind wide --levels 16 quantizer
    python tests/bench/tune.py FOLDER --kind mono --effort best predictor
    python tests/bench/tune.py FOLDER --kind narrow variable

At a fixed rate the score is segmental SNR plus a share of whole-clip SNR, without noise shaping. For
`variable` and its `packets` it is the lossless size, at 6 dB a bit, which is smoother and ranks models alike.
A pull toward the starting point keeps numbers that hardly matter from fitting the clips at hand.
"""

from dataclasses import replace

import click
import cma
import numpy as np
from construct import ValidationError
from measures import load_classes, segmental_snr, snr

from zerodelay.audio.fixed import presets as fixed
from zerodelay.audio.fixed.coders import FixedEncoder
from zerodelay.audio.parameters import Shape
from zerodelay.audio.presets import kind_of
from zerodelay.audio.variable import presets as variable
from zerodelay.audio.variable.coders import VariableEncoder
from zerodelay.bitstream.config import Config

PREDICTOR = [
    "forgetting",
    "quick_forgetting",
    "taper",
    "long_step",
    "short_step",
    "pitch_rate",
    "modulation_step",
]
SCALE = ["damping", "fastest_mean", "mean_ratio", "width"]
TUNABLE = {
    "predictor": PREDICTOR,
    "quantizer": [name for name in fixed.WIDE_QUANTIZERS if name != "prior"],
    "variable": [*PREDICTOR, *SCALE, "scale_step"],
    "packets": ["forgetting", "taper", *SCALE],
}
REACH = {"spread": 0.25, "mean_ratio": 0.25, "boost_decay": 0.25, "overload": 0.25, "width": 0.1}
PACKET_FRAMES = 160


def model_of(clip, table, levels, effort):
    if table in ("variable", "packets"):
        config = Config(clip.samplerate, clip.samples.shape[1], "int16", "PCM_16", goal="lossless")
        return config, variable.model_for(config, effort, packets=table == "packets")
    config = Config(clip.samplerate, clip.samples.shape[1], "float64", "DOUBLE", levels)
    return config, fixed.model_for(config, effort)


def score(clip, config, model):
    config, samples = replace(config, model=model.to_bytes(config.version)), clip.samples.astype(float)
    if config.goal:
        encoder = VariableEncoder(config, 0, shape=Shape())
        parts = np.split(samples, range(PACKET_FRAMES, len(samples) * model.self_contained, PACKET_FRAMES))
        return -48 * sum(len(encoder.encode(part)[1]) for part in parts) / samples.size
    FixedEncoder(config, 0, shape=Shape()).encode(samples := samples / 32768)
    decoded, share = samples * 32768, 0.5 if config.levels < 4 else 0.25
    # With a finer step, the measure's floor hides nothing at high rates.
    return segmental_snr(clip, decoded, min(16 / config.levels, 1)) + share * snr(clip, decoded)


@click.command(help=__doc__)
@click.argument("folder")
@click.argument("table", type=click.Choice(list(TUNABLE)))
@click.option("--kind", type=click.Choice(["narrow", "mono", "wide"]), default="wide")
@click.option("--levels", default=16)
@click.option("--effort", default="normal")
@click.option("--seconds", default=3.0, help="How much of each clip to use.")
@click.option("--trials", default=200)
def main(folder, table, kind, levels, effort, seconds, trials):
    kinds = {"mono", "wide"} if table == "quantizer" and kind != "narrow" else {kind}
    cases = [
        (clip._replace(samples=clip.samples[: int(seconds * 48000)]), *found)
        for clips in load_classes(folder).values()
        for clip in clips
        if clip.samplerate >= 8000 and kind_of((found := model_of(clip, table, levels, effort))[0]) in kinds
    ]
    start = cases[0][2]
    names = [name for name in TUNABLE[table] if getattr(start, name)]
    reach, pull = np.array([REACH.get(name, 1) for name in names]), 0.003 if cases[0][1].goal else 0.01

    def moved(model, point):
        factors = zip(names, np.exp(point * reach), strict=True)
        return model._replace(**{name: getattr(model, name) * factor for name, factor in factors})

    def loss(point):
        try:
            scores = [score(clip, config, moved(model, point)) for clip, config, model in cases]
        except ValidationError:  # out of the format's range
            return 1e3
        return pull * point @ point - np.mean(scores)

    search = cma.CMAEvolutionStrategy(
        np.zeros(len(names)), 0.4, {"seed": 1, "verbose": -9, "maxfevals": trials}
    )
    best = search.optimize(loss).result.xfavorite
    row = ", ".join(f"{name}={getattr(moved(start, best), name):.3g}" for name in names)
    print(f"{effort} {kind} {table}: ({row}) gains {loss(0 * best) - loss(best):.2f} dB")


if __name__ == "__main__":
    main()
