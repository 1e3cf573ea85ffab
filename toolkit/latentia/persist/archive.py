"""Write and read the content of a saved fit: a zip of JSON, NumPy arrays and Arrow tables.

Content is made of plain values, arrays, pandas objects and plugins, so reading it never runs code
from the file. docs/saved-fits.md describes the encoding.
"""

import json
import zipfile
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from io import BytesIO
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from latentia.contracts import InputError, Plugin
from latentia.contracts.registry import kind_of
from latentia.io.atomic import replacing
from latentia.persist.members import Bytes, Members, as_array, as_frame
from latentia.persist.schema import FORMAT

_ARROW_OBJECTS = ("date", "time", "datetime", "decimal")
_MANIFEST = "latentia.json"

Place = str | PathLike[str] | BytesIO
PluginFinder = Callable[[str, str, str], Plugin]
"""From a plugin's kind, name and version."""


def write_archive(path: Place, content: Any) -> None:
    opened = nullcontext(path) if isinstance(path, BytesIO) else replacing(path)
    with opened as file, zipfile.ZipFile(file, "w") as archive:
        tree = _Writer(archive).encode(content)
        archive.writestr(
            zipfile.ZipInfo(_MANIFEST), json.dumps({"format": FORMAT, "content": tree})
        )


def read_archive(path: Place, find: PluginFinder) -> tuple[int, Any]:
    """The file's format, and its content in that format."""
    with Path(path).open("rb") if isinstance(path, str | PathLike) else nullcontext(path) as file:
        members = Members(file)
        manifest = json.loads(members.read(_MANIFEST).tobytes())
        if (version := manifest["format"]) > FORMAT:
            raise InputError(
                f"{described(path)} was saved in format {version} by a newer latentia; this "
                f"one reads formats up to {FORMAT}. Upgrade latentia."
            )
        return version, _Reader(members.read_all(), find).decode(manifest["content"])


def described(path: Place) -> str:
    """The subject of a message. R keeps its fits as bytes, which have no name."""
    return f"'{path}'" if isinstance(path, str | PathLike) else "This object"


class _Writer:
    """Anything but a JSON scalar or a list becomes an object with one key, which names its type."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self.archive = archive

    def encode(self, value: Any) -> Any:
        if isinstance(value, np.number | np.bool_ | np.str_):
            value = value.item()
        if value is None or isinstance(value, str | int | float):
            return value
        if value is pd.NA:
            return {"na": None}
        if isinstance(value, list):
            return [self.encode(item) for item in value]
        if isinstance(value, tuple):
            return {"tuple": self.encode(list(value))}
        if isinstance(value, Mapping) and all(type(key) is str for key in value):
            return {"entries": {key: self.encode(item) for key, item in value.items()}}
        if isinstance(value, Mapping):
            return {"dict": [self.encode([key, item]) for key, item in value.items()]}
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            return {"array": self._member("npy", lambda file: np.save(file, value))}
        if isinstance(value, pd.MultiIndex):
            levels = [value.get_level_values(level) for level in range(value.nlevels)]
            return {"levels": self.encode(levels)}
        if isinstance(value, pd.Index):
            return {"index": [self._columns([value]), self.encode(value.name)]}
        if isinstance(value, pd.Series):
            return {"series": [self._columns([value]), *self.encode([value.index, value.name])]}
        if isinstance(value, pd.DataFrame):
            cells = self._columns([column for _, column in value.items()])
            return {"frame": [cells, *self.encode([value.index, value.columns])]}
        if isinstance(value, Plugin):
            return {"plugin": [kind_of(value), value.name, value.version]}
        raise InputError(
            f"The {type(value).__name__} {value!r:.40} cannot be saved. Use text for it."
        )

    def _columns(self, columns: list[Any]) -> list[Any]:
        """Typed columns share one Arrow table. Those that Arrow would alter are spelt out."""
        typed, layout = dict[str, Any](), list[Any]()
        for column in columns:
            if isinstance(column.dtype, pd.CategoricalDtype):
                values = column.array
                parts = [np.asarray(values.codes), values.categories, bool(values.ordered)]
                layout.append({"categorical": self.encode(parts)})
            elif column.dtype == object and pd.api.types.infer_dtype(column) not in _ARROW_OBJECTS:
                layout.append({"objects": self.encode(list(column))})
            else:
                layout.append(str(len(typed)))
                typed[layout[-1]] = column.array
        table = pa.Table.from_pandas(pd.DataFrame(typed), preserve_index=False)

        def write(file: Any) -> None:
            with pa.ipc.new_stream(file, table.schema) as stream:
                stream.write(table)

        return [self._member("arrows", write) if typed else None, layout]

    def _member(self, suffix: str, write: Callable[[Any], None]) -> str:
        name = f"{len(self.archive.filelist)}.{suffix}"
        with self.archive.open(name, "w", force_zip64=True) as file:
            write(file)
        return name


class _Reader:
    def __init__(self, members: dict[str, Bytes], find: PluginFinder) -> None:
        self.members, self.find = members, find

    def decode(self, node: Any) -> Any:
        if isinstance(node, list):
            return [self.decode(item) for item in node]
        if not isinstance(node, dict):
            return node
        ((tag, body),) = node.items()
        match tag:
            case "na":
                return pd.NA
            case "tuple":
                return tuple(self.decode(body))
            case "dict":
                return dict(self.decode(body))
            case "entries":
                return {key: self.decode(item) for key, item in body.items()}
            case "array":
                return as_array(self.members.pop(body))
            case "levels":
                return pd.MultiIndex.from_arrays(self.decode(body))
            case "index":
                return pd.Index(self._columns(*body[0])[0]).set_names([self.decode(body[1])])
            case "series":
                index, name = self.decode(body[1:])
                series = self._columns(*body[0])[0].set_axis(index)
                series.name = name
                return series
            case "frame":
                index, columns = self.decode(body[1:])
                cells = self._columns(*body[0])
                if any(len(column) != len(index) for column in cells):
                    raise ValueError("a table's columns differ in length from its labels")
                frame = pd.DataFrame(dict(enumerate(cells)), range(len(index)))
                return frame.set_axis(index).set_axis(columns, axis=1)
            case "categorical":
                return pd.Series(pd.Categorical.from_codes(*self.decode(body)))
            case "objects":
                return pd.Series(self.decode(body), dtype=object)
            case "plugin":
                return self.find(*body)
            case "record":  # only in format 1: a class name, and its fields
                return self.decode({"entries": body[1]})
        raise ValueError(f"unknown entry '{tag}'")

    def _columns(self, member: str | None, layout: list[Any]) -> list[pd.Series]:
        typed = as_frame(self.members.pop(member)) if member else {}
        return [typed[item] if isinstance(item, str) else self.decode(item) for item in layout]
