"""What kernels need and Numba lacks: a hint for branches, unaligned words, and arrays without its runtime."""

from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic


@intrinsic  # type: ignore[untyped-decorator]
def _rarely(_: Any, condition: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bit = args[0].type
        expect = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(bit, [bit, bit]), "llvm.expect.i1"
        )
        return builder.call(expect, [args[0], bit(0)])

    return numba.boolean(numba.boolean), emit


rarely: Callable[[Any], bool] = _rarely
"""`if rarely(condition)` stays a branch, for which nothing waits, and its body is moved out of the way."""


def _item_size(context: Any, dtype: Any) -> Any:
    return cgutils.intp_t(context.get_abi_sizeof(context.get_data_type(dtype)))


def array_at(context: Any, builder: Any, kind: Any, data: Any, *shape: Any) -> Any:
    """A contiguous array of one or two dimensions, which does not own its data."""
    array, size = context.make_array(kind)(context, builder), _item_size(context, kind.dtype)
    strides = [*(builder.mul(length, size) for length in shape[1:]), size]
    data = builder.bitcast(data, array.data.type)
    context.populate_array(array, data=data, shape=shape, strides=strides, itemsize=size, meminfo=None)
    return array._getvalue()


@intrinsic(prefer_literal=True)  # type: ignore[untyped-decorator]
def _on_stack(_: Any, count: Any, dtype: Any) -> Any:
    kind = numba.types.Array(dtype.dtype, 1, "C")

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = cgutils.alloca_once(builder, context.get_data_type(kind.dtype), count.literal_value)
        return array_at(context, builder, kind, data, cgutils.intp_t(count.literal_value))

    return (kind(count, dtype), emit) if isinstance(count, numba.types.IntegerLiteral) else None


on_stack: Callable[[int, type[Any]], Any] = _on_stack
"""`on_stack(count, dtype)`: an array of constant length and unknown contents, until the function returns."""


def _word_at(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, args[0])
    if context.enable_boundscheck:
        for index in (args[1], builder.add(args[1], args[1].type(7))):
            cgutils.do_boundscheck(context, builder, index, array.nitems)
    return builder.bitcast(builder.gep(array.data, [args[1]]), ir.IntType(64).as_pointer())


@intrinsic  # type: ignore[untyped-decorator]
def _load_word(_: Any, data: Any, start: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bswap(builder.load(_word_at(context, builder, signature, args), align=1))

    return numba.int64(data, numba.intp), emit


@intrinsic  # type: ignore[untyped-decorator]
def _store_word(_: Any, data: Any, start: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(builder.bswap(args[2]), _word_at(context, builder, signature, args), align=1)

    return numba.void(data, numba.intp, numba.int64), emit


load_word: Callable[[Any, int], int] = _load_word
"""`load_word(data, start)`: eight bytes as a big-endian int64. Numba's processors are all little-endian."""

store_word: Callable[[Any, int, int], None] = _store_word
"""`store_word(data, start, word)`: the reverse."""


@intrinsic  # type: ignore[untyped-decorator]
def _flat(_: Any, array: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        whole = context.make_array(array)(context, builder, args[0])
        return array_at(context, builder, signature.return_type, whole.data, whole.nitems)

    return (array.copy(ndim=1)(array), emit) if array.layout == "C" else None


flat: Callable[[Any], Any] = _flat
"""`flat(array)`: a contiguous array in one dimension, while it lives. `reshape` calls into the runtime."""


def _holding(context: Any, builder: Any, kind: Any, value: Any, count: Any) -> Any:
    """The data of an array that has at least so many elements."""
    array = context.make_array(kind)(context, builder, value)
    if context.enable_boundscheck:
        cgutils.do_boundscheck(context, builder, count, builder.add(array.nitems, count.type(1)))
    return array.data


@intrinsic  # type: ignore[untyped-decorator]
def _rows(_: Any, array: Any, count: Any, length: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = _holding(context, builder, array, args[0], builder.mul(*args[1:]))
        return array_at(context, builder, signature.return_type, data, *args[1:])

    return array.copy(ndim=2)(array, numba.intp, numba.intp), emit


rows: Callable[[Any, int, int], Any] = _rows
"""`rows(array, count, length)`: the reverse, from the front of a flat array."""


@intrinsic  # type: ignore[untyped-decorator]
def _front(_: Any, array: Any, count: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return array_at(context, builder, array, _holding(context, builder, array, args[0], args[1]), args[1])

    return array(array, numba.intp), emit


front: Callable[[Any, int], Any] = _front
"""`front(array, count)`: a slice that is not clipped, so its length is a constant wherever `count` is."""


@intrinsic  # type: ignore[untyped-decorator]
def _size_of(_: Any, dtype: Any) -> Any:
    return numba.intp(dtype), lambda context, *_: _item_size(context, dtype.dtype)


size_of: Callable[[Any], int] = _size_of
"""`size_of(dtype)`, in bytes."""


@intrinsic  # type: ignore[untyped-decorator]
def _view(_: Any, array: Any, dtype: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        whole = context.make_array(array)(context, builder, args[0])
        size = builder.mul(whole.nitems, _item_size(context, array.dtype))
        length = builder.udiv(size, _item_size(context, dtype.dtype))
        return array_at(context, builder, signature.return_type, whole.data, length)

    return (numba.types.Array(dtype.dtype, 1, "C")(array, dtype), emit) if array.layout == "C" else None


view: Callable[[Any, Any], Any] = _view
"""`view(array, dtype)`: as many of another dtype as its bytes hold. Unlike NumPy's, they need not fill it."""
