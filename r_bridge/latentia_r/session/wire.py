"""The nested lists that cross reticulate unharmed. R's end of this is the package's wire.R."""

from collections.abc import Callable
from typing import Any

from latentia.io.formats.r_values import RValue

Packed = dict[str, Any]


def unpack(packed: Packed) -> RValue:
    kind, values = packed["type"], packed["values"]
    if kind == "list":
        values = list(map(unpack, values))
    elif kind == "function":
        values = _function(values)
    attributes = dict(packed["attributes"]).items()
    return RValue(kind, values, {name: unpack(item) for name, item in attributes})


def _function(call: Callable[[Packed, int | None], Packed]) -> Callable[..., RValue]:
    return lambda args, seed: unpack(call(pack(args), seed))


def pack(value: RValue) -> Packed:
    values = list(map(pack, value.values)) if value.type == "list" else value.values
    attributes = {name: pack(item) for name, item in value.attributes.items()}
    return {"type": value.type, "values": values, "attributes": attributes}
