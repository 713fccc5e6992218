"""How well a mode codes some samples, beside the best quantizers in hindsight and the proven bound."""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Unpack

import numpy as np
from numpy.typing import ArrayLike

from zerodelay import universal
from zerodelay.bitstream.config import Config
from zerodelay.bitstream.universal_model import unpack_model
from zerodelay.checks import known_options, whole_number
from zerodelay.core.intake import Intake, as_array
from zerodelay.core.meter import Meter
from zerodelay.core.mode import Array, ModeOptions, Samples
from zerodelay.core.options import CodingOptions
from zerodelay.core.output import finish
from zerodelay.errors import InputError
from zerodelay.stream.modes import configure, mode_of
from zerodelay.universal.hindsight import MAX_SWITCHES, best_quantizer, best_switching

HISTORY_STEPS = 4  # to each tenfold length


class Checkpoint(NamedTuple):
    """The standing after some frames. The last two are measured from the best fixed quantizer so far."""

    frames: int
    redundancy: float
    bound: float


@dataclass(frozen=True)
class Analysis:
    """Distortions are mean squared errors in the samples' units. Each channel has its own quantizers.

    The fields from `best_fixed` to `bound` are None for the audio mode, which claims no bound.
    """

    mode: str
    levels: int
    samplerate: int
    channels: int
    frames: int
    bits_per_sample: float
    bitrate: float  # bits a second, without framing
    snr: float  # dB
    clipped: int
    distortion: float
    best_fixed: float | None = None
    best_switching: float | None = None  # the best that a search found
    best_switches: int | None = None  # how often that one could switch
    bound: float | None = None  # on `distortion`; for a textbook code, on its mean over seeds
    decoded: Array = field(default_factory=lambda: np.empty(0), repr=False, compare=False)
    history: tuple[Checkpoint, ...] = field(default=(), repr=False)


@known_options
def analyze(
    samples: ArrayLike,
    samplerate: int,
    *,
    best_switches: int | None = None,
    history: bool = False,
    **options: Unpack[CodingOptions],
) -> Analysis:
    """Code the samples with the options of `zerodelay.encode`, and measure the result.

    The best switching quantizer may switch `best_switches` times: by default as often as a textbook
    tracking code was planned for, or else 10. With `history`, the redundancy is also measured on the way.
    """
    array = as_array(samples)
    if array.ndim not in (1, 2) or not array.size:
        raise InputError(f"there is nothing to analyze in an array of shape {array.shape}")
    config, own = configure(samplerate, array.size // len(array), array.dtype, options)
    frames = Intake(config).take(array).astype(np.float64, order="C")
    if best_switches is not None:
        best_switches = whole_number("best_switches", best_switches, 0, MAX_SWITCHES)

    coder, raw = mode_of(config).encoder(config, own, False, 0), np.empty(frames.shape)
    regret_bounds, start = {}, 0
    for stop in _stops(len(frames)) if history else [len(frames)]:
        coder.encode(frames[start:stop], np.empty(raw[start:stop].shape, np.uint8), raw[start:stop])
        if isinstance(coder, universal.Encoder):
            regret_bounds[stop] = coder.regret_bound()
        start = stop

    decoded, meter = finish(raw.copy(), config, config.dtype), Meter()
    meter.add(frames, decoded.astype(np.float64), config)
    bits = math.log2(config.levels)
    report: dict[str, Any] = {
        name: getattr(config, name) for name in ("mode", "levels", "samplerate", "channels")
    }
    if regret_bounds:
        report |= _Hindsight(config, own, frames, raw, decoded).report(regret_bounds, best_switches)
    return Analysis(
        **report,
        frames=len(frames),
        bits_per_sample=bits,
        bitrate=bits * config.samplerate * config.channels,
        snr=meter.snr,
        clipped=coder.clipped,
        distortion=_mean_square(frames - decoded),
        decoded=decoded.reshape(array.shape),
    )


def _stops(frames: int) -> list[int]:
    steps = round(HISTORY_STEPS * math.log10(max(frames / 100, 1)))
    return [round(frames * 10 ** (-step / HISTORY_STEPS)) for step in range(steps, -1, -1)]


def _mean_square(errors: Array) -> float:
    return float(np.square(errors).mean())


class _Hindsight:
    """Sets a run of a universal mode beside the best quantizers, at its end or at any earlier frame."""

    def __init__(
        self, config: Config, options: ModeOptions, frames: Samples, raw: Samples, decoded: Array
    ) -> None:
        design, model = universal.textbook_design(config, options), unpack_model(config)
        self._levels, self._planned = config.levels, design.switches if design else 0
        self._frames, self._errors = frames, frames - decoded
        self._proven_errors = (
            frames.clip(model.low, model.high) - raw
        )  # the proofs see no clipping or rounding

    def _fixed(self, stop: int) -> float:
        return float(
            np.mean([best_quantizer(each, self._levels).distortion for each in self._frames[:stop].T])
        )

    def _switching(self, stop: int, switches: int) -> float:
        channels = map(np.ascontiguousarray, self._frames[:stop].T)
        return float(np.mean([best_switching(each, self._levels, switches) for each in channels]))

    def report(self, regret_bounds: dict[int, float], switches: int | None) -> dict[str, Any]:
        """The fields of `Analysis`, given the coder's regret_bound after some numbers of frames."""
        history = []
        for stop, regret_bound in regret_bounds.items():
            fixed, distortion = self._fixed(stop), _mean_square(self._errors[:stop])
            unproven = max(0.0, distortion - _mean_square(self._proven_errors[:stop]))
            margin = float(regret_bound) / self._frames[:stop].size + unproven
            history.append(Checkpoint(stop, distortion - fixed, margin))
        switches = min(self._planned or 10, MAX_SWITCHES) if switches is None else switches
        switching = min(fixed, self._switching(stop, switches))
        # Only the textbook tracking code is bound to a switching quantizer, with the switches planned.
        rival = switching if switches <= self._planned else fixed
        return {
            "best_fixed": fixed,
            "best_switching": switching,
            "best_switches": switches,
            "bound": rival + margin,
            "history": tuple(history),
        }
