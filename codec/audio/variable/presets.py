"""The numbers that a variable-rate encoder may tune. tests/bench/tune.py searches for them."""

from typing import Any

from zerodelay.audio.parameters import Shape
from zerodelay.audio.presets import for_packets, kind_of, plans_of
from zerodelay.bitstream.audio_model import AudioModel
from zerodelay.bitstream.config import Config

RESTART_SHARE = 0.003  # of a byte stream
EXACT_BITS = 7  # a sample: about what audio takes with no loss
TELEPHONE_RATE = 12_000  # Up to here, samples are few enough to afford a short filter too.
STEP_INTERVALS = 250  # a second, or up to twice as many

# fmt: off
PREDICTORS = {
    ("fast", "narrow"): AudioModel(stages=16, forgetting=0.022, taper=0.12, damping=0.017,
        fastest_mean=0.38, mean_ratio=0.6, scale_step=0.01, width=1.16),
    ("fast", "mono"): AudioModel(stages=16, forgetting=0.008, taper=0.073, damping=0.019,
        fastest_mean=0.27, mean_ratio=0.47, scale_step=0.011, width=1.12),
    ("fast", "wide"): AudioModel(stages=16, forgetting=0.0037, taper=0.031, damping=0.015,
        fastest_mean=0.19, mean_ratio=0.39, scale_step=0.011, width=1.13),
    ("normal", "narrow"): AudioModel(stages=16, forgetting=0.019, taper=0.16, damping=0.023,
        long_taps=96, long_step=0.52, coupled=True, eager=True, modulated=True, modulation_step=0.01,
        fastest_mean=0.37, mean_ratio=0.53, scale_step=0.014, width=1.11),
    ("normal", "telephone"): AudioModel(stages=16, forgetting=0.019, taper=0.16, damping=0.023,
        long_taps=96, long_step=0.5, short_taps=16, short_step=0.12, coupled=True, eager=True, modulated=True,
        modulation_step=0.01, fastest_mean=0.37, mean_ratio=0.53, scale_step=0.014, width=1.11),
    ("normal", "mono"): AudioModel(stages=32, forgetting=0.0029, taper=0.034, damping=0.036,
        long_taps=192, long_step=0.31, modulated=True, modulation_step=0.004,
        fastest_mean=0.095, mean_ratio=0.455, scale_step=0.0038, width=1.11),
    ("normal", "wide"): AudioModel(stages=16, forgetting=0.0023, taper=0.021, damping=0.026,
        long_taps=112, long_step=0.12, coupled=True,
        fastest_mean=0.23, mean_ratio=0.39, scale_step=0.009, width=1.14),
    ("best", "narrow"): AudioModel(stages=48, forgetting=0.009, taper=0.13, damping=0.0105,
        quick_stages=16, quick_forgetting=0.034, pitch_lags=192, pitch_rate=0.0134, coupled=True, eager=True,
        long_taps=192, long_step=0.44, short_taps=16, short_step=0.29, cross_taps=16, modulated=True,
        modulation_step=0.011, fastest_mean=0.4, mean_ratio=0.45, scale_step=0.0096, width=1.16),
    ("best", "mono"): AudioModel(stages=64, forgetting=0.0005, taper=0.0013, damping=0.012,
        quick_stages=32, quick_forgetting=0.0069, pitch_lags=512, pitch_rate=0.006, eager=True,
        long_taps=512, long_step=0.15, short_taps=32, short_step=0.185, modulated=True,
        modulation_step=0.002, fastest_mean=0.215, mean_ratio=0.34, scale_step=0.0026, width=1.19),
    ("best", "wide"): AudioModel(stages=64, forgetting=0.00086, taper=0.018, damping=0.02,
        quick_stages=64, quick_forgetting=0.005, pitch_lags=512, pitch_rate=0.0047, coupled=True, eager=True,
        long_taps=1024, long_step=0.17, short_taps=16, short_step=0.19, cross_taps=32, modulated=True,
        modulation_step=0.0038, fastest_mean=0.29, mean_ratio=0.36, scale_step=0.0054, width=1.1),
}
PACKETS: dict[str, dict[str, Any]] = {
    "narrow": {"forgetting": 0.023, "taper": 0.125, "fastest_mean": 0.43, "mean_ratio": 0.63, "width": 1.18},
    "mono": {"forgetting": 0.0056, "taper": 0.021, "fastest_mean": 0.17, "mean_ratio": 0.65, "width": 1.2},
    "wide": {"forgetting": 0.0036, "taper": 0.021, "fastest_mean": 0.2, "mean_ratio": 0.52, "width": 1.2},
}
# fmt: on


def _self_contained(model: AudioModel) -> AudioModel:
    """A packet parses alone, so its scale can lean on nothing but its own indices."""
    return for_packets(model)._replace(self_contained=True, modulated=False, pitch_lags=0)


PLANS = plans_of(PREDICTORS, _self_contained)


def expected_bits(config: Config) -> float:
    """A sample."""
    return (
        min(config.bitrate / config.samplerate / config.channels, EXACT_BITS)
        if config.bitrate
        else EXACT_BITS
    )


def model_for(config: Config, effort: str, learn: bool = True, packets: bool = False) -> AudioModel:
    kind = "telephone" if effort == "normal" and config.samplerate <= TELEPHONE_RATE else kind_of(config)
    model = PREDICTORS[effort, kind]._replace(effort=effort, outliers=0.004, state_precision=3)
    interval = 1 << max(6, min((config.samplerate // STEP_INTERVALS).bit_length() - 1, 16))
    if not packets:
        return model._replace(learning=learn, step_interval=interval if config.bitrate else 0)
    model = _self_contained(model)._replace(state_precision=2, eager=False, **PACKETS[kind_of(config)])
    return model._replace(step_interval=4 * interval if config.bitrate else 0)


def shape_for(config: Config, packets: bool = False) -> Shape:
    """Chosen by PESQ below the wide band, and by Zimtohrli distance in it."""
    if kind_of(config) == "narrow":
        return Shape(follow=0.15 if packets else 0.4, sharpness=0.9, zero=0, max_gain=2, interval=128)
    if packets:  # They have already given up SNR for protection.
        return Shape(follow=0.3, sharpness=1, zero=0.6, max_gain=2, interval=1024)
    return Shape(follow=0.45, sharpness=1, zero=0.8, max_gain=2, interval=1024)
