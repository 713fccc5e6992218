"""Which outputs hold which streams' samples, where joined streams differ in precision."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from zerodelay.bitstream.config import INTEGER_BITS, SUBTYPES
from zerodelay.errors import PrecisionError

NATURAL_SUBTYPES = {"int16": "PCM_16", "int32": "PCM_32", "float32": "FLOAT", "float64": "DOUBLE"}
SIGNIFICANT_BITS = INTEGER_BITS | {"FLOAT": 24, "DOUBLE": 53}


class Precision(NamedTuple):
    dtype: str
    subtype: str

    def fits_subtype(self, subtype: str) -> bool:
        return _holds(subtype, self.subtype)

    def fits_dtype(self, dtype: str) -> bool:
        """Integers are rounded to their subtype, so they may fit a narrower dtype. Floats are not."""
        output = NATURAL_SUBTYPES[dtype]
        rounded = self.dtype.startswith("int") and self.subtype in INTEGER_BITS
        return _holds(output, NATURAL_SUBTYPES[self.dtype]) or (rounded and self.fits_subtype(output))


def _holds(output: str, source: str) -> bool:
    in_range = source in INTEGER_BITS or output not in INTEGER_BITS
    return in_range and SIGNIFICANT_BITS[output] >= SIGNIFICANT_BITS[source]


def finest(precisions: Collection[Precision]) -> Precision:
    """The precision that holds them all."""
    subtype = max((each.subtype for each in precisions), key=SUBTYPES.index)
    held = all(each.fits_subtype(subtype) for each in precisions)  # FLOAT does not hold PCM_32.
    return Precision(np.result_type(*{each.dtype for each in precisions}).name, subtype if held else "DOUBLE")


def require_fit(
    found: dict[Precision, int], stop: int, dtype: str | None, subtype: str | None = None
) -> None:
    """Raise if a precision that begins before frame `stop` is too fine for `dtype` or for `subtype`."""
    for precision, frame in found.items():
        if frame >= stop:
            return
        if subtype and not precision.fits_subtype(subtype):
            needed = finest(found)
            fault = f"is {precision.subtype}, which {subtype} cannot hold"
        elif dtype and not precision.fits_dtype(dtype):
            needed = finest(found)
            fault = f'is {precision.dtype}, which {dtype} cannot hold; give dtype="{needed.dtype}"'
        else:
            continue
        raise PrecisionError(f"the stream from frame {frame} on {fault}", *needed)
