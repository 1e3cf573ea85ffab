"""Eight floats that a kernel handles as one number, in whatever vector registers there are.

numba vectorises only long inner loops. With lanes, a short one can keep its sums in registers.
They take + − × /, `min` and `max`, with each other and with scalars. Nothing checks an index.
"""

import operator
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 8
_VECTOR, _LANE = ir.VectorType(ir.DoubleType(), LANES), ir.IntType(32)
_FLAGS = ("contract",)


class _Lanes(types.Type):
    pass


_lanes = _Lanes("lanes")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _widened(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == _lanes:
        return value
    scalar = context.cast(builder, value, kind, types.float64)
    first = builder.insert_element(_VECTOR(None), scalar, _LANE(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_LANE, LANES)(None))


def _define(function: Callable[..., Any], emit: Callable[..., Any]) -> None:
    @type_callable(function)
    def _(context: Any) -> Any:
        return lambda a, b: _lanes if _lanes in (a, b) else None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, *(_widened(context, builder, *pair) for pair in pairs))

    for pair in ((_lanes, _lanes), (_lanes, types.Number), (types.Number, _lanes)):
        lower_builtin(function, *pair)(lower)


_define(operator.add, lambda builder, a, b: builder.fadd(a, b, flags=_FLAGS))
_define(operator.sub, lambda builder, a, b: builder.fsub(a, b, flags=_FLAGS))
_define(operator.mul, lambda builder, a, b: builder.fmul(a, b, flags=_FLAGS))
_define(operator.truediv, lambda builder, a, b: builder.fdiv(a, b))
_define(max, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
_define(min, lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))


def _pointer(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kind, index_kind = signature.args[:2]
    given = cgutils.unpack_tuple(builder, values[1]) if kind.ndim > 1 else [values[1]]
    kinds = index_kind if kind.ndim > 1 else [index_kind]
    index = [context.cast(builder, *pair, types.intp) for pair in zip(given, kinds, strict=True)]
    array = context.make_array(kind)(context, builder, values[0])
    pointer = cgutils.get_item_pointer(context, builder, kind, array, index)
    vector = ir.VectorType(context.get_data_type(kind.dtype), LANES)
    return builder.bitcast(pointer, vector.as_pointer())


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """From `array[index]` on, along the last axis of a C array of floats or bytes."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        found = builder.load(_pointer(context, builder, signature, values), align=1)
        return found if array.dtype == types.float64 else builder.uitofp(found, _VECTOR)

    if array.layout == "C" and array.dtype in (types.float64, types.uint8):
        return _lanes(array, index), emit
    return None


@intrinsic
def store(typing: Any, array: Any, index: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _pointer(context, builder, signature, values), align=1)

    if array.layout == "C" and array.dtype == types.float64:
        return types.none(array, index, _lanes), emit
    return None


@intrinsic
def zeros(typing: Any) -> Any:
    return _lanes(), lambda *_: _VECTOR(None)


@intrinsic
def look_up(typing: Any, table: Any, places: Any) -> Any:
    """The entries of a vector of floats, at places that are rounded down."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data, result = context.make_array(table)(context, builder, values[0]).data, _VECTOR(None)
        index = builder.fptosi(values[1], ir.VectorType(_LANE, LANES))
        for lane in map(_LANE, range(LANES)):
            entry = builder.load(builder.gep(data, [builder.extract_element(index, lane)]))
            result = builder.insert_element(result, entry, lane)
        return result

    if (table.layout, table.ndim, table.dtype) == ("C", 1, types.float64):
        return _lanes(table, _lanes), emit
    return None


@intrinsic
def total(typing: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        parts = [builder.extract_element(values[0], _LANE(lane)) for lane in range(LANES)]
        return reduce(partial(builder.fadd, flags=("reassoc",)), parts)

    return types.float64(_lanes), emit
