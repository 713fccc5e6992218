"""The audio mode's own options, and the kinds of source that its presets are tuned for."""

from typing import NamedTuple

from zerodelay.bitstream.audio_model import EFFORTS
from zerodelay.bitstream.config import Config
from zerodelay.checks import number, one_of
from zerodelay.core.mode import ModeOptions

NAMES = {"audio": {"effort", "learn", "shaping"}}

WIDE_BAND = 24_000
"""From this rate up, a sample says less and the stages remember more of them."""

MUTE_HANGOVER = 0.02  # seconds of digital silence before a channel is muted


class Options(NamedTuple):
    effort: str
    learn: bool
    shaping: float


def checked(options: ModeOptions) -> Options:
    effort = one_of("effort", options.get("effort", "normal"), EFFORTS)
    return Options(
        effort, bool(options.get("learn", True)), number("shaping", options.get("shaping", 1), 0, 2)
    )


def kind_of(config: Config) -> str:
    """One channel is given more stages: with no other to overlap it, its loop has time to spare."""
    return "narrow" if config.samplerate < WIDE_BAND else "mono" if config.channels == 1 else "wide"
