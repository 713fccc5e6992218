"""The audio mode: a backward-adaptive predictor and scale around a learned quantizer.

`step` wires the stages together, and `presets` holds their numbers. The functions here are
those of `zerodelay.coder.Mode`.
"""

from numbers import Real
from typing import Any

from zerodelay.audio import presets
from zerodelay.audio.coders import AudioDecoder, AudioEncoder
from zerodelay.bitstream.audio_model import EFFORTS
from zerodelay.bitstream.config import Config
from zerodelay.errors import InputError
from zerodelay.options import one_of

MAX_SHAPING = 2

decoder = AudioDecoder


def plan(
    config: Config,
    *,
    packets: bool = False,
    effort: str = "normal",
    learn: bool = True,
    shaping: float = 1,
    **others: Any,
) -> bytes:
    if others:
        raise InputError(f"the audio mode has no option {', '.join(others)}")
    one_of("effort", effort, EFFORTS)
    _checked(shaping)
    return presets.model_for(config, effort, bool(learn), packets).to_bytes()


def encoder(
    config: Config, position: int = 0, *, packets: bool = False, shaping: float = 1, **_: Any
) -> AudioEncoder:
    coder = AudioEncoder(config, position)
    coder.shape_noise(presets.shape_for(config, packets), _checked(shaping))
    return coder


def _checked(shaping: object) -> float:
    if not isinstance(shaping, Real) or not 0 <= float(shaping) <= MAX_SHAPING:
        raise InputError(f"shaping must be a number from 0 to {MAX_SHAPING}, not {shaping!r}")
    return float(shaping)
