"""An array's values as multiples of one step, which depends only on its dtype and the options.

Rounding to those twice changes nothing. So a chunk can be decoded, changed in part and coded again any
number of times, and each value stays within `max_error` of what was first written.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from zerodelay.bitstream.config import INTEGER_BITS
from zerodelay.core.mode import Array
from zerodelay.errors import InputError

STEP_BITS = 5  # So few that multiples of a float step are exact. It costs under 0.09 bits a sample.
MAX_INDEX = 2.0**62


class Rounding(NamedTuple):
    dtype: np.dtype[Any]
    step: float  # an int for integers
    tolerance: float

    @classmethod
    def of(cls, dtype: np.dtype[Any], max_error: float, subtype: str | None) -> "Rounding":
        if dtype.kind not in "iuf" or dtype.itemsize > 8:
            raise InputError(f"an array must hold integers or floats of up to 64 bits, not {dtype}")
        dtype = dtype.newbyteorder("=")
        if dtype.kind != "f":
            tolerance = min(int(max_error), np.iinfo(dtype).max // 4)
            return cls(dtype, 2 * tolerance + 1, tolerance)
        if max_error:
            fraction, exponent = math.frexp(2 * max_error)
            return cls(dtype, math.ldexp(int(fraction * 2**STEP_BITS), exponent - STEP_BITS), max_error)
        if subtype in INTEGER_BITS:
            return cls(dtype, 2.0 ** (1 - INTEGER_BITS[subtype]), 0)
        raise InputError(
            f"{dtype} arrays cannot be coded losslessly: give max_error, or if they were integers"
            " their subtype, such as PCM_16"
        )

    def indices(self, values: Array, fill: Any) -> tuple[Array, Array]:
        """The nearest multiples as int64, and where they will not do. They must not change a `fill`."""
        indices, unfit = self._of_floats(values) if self.dtype.kind == "f" else self._of_integers(values)
        filled = values == fill
        if not self.tolerance and (off := unfit & ~filled & np.isfinite(values)).any():
            raise InputError(f"the subtype cannot hold {values[off][0]}: give max_error instead")
        return indices, unfit | filled & (self.values(indices) != values)

    def values(self, indices: Array) -> Array:
        if self.dtype.kind != "f":
            return np.asarray((indices + self._middle) * int(self.step)).astype(self.dtype)
        with np.errstate(over="ignore"):
            return np.asarray(indices * self.step, self.dtype)

    @property
    def _middle(self) -> int:
        """Taken from exact uint32, whose indices then fit int32."""
        return 2**31 if self.dtype == np.uint32 and self.step == 1 else 0

    def _of_integers(self, values: Array) -> tuple[Array, Array]:
        below, rest = np.divmod(values, self.step)
        upward = rest > self.tolerance
        indices = (below + upward).astype(np.int64) - self._middle
        return indices, (self.values(indices) > values) != upward  # The multiple lies beyond the dtype.

    def _of_floats(self, values: Array) -> tuple[Array, Array]:
        with np.errstate(all="ignore"):
            rounded = self.values(indices := self._nearest(values))
            near = np.abs(rounded.astype(np.float64) - values) <= self.tolerance
            return indices, ~near | (self.values(self._nearest(rounded)) != rounded)

    def _nearest(self, values: Array) -> Array:
        multiples = np.rint(values.astype(np.float64) / self.step)
        return np.where(np.abs(multiples) < MAX_INDEX, multiples, 0).astype(np.int64)
