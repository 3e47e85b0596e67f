"""Bare pointers and four-lane vectors (SIMD) for the kernels, built on `numba.extending`.

The matrices here have a few dozen rows. At that size reference counts, negative-index checks and
the set-up of auto-vectorised loops cost more than the arithmetic. So Python allocates named flat
arrays, a kernel `borrow`s them as pointers, and inner loops work on four doubles at a time. LLVM
lowers these vectors to whatever the processor has. `benchmarks.scoring` measures the gain.
"""

import operator
from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir  # type: ignore[import-untyped]
from numba import types
from numba.extending import (
    intrinsic,
    lower_builtin,
    models,
    register_jitable,
    register_model,
    type_callable,
)

from models.compiled import Function, kernel
from models.forecaster import Floats

LANES = 4


# Three kinds of function that only kernels call. An `inner` one is compiled again for each constant
# that it is passed, and an `inlined` one is not. Left unset, `forceinline` is inherited from the
# caller, and everything is inlined: minutes of compiling. Both kinds are compiled together with all
# that they call, so a small function that calls the scorer is `pasted` into its callers instead.
_OPTIONS: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
inner = kernel(forceinline=False, fastmath={"contract"}, **_OPTIONS)
pasted = kernel(inline="always")


def inlined(function: Function) -> Function:
    options = {"forceinline": True, "fastmath": {"contract"}, "error_model": "numpy", **_OPTIONS}
    return cast(Function, register_jitable(**options)(function))


_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_INT32 = ir.IntType(32)
_Lowering = tuple[Any, Callable[..., Any]]
_intrinsic: Callable[[Callable[..., _Lowering]], Callable[..., Any]] = intrinsic


def padded(count: int) -> int:
    """Round up to whole vectors."""
    return -(-count // LANES) * LANES


def aligned(count: int, allocate: Callable[[int], Floats] = np.zeros) -> Floats:
    """Allocate doubles that start on a cache line, so that no vector straddles two."""
    spare = allocate(count + 8)
    start = -spare.ctypes.data % 64 // 8
    return spare[start : start + count]


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("Lanes")


_lanes = _LanesType()
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


@_intrinsic
def borrow(_: Any, record: Any) -> _Lowering:
    """The same named tuple with a pointer for each array. The caller keeps the arrays alive."""
    kinds = [types.CPointer(k.dtype) if isinstance(k, types.Array) else k for k in record]
    borrowed = types.BaseTuple.from_types(kinds, record.instance_class)

    def lower(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        fields = [builder.extract_value(arguments[0], place) for place in range(len(record))]
        for place, kind in enumerate(record):
            if isinstance(kind, types.Array):
                fields[place] = context.make_array(kind)(context, builder, fields[place]).data
        return context.make_tuple(builder, borrowed, fields)

    return borrowed(record), lower


def _offset(builder: Any, arguments: Any) -> Any:
    # A kernel that gets here has short loops, which LLVM would only slow down by unrolling them.
    builder.function.attributes.add("optsize")
    return builder.gep(arguments[0], [arguments[1]])


@_intrinsic
def at(_: Any, pointer: Any, offset: Any) -> _Lowering:
    """What `pointer[offset:]` would be for an array."""

    def lower(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        return _offset(builder, arguments)

    return pointer(pointer, types.intp), lower


def _address(builder: Any, arguments: Any) -> Any:
    return builder.bitcast(_offset(builder, arguments), _VECTOR.as_pointer())


@_intrinsic
def load(_: Any, pointer: Any, offset: Any) -> _Lowering:
    """The vector `pointer[offset : offset + LANES]`."""

    def lower(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        return builder.load(_address(builder, arguments), align=8, typ=_VECTOR)

    return _lanes(pointer, types.intp), lower


@_intrinsic
def store(_: Any, pointer: Any, offset: Any, vector: Any) -> _Lowering:
    """Set `pointer[offset : offset + LANES]`."""

    def lower(_: Any, builder: Any, __: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(builder, arguments), align=8)

    return types.void(pointer, types.intp, _lanes), lower


@_intrinsic
def gather(_: Any, pointer: Any, indices: Any) -> _Lowering:
    """The vector `pointer[indices[:LANES]]`."""

    def lower(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        vector = _VECTOR(None)
        for lane in map(_INT32, range(LANES)):
            index = builder.load(builder.gep(arguments[1], [lane]))
            value = builder.load(builder.gep(arguments[0], [index]))
            vector = builder.insert_element(vector, value, lane)
        return vector

    return _lanes(pointer, indices), lower


def _as_vector(builder: Any, value: Any) -> Any:
    if value.type == _VECTOR:
        return value
    first = builder.insert_element(_VECTOR(None), value, _INT32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INT32, LANES)(None))


@_intrinsic
def splat(_: Any, value: Any) -> _Lowering:
    """A vector with one number in every lane."""

    def lower(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        return _as_vector(builder, arguments[0])

    return _lanes(types.float64), lower


@_intrinsic
def total(_: Any, vector: Any) -> _Lowering:
    """The sum of the lanes."""

    def lower(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        a, b, c, d = (builder.extract_element(arguments[0], _INT32(lane)) for lane in range(LANES))
        return builder.fadd(builder.fadd(a, c), builder.fadd(b, d))

    return types.float64(_lanes), lower


@_intrinsic
def lanes_above(_: Any, left: Any, right: Any) -> _Lowering:
    """An integer whose bit i says whether lane i of `left` exceeds that of `right`."""

    def lower(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered(">", *arguments), ir.IntType(LANES))
        return builder.zext(bits, context.get_value_type(types.intp))

    return types.intp(_lanes, _lanes), lower


@_intrinsic
def lowest_bit(_: Any, bits: Any) -> _Lowering:
    """The position of the lowest bit that is set."""

    def lower(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(0))

    return types.intp(types.intp), lower


def _define_arithmetic(symbols: list[Any], instruction: str) -> None:
    """Let an operator join two vectors, or a number and a vector. Multiply-adds may be fused."""

    def result_type(left: Any, right: Any) -> Any:
        return _lanes if left in (_lanes, types.float64) and right == _lanes else None

    def lower(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        left, right = (_as_vector(builder, argument) for argument in arguments)
        return getattr(builder, instruction)(left, right, flags=["contract"])

    for symbol in symbols:
        type_callable(symbol)(lambda _: result_type)
        lower_builtin(symbol, _LanesType, _LanesType)(lower)
        lower_builtin(symbol, types.Float, _LanesType)(lower)


_define_arithmetic([operator.add, operator.iadd], "fadd")
_define_arithmetic([operator.sub, operator.isub], "fsub")
_define_arithmetic([operator.mul], "fmul")
