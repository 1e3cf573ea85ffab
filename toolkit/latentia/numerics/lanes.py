"""Vectors of eight floats (SIMD lanes) that a kernel handles as one number.

numba vectorises only long inner loops. With lanes, a short loop can keep its sums in registers.
Lanes take + − × /, with each other and with scalars.

Each operation is written twice. The plain function says what it does, and runs outside kernels,
where lanes are a NumPy array. Below it is the LLVM code that kernels use, which checks no index.
"""

import operator
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

Array = NDArray[Any]

LANES = 8
_VECTOR, _LANE = ir.VectorType(ir.DoubleType(), LANES), ir.IntType(32)
_FLAGS = ("contract",)


class _Lanes(types.Type):
    pass


_lanes = _Lanes("lanes")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _compiles(function: Callable[..., Any], result_type: Callable[..., Any]) -> Any:
    """Register the LLVM code of `function`. `result_type` gives None for types that it refuses."""
    type_callable(function)(lambda context: result_type)
    return lower_builtin(function, types.VarArg(types.Any))


def _is_c_array(kind: Any, *dtypes: Any) -> bool:
    return isinstance(kind, types.Array) and kind.layout == "C" and kind.dtype in dtypes


def _positions(index: Any) -> tuple[Any, ...]:
    *leading, first = index if isinstance(index, tuple) else (index,)
    return *leading, int(first) + np.arange(LANES)


def _pointer(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kind, index_kind = signature.args[:2]
    given = cgutils.unpack_tuple(builder, values[1]) if kind.ndim > 1 else [values[1]]
    kinds = index_kind if kind.ndim > 1 else [index_kind]
    index = [context.cast(builder, *pair, types.intp) for pair in zip(given, kinds, strict=True)]
    array = context.make_array(kind)(context, builder, values[0])
    pointer = cgutils.get_item_pointer(context, builder, kind, array, index)
    vector = ir.VectorType(context.get_data_type(kind.dtype), LANES)
    return builder.bitcast(pointer, vector.as_pointer())


def load(array: Array, index: Any) -> Array:
    """From `array[index]` on, along the last axis of a C array of floats or bytes."""
    return array[_positions(index)].astype(float)


@_compiles(
    load, lambda array, index: _lanes if _is_c_array(array, types.float64, types.uint8) else None
)
def _load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    found = builder.load(_pointer(context, builder, signature, values), align=1)
    return found if signature.args[0].dtype == types.float64 else builder.uitofp(found, _VECTOR)


def store(array: Array, index: Any, value: Array) -> None:
    """From `array[index]` on, along the last axis of a C array of floats."""
    array[_positions(index)] = value


@_compiles(
    store,
    lambda array, index, value: (
        types.none if _is_c_array(array, types.float64) and value == _lanes else None
    ),
)
def _store(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    builder.store(values[2], _pointer(context, builder, signature, values), align=1)
    return context.get_dummy_value()


def zeros() -> Array:
    return np.zeros(LANES)


@_compiles(zeros, lambda: _lanes)
def _zeros(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return _VECTOR(None)


def look_up(table: Array, places: Array) -> Array:
    """The entries of a vector of floats, at places that are rounded down."""
    return table[places.astype(int)]


@_compiles(
    look_up,
    lambda table, places: (
        _lanes
        if _is_c_array(table, types.float64) and (table.ndim, places) == (1, _lanes)
        else None
    ),
)
def _look_up(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    index, result = builder.fptosi(values[1], ir.VectorType(_LANE, LANES)), _VECTOR(None)
    for lane in map(_LANE, range(LANES)):
        entry = builder.load(builder.gep(data, [builder.extract_element(index, lane)]))
        result = builder.insert_element(result, entry, lane)
    return result


def total(value: Array) -> float:
    return value.sum()


@_compiles(total, lambda value: types.float64 if value == _lanes else None)
def _total(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    parts = [builder.extract_element(values[0], _LANE(lane)) for lane in range(LANES)]
    return reduce(partial(builder.fadd, flags=("reassoc",)), parts)


def maximum(a: Any, b: Any) -> Array:
    """Where either is NaN, the result is b."""
    return np.where(a > b, a, b)


def minimum(a: Any, b: Any) -> Array:
    """Where either is NaN, the result is b."""
    return np.where(a < b, a, b)


def _broadcast(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == _lanes:
        return value
    scalar = context.cast(builder, value, kind, types.float64)
    first = builder.insert_element(_VECTOR(None), scalar, _LANE(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_LANE, LANES)(None))


def _elementwise(function: Callable[..., Any], emit: Callable[..., Any]) -> None:
    """Register the LLVM code of a function of two lanes, or of lanes and a scalar."""
    type_callable(function)(lambda context: lambda a, b: _lanes if _lanes in (a, b) else None)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, *(_broadcast(context, builder, *pair) for pair in pairs))

    for pair in ((_lanes, _lanes), (_lanes, types.Number), (types.Number, _lanes)):
        lower_builtin(function, *pair)(lower)


_elementwise(maximum, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
_elementwise(minimum, lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
_elementwise(operator.add, lambda builder, a, b: builder.fadd(a, b, flags=_FLAGS))
_elementwise(operator.sub, lambda builder, a, b: builder.fsub(a, b, flags=_FLAGS))
_elementwise(operator.mul, lambda builder, a, b: builder.fmul(a, b, flags=_FLAGS))
_elementwise(operator.truediv, lambda builder, a, b: builder.fdiv(a, b))
