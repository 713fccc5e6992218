"""How well a mode codes some samples, beside the best quantizers in hindsight and the proven bound."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import fmean
from typing import Any, NamedTuple, Unpack

import numpy as np
from numpy.typing import ArrayLike

from zerodelay import universal
from zerodelay.bitstream.config import Config
from zerodelay.bitstream.universal_model import unpack_model
from zerodelay.checks import known_options, whole_number
from zerodelay.core.intake import Intake, as_array, as_samples
from zerodelay.core.meter import Meter
from zerodelay.core.mode import Array, Encoding, ModeOptions
from zerodelay.core.options import CodingOptions
from zerodelay.core.output import finish
from zerodelay.core.packed import PackedEncoder
from zerodelay.errors import InputError
from zerodelay.stream.modes import configure, mode_of
from zerodelay.universal.hindsight import MAX_SWITCHES, best_quantizer, best_switching

HISTORY_STEPS = 4  # to each tenfold length
CHUNK_SAMPLES = 2**16  # only so many are held as float64 at a time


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
    levels: int  # 0 at a variable rate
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
    peak_error: float = 0


@known_options
def analyze(
    samples: ArrayLike,
    samplerate: int,
    *,
    best_switches: int | None = None,
    history: bool = False,
    keep_decoded: bool | Sequence[int] = True,
    **options: Unpack[CodingOptions],
) -> Analysis:
    """Code the samples with the options of `zerodelay.encode`, and measure the result.

    The best switching quantizer may switch `best_switches` times: by default as often as a textbook
    tracking code was planned for, or else 10. With `history`, the redundancy is also measured on the way.
    Without `keep_decoded`, the result's `decoded` is empty, which saves memory the size of the samples.
    Given frame numbers, it holds those frames, in rising order.
    """
    array = as_array(samples)
    if array.ndim not in (1, 2) or not array.size:
        raise InputError(f"there is nothing to analyze in an array of shape {array.shape}")
    config, own = configure(samplerate, array.size // len(array), array.dtype, options)
    frames = Intake(config, own).take(array).astype(config.dtype, copy=False)
    if best_switches is not None:
        best_switches = whole_number("best_switches", best_switches, 0, MAX_SWITCHES)

    coder, stops = mode_of(config).encoder(config, own, False, 0), _stops(len(frames), history)
    report: dict[str, Any] = {
        name: getattr(config, name) for name in ("mode", "levels", "samplerate", "channels")
    }
    run = _Run(config, coder, frames, keep_decoded)
    if run.universal:
        report |= _against_hindsight(run, run.universal, own, stops, best_switches)
    else:
        run.code_until(len(frames))
    bits = math.log2(config.levels) if config.levels else 8 * run.size / frames.size
    return Analysis(
        **report,
        frames=len(frames),
        bits_per_sample=bits,
        bitrate=bits * config.samplerate * config.channels,
        snr=run.meter.snr,
        clipped=coder.clipped,
        distortion=run.loss / frames.size,
        peak_error=run.peak_error,
        decoded=run.decoded.reshape(-1, *array.shape[1:]),
    )


def _stops(frames: int, history: bool) -> list[int]:
    steps = round(HISTORY_STEPS * math.log10(max(frames / 100, 1))) if history else 0
    return [round(frames * 10 ** (-step / HISTORY_STEPS)) for step in range(steps, -1, -1)]


def _frame_numbers(keep: bool | Sequence[int], frames: int) -> Array | None:
    """None stands for all."""
    if not np.ndim(keep):
        return None if keep else np.empty(0, int)
    return np.array(
        sorted(whole_number("keep_decoded", number, 0, frames - 1) for number in np.ravel(keep)), int
    )


class _Run:
    """Codes the frames a chunk at a time, and sums the squared errors."""

    def __init__(self, config: Config, coder: Encoding, frames: Array, keep: bool | Sequence[int]) -> None:
        self.config, self.frames, self._coder = config, frames, coder
        self._kept = _frame_numbers(keep, len(frames))
        count = len(frames) if self._kept is None else len(self._kept)
        self.decoded = np.empty((count, config.channels), config.dtype)
        self.meter, self._done = Meter(), 0
        inner = coder.coder if isinstance(coder, PackedEncoder) else None
        self.universal = inner if isinstance(inner, universal.Encoder) else None
        self._model = unpack_model(config) if self.universal else None
        self.loss, self.peak_error, self.size = 0.0, 0.0, 0
        self.proven_loss = 0.0  # as the proofs see it, with no clipping or rounding

    def code_until(self, stop: int) -> None:
        cuts = [*range(self._done, stop, max(1, CHUNK_SAMPLES // self.config.channels)), stop]
        for part in (slice(*ends) for ends in pairwise(cuts)):
            samples = as_samples(self.frames[part])
            raw = samples.copy()
            self.size += len(self._coder.encode(raw)[1])
            if model := self._model:
                self.proven_loss += float(np.square(samples.clip(model.low, model.high) - raw).sum())
            decoded = finish(raw, self.config, self.config.dtype)
            if self._kept is None:
                self.decoded[part] = decoded
            else:
                places = slice(*self._kept.searchsorted([part.start, part.stop]))
                self.decoded[places] = decoded[self._kept[places] - part.start]
            errors = np.abs(samples - decoded)
            self.loss += float(np.square(errors).sum())
            self.peak_error = max(self.peak_error, float(errors.max()))
            self.meter.add(samples, decoded.astype(np.float64), self.config)
        self._done = stop


def _against_hindsight(
    run: _Run, coder: universal.Encoder, options: ModeOptions, stops: list[int], switches: int | None
) -> dict[str, Any]:
    """Make the run, and return the fields of `Analysis` that set it beside the best quantizers."""
    design, levels, channels = universal.textbook_design(run.config, options), run.config.levels, run.frames.T
    planned = design.switches if design else 0
    switches = min(planned or 10, MAX_SWITCHES) if switches is None else switches
    # These sort a copy of each channel, so they go before the decoded samples take up memory.
    fixed = [fmean(best_quantizer(each[:stop], levels).distortion for each in channels) for stop in stops]
    switching = min(fixed[-1], fmean(best_switching(each, levels, switches) for each in channels))
    history = []
    for stop, least in zip(stops, fixed, strict=True):
        run.code_until(stop)
        count, regret = stop * len(channels), coder.regret_bound() + max(0.0, run.loss - run.proven_loss)
        history.append(Checkpoint(stop, run.loss / count - least, float(regret) / count))
    # Only the textbook tracking code is bound to a switching quantizer, with the switches planned.
    rival = switching if switches <= planned else fixed[-1]
    return {
        "best_fixed": fixed[-1],
        "best_switching": switching,
        "best_switches": switches,
        "bound": rival + history[-1].bound,
        "history": tuple(history),
    }
