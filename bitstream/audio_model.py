"""The audio mode's numbers, as the header holds them: one byte each, within checked ranges."""

from bisect import bisect
from itertools import pairwise
from typing import NamedTuple

import construct

from zerodelay.bitstream.config import field_of
from zerodelay.errors import StreamError

EFFORTS = ("fast", "normal", "best")


class AudioModel(NamedTuple):
    """Counts of stages, taps and lags are in sixteens. A count of 0 turns its stage off."""

    effort: int  # which of EFFORTS chose the rest; a label only
    stages: int  # of the main lattice
    quick_stages: int  # of a second lattice, which forgets sooner
    long_taps: int
    short_taps: int
    cross_taps: int  # over the neighbouring channel
    coupled: int  # 1 if each channel is predicted from the same frame of the one before
    pitch_lags: int
    cued: int  # 1 if the waveform's phase corrects the scale
    block: int  # log2 of the frames between the learner's draws
    detail: int  # how finely a restart point holds the state
    pooling: int  # log2 of how many of the histogram's knots share a value there
    forgetting: float
    quick_forgetting: float
    taper: float  # how much longer each later stage remembers
    damping: float  # noise added to the lattices' energies, in scales
    long_step: float
    short_step: float
    pitch_rate: float
    cue_step: float
    fastest_mean: float  # the rate of the scale's first running mean
    mean_ratio: float  # from each rate to the next
    scale_step: float
    overload: float  # what an outermost symbol counts as, over its level
    jump: float  # what it adds to the scale's boost
    surge: float  # and what it adds for each unit that the boost is already above 1
    jump_decay: float
    spread: float  # the slope of the quantizers' grid at 0
    tail: float  # the smaller, the further the grid reaches
    lean: float  # how far two levels are moved off centre: even ones would say nothing of the scale
    prior: float  # the prior's share of the histogram

    def to_bytes(self) -> bytes:
        """The header's form. Rates become the nearest that a byte can hold."""
        return bytes(_LAYOUT.build(self._asdict()))

    @classmethod
    def from_bytes(cls, data: bytes) -> "AudioModel":
        try:
            fields = _LAYOUT.parse(data)
        except construct.ConstructError as error:
            raise StreamError(f"the audio model's {field_of(error)} is missing or out of range") from None
        return cls(*(fields[name] for name in cls._fields))


# A four-bit exponent and a four-bit mantissa, from 2**-12 to 15.5.
_RATES = [(16 + byte % 16) * 2.0 ** (byte // 16 - 16) for byte in range(256)]
_MIDPOINTS = [(low + high) / 2 for low, high in pairwise(_RATES)]


def _count(low: int, high: int) -> construct.Construct:
    return construct.OneOf(construct.Byte, range(low, high + 1))


def _rate(low: float, high: float) -> construct.Construct:
    rate = construct.ExprAdapter(
        construct.Byte,
        lambda byte, _: _RATES[byte],
        lambda value, _: bisect(_MIDPOINTS, value),
    )
    return construct.ExprValidator(rate, lambda value, _: low <= value <= high)


_LAYOUT = construct.Struct(
    "effort" / _count(0, len(EFFORTS) - 1),
    "stages" / _count(1, 4),
    "quick_stages" / _count(0, 4),
    "long_taps" / _count(0, 64),
    "short_taps" / _count(0, 64),
    "cross_taps" / _count(0, 64),
    "coupled" / _count(0, 1),
    "pitch_lags" / _count(0, 64),
    "cued" / _count(0, 1),
    "block" / _count(8, 16),
    "detail" / _count(0, 12),
    "pooling" / _count(0, 6),
    "forgetting" / _rate(0, 0.125),
    "quick_forgetting" / _rate(0, 0.125),
    "taper" / _rate(0, 1),
    "damping" / _rate(2**-8, 15.5),
    "long_step" / _rate(0, 0.75),
    "short_step" / _rate(0, 0.75),
    "pitch_rate" / _rate(0, 0.125),
    "cue_step" / _rate(0, 0.125),
    "fastest_mean" / _rate(0.0625, 0.875),
    "mean_ratio" / _rate(0.25, 0.875),
    "scale_step" / _rate(0, 0.125),
    "overload" / _rate(0.5, 4),
    "jump" / _rate(0, 15.5),
    "surge" / _rate(0, 4),
    "jump_decay" / _rate(0, 0.9375),
    "spread" / _rate(1, 15.5),
    "tail" / _rate(2**-8, 1),
    "lean" / _rate(0, 1),
    "prior" / _rate(2**-6, 1),
    "length" / construct.Terminated,
)
