"""The kinds of entry that a schema declares, and how content is checked against them.

Dimensions have names. The first entry that uses a name fixes its length for the entries after it.
A name that is first used inside a `Group`, or an item of a `ListOf`, holds only there.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Literal, Protocol

import numpy as np
import pandas as pd

from latentia.contracts import Plugin

Content = dict[str, Any]
Lengths = dict[str, int]

_VALUE_TYPES: dict[str, Any] = {
    "text": str,
    "flag": bool | np.bool_,
    "integer": Integral,
    "number": Real,
    "list": list,
    "mapping": Mapping,
    "plugin": Plugin,
    "label": object,  # of a column, an arm or an event, which pandas allows to be of any type
}
_DTYPE_KINDS = {"number": "fiu", "integer": "iu", "flag": "b", "any": "fiubUS"}


class SchemaError(ValueError):
    """Content is not as its schema declares."""


class Entry(Protocol):
    def check(self, value: Any, name: str, lengths: Lengths) -> None: ...


def _require(value: Any, kind: Any, name: str, expected: str) -> None:
    if not isinstance(value, kind):
        raise SchemaError(f"{name} should be of the kind {expected}, not {type(value).__name__}")


def _match(shape: tuple[int, ...], dims: str, name: str, lengths: Lengths) -> None:
    """`dims` names each axis. A last "..." allows any further axes."""
    names = dims.split()
    if names[-1] == "...":
        names, shape = names[:-1], shape[: len(names) - 1]
    if len(shape) != len(names):
        raise SchemaError(f"{name} should have the dimensions ({dims}), not the shape {shape}")
    for dim, length in zip(names, shape, strict=True):
        if lengths.setdefault(dim, length) != length:
            raise SchemaError(f"{name} has {length} {dim}, where the fit has {lengths[dim]}")


@dataclass(frozen=True)
class Value:
    kind: str

    def check(self, value: Any, name: str, lengths: Lengths) -> None:
        _require(value, _VALUE_TYPES[self.kind], name, self.kind)


@dataclass(frozen=True)
class Constant:
    value: str

    def check(self, value: Any, name: str, lengths: Lengths) -> None:
        if value != self.value:
            raise SchemaError(f"{name} should be '{self.value}'")


@dataclass(frozen=True)
class Array:
    dims: str
    cells: Literal["number", "integer", "flag", "any"] = "number"

    def check(self, value: Any, name: str, lengths: Lengths) -> None:
        _require(value, np.ndarray, name, "array")
        if value.dtype.kind not in _DTYPE_KINDS[self.cells]:
            raise SchemaError(f"{name} should hold {self.cells}s, not {value.dtype}")
        _match(value.shape, self.dims, name, lengths)


@dataclass(frozen=True)
class Labels:
    dims: str

    def check(self, value: Any, name: str, lengths: Lengths) -> None:
        _require(value, pd.Index, name, "labels")
        _match(value.shape, self.dims, name, lengths)


@dataclass(frozen=True)
class Table:
    """A DataFrame, with its rows named and its columns too if other entries share them."""

    dims: str

    def check(self, value: Any, name: str, lengths: Lengths) -> None:
        _require(value, pd.DataFrame, name, "table")
        _match(value.shape, f"{self.dims} ...", name, lengths)


@dataclass(frozen=True)
class Series:
    dims: str

    def check(self, value: Any, name: str, lengths: Lengths) -> None:
        _require(value, pd.Series, name, "series")
        _match(value.shape, self.dims, name, lengths)


@dataclass(frozen=True)
class Maybe:
    """The entry, or None."""

    entry: Entry

    def check(self, value: Any, name: str, lengths: Lengths) -> None:
        if value is not None:
            self.entry.check(value, name, lengths)


@dataclass(frozen=True)
class ListOf:
    dims: str
    entry: Entry

    def check(self, value: Any, name: str, lengths: Lengths) -> None:
        _require(value, list, name, "list")
        _match((len(value),), self.dims, name, lengths)
        for index, item in enumerate(value):
            self.entry.check(item, f"{name}[{index}]", lengths.copy())


@dataclass(frozen=True)
class ByName:
    """Entries of one kind, under names that the fit or a plugin chooses."""

    entry: Entry

    def check(self, value: Any, name: str, lengths: Lengths) -> None:
        _require(value, Mapping, name, "mapping")
        for key, item in value.items():
            self.entry.check(item, f"{name}[{key!r}]", lengths)


@dataclass(frozen=True)
class Group:
    """Exactly these entries. A `separate` group is another fit, which shares no dimensions."""

    entries: Mapping[str, Entry]
    separate: bool = False

    def check(self, value: Any, name: str, lengths: Lengths) -> None:
        _require(value, Mapping, name, "group")
        if absent := self.entries.keys() - value.keys():
            raise SchemaError(f"{name} lacks {sorted(absent)}")
        if unknown := value.keys() - self.entries.keys():
            raise SchemaError(f"{name} has the undeclared {sorted(unknown)}")
        lengths = {} if self.separate else lengths.copy()
        for key, entry in self.entries.items():
            entry.check(value[key], f"{name}.{key}", lengths)
