"""Eight float64 numbers that a kernel adds, multiplies and compares at once.

LLVM maps them to whatever vector registers the processor has. numba vectorises long loops by itself, but not the
short ones of a tree's node. `+`, `-`, `*` and `/` work as on arrays, also with a plain number on either side.
"""

import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 8
Lanes = Any
_INDEX = ir.IntType(32)
_VECTOR, _ORDER = ir.VectorType(ir.DoubleType(), LANES), ir.VectorType(_INDEX, LANES)


class _LanesType(types.Type):
    pass


_lanes = _LanesType("Lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def aligned_zeros(*shape: int) -> np.ndarray:
    """They start at a cache line, so that no load of lanes spans two."""
    spare = np.zeros(np.prod(shape) + LANES)
    start = -spare.ctypes.data // spare.itemsize % LANES
    return spare[start : start + len(spare) - LANES].reshape(shape)


def _vectors(context: Any, builder: Any, values: Any, kinds: Any) -> list[Any]:
    """A plain number is repeated in every lane."""
    vectors = []
    for value, kind in zip(values, kinds, strict=True):
        if kind != _lanes:
            number = context.cast(builder, value, kind, types.float64)
            first = builder.insert_element(_VECTOR(None), number, _INDEX(0))
            value = builder.shuffle_vector(first, first, _ORDER(None))
        vectors.append(value)
    return vectors


def _address(context: Any, builder: Any, signature: Any, values: Any, vector: Any = _VECTOR) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    return builder.gep(builder.bitcast(data, vector.as_pointer()), [values[1]])


@intrinsic
def repeated(_: Any, number: Any) -> Any:
    return _lanes(number), lambda context, builder, signature, values: _vectors(context, builder, values, [number])[0]


@intrinsic
def load(_: Any, array: Any, k: Any) -> Any:
    """The k-th eight numbers of a contiguous float64 array."""

    def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=8)

    return _lanes(array, types.intp), code


@intrinsic
def store(_: Any, array: Any, k: Any, lanes: Any) -> Any:
    def code(context: Any, builder: Any, signature: Any, values: Any) -> None:
        vector = _vectors(context, builder, values[2:], [lanes])[0]
        builder.store(vector, _address(context, builder, signature, values), align=8)

    return types.void(array, types.intp, lanes), code


@intrinsic
def add_pair(_: Any, array: Any, k: Any, first: Any, second: Any) -> Any:
    """Adds to the k-th two numbers of a contiguous float64 array."""

    def code(context: Any, builder: Any, signature: Any, values: Any) -> None:
        pair = ir.VectorType(ir.DoubleType(), 2)(None)
        for place, value in enumerate(values[2:]):
            pair = builder.insert_element(pair, value, _INDEX(place))
        address = _address(context, builder, signature, values, pair.type)
        builder.store(builder.fadd(builder.load(address, align=8), pair), address, align=8)

    return types.void(array, types.intp, types.float64, types.float64), code


@intrinsic
def unzip(_: Any, low: Any, high: Any) -> Any:
    """Of eight pairs in two lanes, their first numbers and their second."""

    def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        halves = [builder.shuffle_vector(*values, _ORDER(list(range(start, 2 * LANES, 2)))) for start in (0, 1)]
        return context.make_tuple(builder, signature.return_type, halves)

    return types.UniTuple(_lanes, 2)(low, high), code


@intrinsic
def where_greater(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """As `np.where(a > b, then, otherwise)`."""

    def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        a, b, then, otherwise = _vectors(context, builder, values, signature.args)
        return builder.select(builder.fcmp_ordered(">", a, b), then, otherwise)

    return _lanes(a, b, then, otherwise), code


def _define(instruction: str, *operations: Any) -> None:
    def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return getattr(builder, instruction)(*_vectors(context, builder, values, signature.args))

    for operation in operations:
        for kinds in ((_LanesType, _LanesType), (_LanesType, types.Number), (types.Number, _LanesType)):
            lower_builtin(operation, *kinds)(code)
        type_callable(operation)(lambda _: lambda a, b: _lanes if _lanes in (a, b) else None)


_define("fadd", operator.add, operator.iadd)
_define("fsub", operator.sub)
_define("fmul", operator.mul)
_define("fdiv", operator.truediv)
