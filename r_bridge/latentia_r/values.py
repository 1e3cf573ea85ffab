"""R's tables, matrices, vectors and lists as Python's, and back. docs/r.md lists the rules."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, fields, is_dataclass
from typing import Any

import numpy as np
import pandas as pd

from latentia.contracts import Array, InputError
from latentia.io.formats.r_values import (
    NA_INTEGER,
    VECTORS,
    RValue,
    array_from_r,
    column_from_r,
    doubles_to_r,
    table_from_r,
)
from latentia_r.vectors import column_to_r, text


@dataclass(frozen=True)
class RFunction:
    """An R function, which takes and returns Python values."""

    source: RValue
    converter: Converter

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.apply(args, kwargs, None)

    def apply(self, args: Any, kwargs: dict[str, Any], seed: int | None) -> Any:
        """With a seed, R's random numbers start from it."""
        values = list(map(self.converter.to_r, [*args, *kwargs.values()]))
        names = {"names": text(*[""] * len(args), *kwargs)}
        return self.converter.from_r(self.source.values(RValue("list", values, names), seed))


class Converter:
    first_row = 0
    """The label of the first row, in a table that has no row names."""

    def from_r(self, value: RValue) -> Any:
        names = value.attribute("names")
        if value.inherits("data.frame"):
            return self._table_from_r(value)
        if value.inherits("POSIXlt"):
            return column_from_r(value)
        if value.type == "list":
            items = list(map(self.from_r, value.values))
            return dict(zip(names, items, strict=True)) if _are_keys(names) else items
        if value.type == "function":
            return RFunction(value, self)
        if value.type not in VECTORS:
            return value.values
        if len(value.attribute("dim")) > 1:
            return array_from_r(value, self.first_row)
        column = self.vector_from_r(value)
        return column if isinstance(column, pd.Series) or len(column) != 1 else column.tolist()[0]

    def vector_from_r(self, value: RValue, name: str = "a vector") -> Any:
        """A Series if it has names. Never a scalar."""
        labels = value.attribute("dimnames")
        names = labels[0].values if labels else value.attribute("names")
        column = column_from_r(value, name)
        return pd.Series(column, names) if names else column

    def numbered(self, n_rows: int) -> pd.Index:
        return pd.RangeIndex(self.first_row, self.first_row + n_rows)

    def _table_from_r(self, value: RValue) -> pd.DataFrame:
        hints = self.from_r(value.attributes.get("pandas", RValue("NULL"))) or {}

        def convert(column: RValue, name: str) -> Any:
            return _restored(self._column_from_r(column, name), hints.get(f"column {name}"))

        table = table_from_r(value, self.first_row, convert)
        rows = pd.Index(_restored(table.index, hints.get("index")))
        return table.set_axis(rows.rename(hints.get("index name")))

    def _column_from_r(self, column: RValue, name: str) -> Any:
        if column.type != "list" or set(column.attribute("class")) - {"AsIs"}:
            return column_from_r(column, name)
        return pd.Series([column_from_r(cell).tolist() for cell in column.values], dtype=object)

    def to_r(self, value: Any) -> RValue:
        match value:
            case None:
                return RValue("NULL")
            case RValue():
                return value
            case RFunction():
                return value.source
            case bytes():
                return RValue("raw", value)
            case pd.DataFrame():
                return self.table_to_r(value)
            case pd.Series():
                mixed = pd.api.types.infer_dtype(value) in ("mixed", "mixed-integer")
                vector = self._list_to_r(value) if mixed else column_to_r(value)
                return vector.having({} if self._is_numbered(value.index) else _names(value.index))
            case np.ndarray():
                return self.array_to_r(value)
            case Mapping():
                return self._list_to_r(value.values()).having(_names(value))
            case tuple() if names := getattr(value, "_fields", None):
                return self._list_to_r(value).having(_names(names))
            case pd.Index() | pd.api.extensions.ExtensionArray():
                return column_to_r(pd.Series(value))
            case list() | tuple() | range():
                return self._sequence_to_r(value)
        if is_dataclass(value):
            return self.to_r({part.name: getattr(value, part.name) for part in fields(value)})
        if pd.api.types.is_scalar(value):
            return column_to_r(pd.Series([value], dtype="boolean" if value is pd.NA else None))
        raise InputError(f"A {type(value).__name__} has no equivalent in R.")

    def _list_to_r(self, items: Any) -> RValue:
        return RValue("list", list(map(self.to_r, items)))

    def _sequence_to_r(self, items: Any) -> RValue:
        if not isinstance(items, tuple):
            with suppress(InputError):  # unless they are scalars of one kind
                return column_to_r(pd.Series(items, dtype=object))
        return self._list_to_r(items)

    def array_to_r(self, values: Array) -> RValue:
        if values.dtype == float:
            vector = doubles_to_r(np.atleast_1d(values))
        else:
            vector = column_to_r(pd.Series(values.ravel(order="F")))
        return vector.having({"dim": _integers(values.shape)} if values.ndim > 1 else {})

    def _is_numbered(self, index: pd.Index) -> bool:
        return index.dtype.kind == "i" and index.equals(self.numbered(len(index)))

    def table_to_r(self, table: pd.DataFrame) -> RValue:
        if table.index.nlevels > 1 or table.index.has_duplicates or table.index.hasnans:
            table = table.reset_index(allow_duplicates=True)  # R's row names cannot hold these
            table.index = self.numbered(len(table))
        index = table.index
        if self._is_numbered(index):
            rows = _integers([NA_INTEGER, -len(index)] if len(index) else [])
        elif index.dtype.kind == "i" and self.first_row <= index.min() <= index.max() < 2**31 - 1:
            rows = _integers(index.astype(int) + 1 - self.first_row)
        else:
            rows = text(*index)
        attributes = _names(table.columns) | {"class": text("data.frame"), "row.names": rows}
        return RValue("list", [self._column_to_r(c) for _, c in table.items()], attributes)

    def _column_to_r(self, column: pd.Series) -> RValue:
        nested = column.dtype == object and any(isinstance(cell, list) for cell in column)
        return self._list_to_r(column) if nested else column_to_r(column)

    def matrix_to_r(self, table: pd.DataFrame) -> RValue:
        rows = RValue("NULL") if self._is_numbered(table.index) else text(*table.index.tolist())
        labels = RValue("list", [rows, text(*table.columns.tolist())])
        return self.array_to_r(table.to_numpy()).having({"dimnames": labels})

    def hinted_table_to_r(self, table: pd.DataFrame) -> RValue:
        """R has fewer types than pandas, so an attribute records those that would not return."""
        value = self.table_to_r(table)
        back = self._table_from_r(value)
        pairs = zip(
            table.items(), back.iloc[:, back.shape[1] - table.shape[1] :].items(), strict=True
        )
        hints = {f"column {name}": _hint(a) for (name, a), (_, b) in pairs if a.dtype != b.dtype}
        if back.shape == table.shape:
            hints |= {"index": _hint(table.index)} if back.index.dtype != table.index.dtype else {}
            hints |= {} if table.index.name is None else {"index name": table.index.name}
        return value.having({"pandas": self.to_r(hints)} if hints else {})


def _hint(column: Any) -> str:
    return str(getattr(column.dtype, "categories", column).dtype)


def _restored(values: Any, hint: str | None) -> Any:
    """In the dtype that it had in pandas, unless R has since given it values that do not fit."""
    if hint is None:
        return values
    column = pd.Series(values)
    with suppress(TypeError, ValueError, OverflowError), np.errstate(all="ignore"):
        if isinstance(column.dtype, pd.CategoricalDtype):
            levels = column.cat.categories
            levels = levels == "True" if hint == "bool" else levels.astype(hint)
            cast = column.cat.rename_categories(levels)
        else:
            naive = column.dtype.kind == "M" and hint.startswith("datetime64") and "," not in hint
            cast = (column.dt.tz_localize(None) if naive else column).astype(hint)
        again = pd.Series(column_from_r(column_to_r(cast)))
        if again.equals(column) or cast.astype(str).equals(column):
            return cast
    return values


def _are_keys(names: list[str]) -> bool:
    return bool(names) and all(names) and len(set(names)) == len(names)


def _names(labels: Any) -> dict[str, RValue]:
    return {"names": text(*labels)}


def _integers(values: Any) -> RValue:
    return RValue("integer", np.array(values, np.int32))
