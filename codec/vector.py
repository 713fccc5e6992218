"""Vectors of 16 floats for kernels, as LLVM vector types.

A compiler may not reorder a float sum, so it cannot vectorize one. Here the order of every
addition is written down, and each processor keeps it whatever the width of its registers.
A scalar that meets a vector is first rounded to the vector's precision.
"""

import operator
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

from zerodelay.jit import Function

LANES = 16
LANE_NUMBERS = np.arange(LANES, dtype=np.float64)

Scalar = float | np.floating[Any]
Floats = NDArray[np.floating[Any]]


class Vector(Protocol):
    """Sixteen float32 or float64 lanes. Operators work lane by lane, and `v[i]` reads a lane."""

    def __add__(self, other: "Vector | Scalar") -> "Vector": ...
    def __sub__(self, other: "Vector | Scalar") -> "Vector": ...
    def __rsub__(self, other: Scalar) -> "Vector": ...
    def __mul__(self, other: "Vector | Scalar") -> "Vector": ...
    def __truediv__(self, other: "Vector | Scalar") -> "Vector": ...
    def __rtruediv__(self, other: Scalar) -> "Vector": ...
    def __abs__(self) -> "Vector": ...
    def __getitem__(self, lane: int) -> Any: ...


class _VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Vector({dtype})")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: _VectorType) -> None:
        super().__init__(manager, vector, ir.VectorType(manager.lookup(vector.dtype).get_value_type(), LANES))


def _shuffle(builder: Any, first: Any, second: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(
        first, second, ir.Constant(ir.VectorType(ir.IntType(32), len(lanes)), lanes)
    )


def _operation(emit: Callable[..., Any], result: Any = None) -> Callable[[Function], Function]:
    """Give a function a meaning on vectors: `emit` gets its arguments with scalars spread over all lanes."""

    def register(function: Function) -> Function:
        def typer(a: Any, b: Any = None, c: Any = None, d: Any = None) -> Any:
            vector = _first_vector([a, b])
            return vector and (result(vector) if result else vector)

        def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            vector = _first_vector(signature.args)

            def spread(value: Any, kind: Any) -> Any:
                if kind == vector:
                    return value
                empty = context.get_value_type(vector)(ir.Undefined)
                lane = context.cast(builder, value, kind, vector.dtype)
                return _shuffle(
                    builder, builder.insert_element(empty, lane, cgutils.int32_t(0)), empty, [0] * LANES
                )

            return emit(builder, *map(spread, args, signature.args))

        type_callable(function)(lambda _: typer)
        lower_builtin(function, _VectorType, types.VarArg(types.Any))(lower)
        lower_builtin(function, types.Number, _VectorType)(lower)
        return function

    return register


def _first_vector(kinds: Any) -> Any:
    return next((kind for kind in kinds if isinstance(kind, _VectorType)), None)


def _llvm(name: str) -> Callable[..., Any]:
    def emit(builder: Any, v: Any) -> Any:
        suffix = f"v{LANES}{v.type.element.intrinsic_name}"
        declared = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(v.type, [v.type]), f"llvm.{name}.{suffix}"
        )
        return builder.call(declared, [v])

    return emit


def _emit_total(builder: Any, v: Any) -> Any:
    while (half := v.type.count // 2) > 0:
        low, high = (_shuffle(builder, v, v, list(range(start, start + half))) for start in (0, half))
        v = builder.fadd(low, high)
    return builder.extract_element(v, cgutils.int32_t(0))


def _emit_prefix_sums(builder: Any, v: Any) -> Any:
    for distance in (1, 2, 4, 8):  # Adding -0 changes nothing, so the compiler may leave it out.
        moved = _shuffle(
            builder, v.type([-0.0] * LANES), v, list(range(LANES - distance, 2 * LANES - distance))
        )
        v = builder.fadd(v, moved)
    return v


def _emit_last_prefix_sum(builder: Any, v: Any) -> Any:
    for distance in (1, 2):
        v = builder.fadd(v, _shuffle(builder, v, v, [lane ^ distance for lane in range(LANES)]))
    a, b, c, d = (builder.extract_element(v, cgutils.int32_t(lane)) for lane in range(0, LANES, 4))
    return builder.fadd(builder.fadd(a, b), builder.fadd(c, d))


def _emit_count_below(builder: Any, v: Any, limit: Any) -> Any:
    mask = builder.bitcast(builder.fcmp_ordered("<", v, limit), ir.IntType(LANES))
    return builder.ctpop(builder.zext(mask, ir.IntType(64)))


def _emit_where_below(builder: Any, v: Any, limit: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", v, limit), then, otherwise)


_operation(ir.IRBuilder.fadd)(operator.add)
_operation(ir.IRBuilder.fsub)(operator.sub)
_operation(ir.IRBuilder.fmul)(operator.mul)
_operation(ir.IRBuilder.fdiv)(operator.truediv)
_operation(_llvm("fabs"))(abs)


@_operation(_llvm("sqrt"))
def sqrt(v: Vector) -> Vector:
    """The square root of each lane."""
    raise NotImplementedError


@_operation(_emit_where_below)
def where_below(
    v: Vector, limit: Vector | Scalar, then: Vector | Scalar, otherwise: Vector | Scalar
) -> Vector:
    """`then` in the lanes where `v < limit`, and `otherwise` in the rest."""
    raise NotImplementedError


@_operation(lambda builder, v, limit: _emit_where_below(builder, v, limit, v, limit))
def at_most(v: Vector, limit: Vector | Scalar) -> Vector:
    """The smaller in each lane. A NaN becomes `limit`."""
    raise NotImplementedError


@_operation(lambda builder, v, limit: _emit_where_below(builder, limit, v, v, limit))
def at_least(v: Vector, limit: Vector | Scalar) -> Vector:
    """The larger in each lane. A NaN becomes `limit`."""
    raise NotImplementedError


@_operation(lambda builder, v, first: _shuffle(builder, first, v, list(range(LANES - 1, 2 * LANES - 1))))
def shift_in(v: Vector, first: Vector | Scalar) -> Vector:
    """Move each lane up by one. Lane 0 takes `first`, or the last lane of it."""
    raise NotImplementedError


@_operation(lambda builder, v, first: _shuffle(builder, first, v, list(range(LANES - 2, 2 * LANES - 2))))
def shift_in_two(v: Vector, first: Vector) -> Vector:
    """The same by two lanes."""
    raise NotImplementedError


@_operation(lambda builder, v: _shuffle(builder, v, v.type([-0.0] * LANES), [*range(8), *range(24, 32)]))
def lower_half(v: Vector) -> Vector:
    """With zeros in the upper eight lanes, which narrower registers then need not compute."""
    raise NotImplementedError


@_operation(_emit_prefix_sums)
def prefix_sums(v: Vector) -> Vector:
    """Lane i becomes the sum of lanes 0 to i, by adding the vector moved up by 1, 2, 4 and 8 lanes."""
    raise NotImplementedError


@_operation(_emit_last_prefix_sum, lambda vector: vector.dtype)
def last_prefix_sum(v: Vector) -> Any:
    """The last lane of `prefix_sums`, sooner: it moves fewer lanes far."""
    raise NotImplementedError


@_operation(_emit_total, lambda vector: vector.dtype)
def total(v: Vector) -> Any:
    """The sum of the lanes, by adding the upper half to the lower half four times."""
    raise NotImplementedError


@_operation(_emit_count_below, lambda _: types.int64)
def count_below(v: Vector, limit: Vector | Scalar) -> int:
    """The number of lanes under `limit`."""
    raise NotImplementedError


type_callable(operator.getitem)(lambda _: lambda v, lane: v.dtype if isinstance(v, _VectorType) else None)
lower_builtin(operator.getitem, _VectorType, types.Integer)(
    lambda context, builder, signature, args: builder.extract_element(*args)
)


def _address(context: Any, builder: Any, signature: Any, args: Any, vector: Any = None) -> Any:
    kind = signature.args[0]
    vector = vector or context.get_value_type(_VectorType(kind.dtype))
    array = context.make_array(kind)(context, builder, args[0])
    if context.enable_boundscheck:
        for index in (args[1], builder.add(args[1], args[1].type(vector.count - 1))):
            cgutils.do_boundscheck(context, builder, index, array.nitems)
    return builder.bitcast(builder.gep(array.data, [args[1]]), vector.as_pointer())


@intrinsic  # type: ignore[untyped-decorator]
def _load(_: Any, array: Any, start: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), align=4)

    return _VectorType(array.dtype)(array, types.intp), emit


@intrinsic  # type: ignore[untyped-decorator]
def _store(_: Any, array: Any, start: Any, v: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args), align=4)

    return types.void(array, types.intp, _VectorType(array.dtype)), emit


@intrinsic  # type: ignore[untyped-decorator]
def _with_lane(_: Any, v: Any, lane: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.insert_element(args[0], args[2], args[1])

    return v(v, types.intp, v.dtype), emit


@intrinsic  # type: ignore[untyped-decorator]
def _count_at_most(_: Any, array: Any, start: Any, limit: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.VectorType(ir.IntType(16), 2 * LANES)
        v = builder.load(_address(context, builder, signature, args, kind), align=2)
        lane = builder.insert_element(kind(ir.Undefined), args[2], cgutils.int32_t(0))
        mask = builder.icmp_unsigned("<=", v, _shuffle(builder, lane, lane, [0] * kind.count))
        return builder.ctpop(builder.zext(builder.bitcast(mask, ir.IntType(kind.count)), ir.IntType(64)))

    return types.int64(array, types.intp, types.uint16), emit


count_at_most: Callable[[NDArray[np.uint16], int, np.uint64], int] = _count_at_most
"""`count_at_most(array, start, limit)`: how many of 32 unsigned 16-bit numbers are `limit` or less."""

with_lane: Callable[[Vector, int, Scalar], Vector] = _with_lane
"""`with_lane(v, lane, value)`: the vector with one lane replaced."""

load: Callable[[Floats, int], Vector] = _load
"""`load(array, start)`: 16 elements of a contiguous array, counted as if it were flat."""

store: Callable[[Floats, int, Vector], None] = _store
"""`store(array, start, v)`: the reverse of `load`."""
