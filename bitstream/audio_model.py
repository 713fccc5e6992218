"""The audio mode's numbers, as the header holds them: one byte each, within checked ranges."""

from bisect import bisect
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Annotated, Any, NamedTuple

import construct

from zerodelay.bitstream.config import FIXED_RATE, VARIABLE_RATE, Config, field_of
from zerodelay.errors import StreamError

EFFORTS = ("fast", "normal", "best")

# A four-bit exponent and a four-bit mantissa, from 2**-12 to 15.5.
_RATES = [(16 + byte % 16) * 2.0 ** (byte // 16 - 16) for byte in range(256)]
_MIDPOINTS = [(low + high) / 2 for low, high in pairwise(_RATES)]


def _listed(values: Sequence[object], first: int = 0) -> construct.Construct:
    """A byte that stands for one of the values, counting from `first`."""
    return construct.Mapping(construct.Byte, {value: code for code, value in enumerate(values, first)})


def _rate(low: float, high: float) -> construct.Construct:
    rate = construct.ExprAdapter(
        construct.Byte, lambda byte, _: _RATES[byte], lambda x, _: bisect(_MIDPOINTS, x)
    )
    return construct.ExprValidator(rate, lambda value, _: low <= value <= high)


Flag = Annotated[bool, _listed([False, True])]
Taps = Annotated[int, _listed(range(0, 1025, 16))]
SlowRate = Annotated[float, _rate(0, 0.125)]
StepSize = Annotated[float, _rate(0, 0.75)]


class AudioModel(NamedTuple):
    """In the header's order, where each format has those that it needs.

    A count of 0 turns its stage off, and rates are for each sample.
    """

    effort: Annotated[str, _listed(EFFORTS)] = "fast"  # which preset chose the rest; a label only
    stages: Annotated[int, _listed(range(16, 65, 16), 1)] = 16  # the main lattice's order
    quick_stages: Annotated[int, _listed(range(0, 65, 16))] = 0  # of a second lattice, which forgets sooner
    long_taps: Taps = 0
    short_taps: Taps = 0
    cross_taps: Taps = 0  # over the neighbouring channel
    coupled: Flag = False  # each channel is predicted from the same frame of the one before
    pitch_lags: Taps = 0
    modulated: Flag = False  # the waveform's phase corrects the scale
    block: Annotated[int, _listed([2**n for n in range(8, 17)], 8)] = 2**14  # frames between quantizers
    state_precision: Annotated[int, _listed(range(13))] = 0  # a restart point's bits below the scale
    pooling: Annotated[int, _listed([2**n for n in range(7)])] = 1  # histogram knots to a value there
    forgetting: SlowRate = 0
    quick_forgetting: SlowRate = 0
    taper: Annotated[float, _rate(0, 1)] = 0  # how much longer each later stage remembers
    damping: Annotated[float, _rate(2**-8, 15.5)] = 1  # the lattices' white-noise correction, in scales
    long_step: StepSize = 0
    short_step: StepSize = 0
    pitch_rate: SlowRate = 0
    modulation_step: SlowRate = 0
    fastest_mean: Annotated[float, _rate(0.0625, 0.875)] = 0.5  # the rate of the scale's first running mean
    mean_ratio: Annotated[float, _rate(0.25, 0.875)] = 0.5  # from each rate to the next
    scale_step: SlowRate = 0
    overload: Annotated[float, _rate(0.5, 4)] = 1  # what an outermost symbol counts as, over its level
    boost_step: Annotated[float, _rate(0, 15.5)] = 0  # what it adds to the scale's boost
    boost_growth: Annotated[float, _rate(0, 4)] = 0  # and for each unit that the boost is already above 1
    boost_decay: Annotated[float, _rate(0, 0.9375)] = 0
    spread: Annotated[float, _rate(1, 15.5)] = 1  # the slope of the quantizers' grid at 0
    tail: Annotated[float, _rate(2**-8, 1)] = 1  # the smaller, the further the grid reaches
    bias: Annotated[float, _rate(0, 1)] = 0.4  # of two levels: even ones would say nothing of the scale
    prior: Annotated[float, _rate(2**-6, 1)] = 1  # the prior's share of the histogram
    step_interval: Annotated[int, _listed([0, *(2**n for n in range(5, 17))])] = 0  # frames; 0 for never
    self_contained: Flag = False  # each block parses without those before it, as a packet must
    eager: Flag = False  # the mixer and the scale learn from every frame, not every fourth
    learning: Flag = False  # the indices' distributions are learned
    width: Annotated[float, _rate(0.5, 2)] = 1  # of their prior, in scales
    outliers: Annotated[float, _rate(0, 1)] = 0  # the share of its heavy tail

    def to_bytes(self, version: int) -> bytes:
        """The header's form. Rates become the nearest that a byte can hold."""
        return bytes(_LAYOUTS[version].build(self._asdict()))

    @classmethod
    def of(cls, config: Config) -> "AudioModel":
        try:
            fields = _LAYOUTS[config.version].parse(config.model)
        except construct.ConstructError as error:
            raise StreamError(f"the audio model's {field_of(error)} is missing or out of range") from None
        return cls(**{name: fields[name] for name in cls._fields if name in fields})


def _layout(left_out: str) -> construct.Construct:
    hints = {name: hint for name, hint in AudioModel.__annotations__.items() if name not in left_out.split()}
    return construct.Struct(
        *(name / hint.__metadata__[0] for name, hint in hints.items()), "length" / construct.Terminated
    )


_LAYOUTS = {
    FIXED_RATE: _layout("step_interval self_contained eager learning width outliers"),
    VARIABLE_RATE: _layout(
        "block pooling overload boost_step boost_growth boost_decay spread tail bias prior"
    ),
}


def codes_of(name: str, version: int) -> dict[int, Any]:
    """What each valid byte of a field stands for. There are none if the format lacks the field."""
    codes = {}
    for field in (field for field in _LAYOUTS[version].subcons if field.name == name):
        for code in range(256):
            with suppress(construct.ConstructError):
                codes[code] = field.parse(bytes([code]))
    return codes
