"""float64 addition in integers, for processors whose FPU lacks it.

GCC's own for Arm misrounds some differences whose exponents are 32 or 33 apart, and one wrong bit can
put a decoder out of step. Each exported object has a private copy of these, under the names that LLVM calls.
"""

from typing import Annotated

from numba.cpython.unsafe.numbers import leading_zeros

from zerodelay.jit import helper, inline

Bits = Annotated[int, "int64_t"]

SIGN, INFINITY, QUIET = -1 << 63, 2047 << 52, 1 << 51
GUARD = 3  # bits below the mantissa, of which the last is sticky


@inline
def _unpack(magnitude: int) -> tuple[int, int]:
    exponent = max(magnitude >> 52, 1)
    return exponent, magnitude - (exponent - 1 << 52) << GUARD


@inline
def _shift_down(mantissa: int, count: int) -> int:
    return mantissa >> count | (mantissa & (1 << count) - 1 != 0)


@helper
def add(a: Bits, b: Bits) -> Bits:
    if a & ~SIGN < b & ~SIGN:
        a, b = b, a
    if a & ~SIGN >= INFINITY:
        return a | QUIET if a ^ b == SIGN else a
    (exponent, larger), (other, smaller) = _unpack(a & ~SIGN), _unpack(b & ~SIGN)
    smaller = _shift_down(smaller, min(exponent - other, 60))
    total = larger + smaller if a ^ b >= 0 else larger - smaller
    if not total:
        return a & b & SIGN
    up = min(leading_zeros(total) - (11 - GUARD), exponent - 1)
    total = total << up if up >= 0 else _shift_down(total, 1)
    rounded = total + 3 + (total >> GUARD & 1) >> GUARD
    exponent -= up
    return int((INFINITY if exponent == 2047 else (exponent - 1 << 52) + rounded) | a & SIGN)


@helper
def subtract(a: Bits, b: Bits) -> Bits:
    return add(a, b ^ SIGN)


ARM_CALLS = {"__aeabi_dadd": add, "__aeabi_dsub": subtract}
