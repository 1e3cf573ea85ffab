"""The saved-fit file: a zip of JSON, NumPy arrays and Arrow tables. docs/saved-fits.md has more.

Loading builds only the classes that the caller lists, so it never runs code from the file.
"""

import json
import zipfile
import zlib
from collections.abc import Callable, Iterable, Mapping
from contextlib import nullcontext
from dataclasses import fields, is_dataclass
from io import BytesIO
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from latentia.contracts import InputError, Plugin
from latentia.contracts.registry import kind_of
from latentia.io.atomic import replacing

FORMAT = 1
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


def read_archive(path: Place, classes: Iterable[type], find: PluginFinder) -> Any:
    try:
        with zipfile.ZipFile(path) as archive:
            manifest = json.loads(archive.read(_MANIFEST))
            if manifest["format"] > FORMAT:
                raise InputError(
                    f"'{path}' was saved in format {manifest['format']} by a newer latentia; this "
                    f"one reads formats up to {FORMAT}. Upgrade latentia."
                )
            return _Reader(archive, classes, find).decode(manifest["content"])
    except InputError:
        raise
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise InputError(f"'{path}' cannot be opened: {error.strerror}.") from error
    except (
        zipfile.BadZipFile,
        zlib.error,
        pa.ArrowException,
        LookupError,
        TypeError,
        ValueError,
        AttributeError,
        OSError,
        EOFError,
        RuntimeError,
    ) as error:
        raise InputError(
            f"'{path}' is not a fit saved by latentia, or is damaged or cut short ({error})."
        ) from error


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
        if is_dataclass(value):
            values = {
                field.name: self.encode(getattr(value, field.name)) for field in fields(value)
            }
            return {"record": [type(value).__name__, values]}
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
    def __init__(self, archive: zipfile.ZipFile, classes: Iterable[type], find: PluginFinder):
        self.archive, self.find = archive, find
        self.classes = {cls.__name__: cls for cls in classes}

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
            case "array":
                with self.archive.open(body) as file:
                    return np.lib.format.read_array(file, allow_pickle=False)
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
                frame = pd.DataFrame(dict(enumerate(self._columns(*body[0]))), range(len(index)))
                return frame.set_axis(index).set_axis(columns, axis=1)
            case "categorical":
                return pd.Series(pd.Categorical.from_codes(*self.decode(body)))
            case "objects":
                return pd.Series(self.decode(body), dtype=object)
            case "plugin":
                return self.find(*body)
            case "record":
                return self.classes[body[0]](**{k: self.decode(v) for k, v in body[1].items()})
        raise ValueError(f"unknown entry '{tag}'")

    def _columns(self, member: str | None, layout: list[Any]) -> list[pd.Series]:
        typed = pa.ipc.open_stream(self.archive.read(member)).read_pandas() if member else {}
        return [typed[item] if isinstance(item, str) else self.decode(item) for item in layout]
