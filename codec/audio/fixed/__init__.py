"""The audio mode at a fixed rate: each sample picks one of M levels, which both ends learn.

The functions here are those of `zerodelay.core.mode.Mode`.
"""

from collections.abc import Mapping

from zerodelay.audio import options as audio_options
from zerodelay.audio.fixed import presets
from zerodelay.audio.fixed.coders import FixedDecoder, FixedEncoder
from zerodelay.bitstream.config import Config
from zerodelay.core.mode import ModeOptions

OPTIONS: Mapping[str, set[str]] = audio_options.NAMES


def plan(config: Config, options: ModeOptions, packets: bool) -> bytes:
    effort, learn, _ = audio_options.checked(options)
    return presets.model_for(config, effort, learn, packets).to_bytes(config.version)


def encoder(config: Config, options: ModeOptions, packets: bool, position: int) -> FixedEncoder:
    coder = FixedEncoder(config, position)
    coder.shape_noise(presets.shape_for(config, packets), audio_options.checked(options).shaping)
    return coder


def decoder(config: Config, position: int = 0, state: bytes = b"") -> FixedDecoder:
    return FixedDecoder(config, position, state)
