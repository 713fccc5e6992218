"""What the presets of both rates share."""

from collections.abc import Callable, Mapping

from zerodelay.audio.plan import Plan, plan_for
from zerodelay.bitstream.audio_model import AudioModel
from zerodelay.bitstream.config import Config

WIDE_BAND = 24_000
"""From this rate up, a sample says less and the stages remember more of them."""

MUTE_HANGOVER = 0.02  # seconds of digital silence before a channel is muted


def kind_of(config: Config) -> str:
    """One channel is given more stages: with no other to overlap it, its loop has time to spare."""
    return "narrow" if config.samplerate < WIDE_BAND else "mono" if config.channels == 1 else "wide"


def for_packets(model: AudioModel) -> AudioModel:
    """They restart so often that long filters would not repay their bytes."""
    stages = min(model.stages, 32 if model.effort == "best" else 16)
    return model._replace(stages=stages, quick_stages=0, long_taps=0, short_taps=0, cross_taps=0)


def plans_of(
    models: Mapping[tuple[str, str], AudioModel], in_packets: Callable[[AudioModel], AudioModel]
) -> set[Plan]:
    """Those that get kernels of their own. `best` spends its time in long loops, and would gain little."""
    usual = [model for (effort, _), model in models.items() if effort != "best"]
    return {plan_for(model, 1) for model in (*usual, *map(in_packets, usual))}
