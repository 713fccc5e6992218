"""The audio mode: backward-adaptive ADPCM around a learned quantizer.

`step` is the block diagram, and each stage has a module. Their constants are frozen by docs/FORMAT.md.
What an encoder may tune is in `presets` and `shaper` alone. The functions here are those of
`zerodelay.core.mode.Mode`.
"""

from collections.abc import Mapping

from zerodelay.audio import presets
from zerodelay.audio.coders import AudioDecoder, AudioEncoder
from zerodelay.bitstream.audio_model import EFFORTS
from zerodelay.bitstream.config import Config
from zerodelay.checks import number, one_of
from zerodelay.core.mode import ModeOptions

OPTIONS: Mapping[str, set[str]] = {"audio": {"effort", "learn", "shaping"}}


def plan(config: Config, options: ModeOptions, packets: bool) -> bytes:
    effort = one_of("effort", options.get("effort", "normal"), EFFORTS)
    return presets.model_for(config, effort, bool(options.get("learn", True)), packets).to_bytes()


def encoder(config: Config, options: ModeOptions, packets: bool, position: int) -> AudioEncoder:
    coder = AudioEncoder(config, position)
    coder.shape_noise(presets.shape_for(config, packets), number("shaping", options.get("shaping", 1), 0, 2))
    return coder


def decoder(config: Config, position: int = 0, state: bytes = b"") -> AudioDecoder:
    return AudioDecoder(config, position, state)
