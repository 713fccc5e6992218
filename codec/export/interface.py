"""What crosses the C interface: error codes, and memory that the caller owns."""

from collections.abc import Callable
from typing import Annotated, Any

import numba
import numpy as np
from numba.core import cgutils
from numba.extending import intrinsic

from zerodelay.audio.records import CACHE_LINE, Record
from zerodelay.bitstream.packing import Bytes
from zerodelay.intrinsics import array_at, view
from zerodelay.jit import helper, inline

OK, BAD_ARGUMENT, BAD_SAMPLE, TOO_SMALL, DAMAGED, CUT_SHORT, UNSUPPORTED = range(0, -7, -1)
MOST = 2**31 - 1  # that a function can return

Address = Annotated[int, "pointer"]
"""A pointer in C. Every other argument and result is an int32_t."""

CLAIM: dict[str, Any] = {"owner": "i8", "length": "i8"}
"""What the record of an encoder or a decoder begins with."""


@intrinsic  # type: ignore[untyped-decorator]
def _bytes_at(_: Any, address: Any, size: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = builder.inttoptr(args[0], cgutils.voidptr_t)
        return array_at(context, builder, signature.return_type, data, args[1])

    return numba.uint8[::1](numba.intp, numba.intp), emit


bytes_at: Callable[[int, int], Bytes] = _bytes_at
"""`bytes_at(address, size)`: the caller's memory as an array."""


@intrinsic  # type: ignore[untyped-decorator]
def _record_at(_: Any, address: Any, dtype: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.inttoptr(args[0], context.get_value_type(dtype.dtype))

    return dtype.dtype(numba.intp, dtype), emit


record_at: Callable[[int, Any], Record] = _record_at
"""`record_at(address, dtype)`: the same as a record."""


@intrinsic  # type: ignore[untyped-decorator]
def _bytes_of(_: Any, record: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return array_at(context, builder, signature.return_type, args[0], cgutils.intp_t(record.size))

    return numba.uint8[::1](record), emit


bytes_of: Callable[[Record], Bytes] = _bytes_of


@inline
def aligned(address: Address) -> Address:
    """Where the record begins. Sizes leave room for that, so any memory will do."""
    return address + CACHE_LINE - 1 & -CACHE_LINE


@helper
def claim(address: Address, size: int, owner: int, record_size: int) -> None:
    """Clear the record, and mark the memory as set up."""
    memory = bytes_at(aligned(address), record_size)
    memory[:] = 0
    words = view(memory, np.int64)
    words[0], words[1] = owner, size - CACHE_LINE & -CACHE_LINE


@helper
def claimed(address: Address, owner: int) -> int:
    """The bytes from the record on, or 0 if they were not set up for this owner."""
    words = view(bytes_at(aligned(address), 16), np.int64)
    return int(words[1]) if address and words[0] == owner else 0
