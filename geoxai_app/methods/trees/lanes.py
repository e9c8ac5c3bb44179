"""Several float64 numbers that a kernel adds, multiplies and compares at once.

LLVM maps them to whatever vector registers the processor has. numba vectorises long loops by itself, but not the
short ones of a tree's node. `+`, `-`, `*` and `/` work as on arrays, also with a single number on either side.
"""

import operator
from functools import cache
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 8  # as many as fill a cache line


class _Lanes(types.Type):
    def __init__(self, width: int) -> None:
        super().__init__(f"Lanes({width})")
        self.width = width


register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _vector(kind.width)))


@cache
def _record(width: int) -> np.dtype:
    return np.dtype([("lanes", np.float64, (width,))])


def as_lanes(numbers: np.ndarray, width: int) -> np.ndarray:
    """A view that `load` and `store` take `width` numbers at a time. They take any other array `LANES` at a time."""
    return numbers.view(_record(width))


def aligned_zeros(count: int) -> np.ndarray:
    """They start at a cache line, so that no load of lanes spans two."""
    spare = np.zeros(count + LANES)
    start = -spare.ctypes.data // spare.itemsize % LANES
    return spare[start : start + count]


def _vector(width: int) -> Any:
    return ir.VectorType(ir.DoubleType(), width)


def _held_by(array: Any) -> _Lanes:
    return _Lanes(array.dtype.size // 8 if isinstance(array.dtype, types.Record) else LANES)


def _widest(*kinds: Any) -> _Lanes:
    return _Lanes(max(getattr(kind, "width", 1) for kind in kinds))


def _shuffled(builder: Any, first: Any, second: Any, order: Any) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(ir.IntType(32), len(order))(list(order)))


def _widened(context: Any, builder: Any, values: Any, kinds: Any, width: int) -> list[Any]:
    """A single number is repeated in every lane."""
    vectors = []
    for value, kind in zip(values, kinds, strict=True):
        if not isinstance(kind, _Lanes):
            value = builder.bitcast(context.cast(builder, value, kind, types.float64), _vector(1))
        vectors.append(value if value.type.count == width else _shuffled(builder, value, value, [0] * width))
    return vectors


def _address(context: Any, builder: Any, signature: Any, values: Any, width: int) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    return builder.gep(builder.bitcast(data, _vector(width).as_pointer()), [values[1]])


@intrinsic
def repeated(_: Any, number: Any, like: Any) -> Any:
    """In as many lanes as the array `like` holds."""

    def code(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return _widened(context, builder, values[:1], [number], _held_by(like).width)[0]

    return _held_by(like)(number, like), code


@intrinsic
def load(_: Any, array: Any, k: Any) -> Any:
    """The k-th lanes of a contiguous array."""

    def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values, _held_by(array).width), align=8)

    return _held_by(array)(array, types.intp), code


@intrinsic
def store(_: Any, array: Any, k: Any, lanes: Any) -> Any:
    def code(context: Any, builder: Any, signature: Any, values: Any) -> None:
        (vector,) = _widened(context, builder, values[2:], [lanes], _held_by(array).width)
        builder.store(vector, _address(context, builder, signature, values, vector.type.count), align=8)

    return types.void(array, types.intp, lanes), code


@intrinsic
def add_pair(_: Any, array: Any, k: Any, first: Any, second: Any) -> Any:
    """Adds to the k-th two numbers of a contiguous array."""

    def code(context: Any, builder: Any, signature: Any, values: Any) -> None:
        a, b = _widened(context, builder, values[2:], [first, second], 1)
        pair = _shuffled(builder, a, b, [0, 1])
        address = _address(context, builder, signature, values, 2)
        builder.store(builder.fadd(builder.load(address, align=8), pair), address, align=8)

    return types.void(array, types.intp, first, second), code


@intrinsic
def unzip(_: Any, low: Any, high: Any) -> Any:
    """Of the pairs that fill two sets of lanes, their first numbers and their second."""

    def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        halves = [_shuffled(builder, values[0], values[1], range(start, 2 * low.width, 2)) for start in (0, 1)]
        return context.make_tuple(builder, signature.return_type, halves)

    return types.UniTuple(low, 2)(low, high), code


def _where(comparison: str) -> Any:
    """As `np.where(a > b, then, otherwise)`, by this comparison."""

    def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        a, b, then, otherwise = _widened(context, builder, values, signature.args, signature.return_type.width)
        return builder.select(builder.fcmp_ordered(comparison, a, b), then, otherwise)

    return intrinsic(lambda _, a, b, then, otherwise: (_widest(a, b, then, otherwise)(a, b, then, otherwise), code))


def _define(instruction: str, *operations: Any) -> None:
    def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        a, b = _widened(context, builder, values, signature.args, signature.return_type.width)
        return getattr(builder, instruction)(a, b, flags=["contract"])

    def result(a: Any, b: Any) -> _Lanes | None:
        return _widest(a, b) if isinstance(a, _Lanes) or isinstance(b, _Lanes) else None

    for operation in operations:
        type_callable(operation)(lambda _: result)
        for kinds in ((_Lanes, _Lanes), (_Lanes, types.Number), (types.Number, _Lanes)):
            lower_builtin(operation, *kinds)(code)


where_greater, where_at_most = _where(">"), _where("<=")
_define("fadd", operator.add, operator.iadd)
_define("fsub", operator.sub)
_define("fmul", operator.mul)
_define("fdiv", operator.truediv)
