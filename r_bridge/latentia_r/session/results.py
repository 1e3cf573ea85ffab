"""Give Python's results the types that an R user expects."""

from dataclasses import fields, is_dataclass
from hashlib import sha256
from io import BytesIO
from typing import Any

import pandas as pd

from latentia.api.base import Result
from latentia.contracts import Plugin
from latentia.io.formats.r_values import RValue
from latentia.trials.effects import ENDS
from latentia_r.values import Converter
from latentia_r.vectors import text


class ToR(Converter):
    first_row = 1

    def to_r(self, value: Any) -> RValue:
        match value:
            case Result():
                return self._fit(value)
            case Plugin():
                return text(value.name)
            case pd.DataFrame() if len(value) and _is_matrix(value):
                return self.matrix_to_r(value)
            case dict() if {type(item) for item in value.values()} == {str}:
                return super().to_r(pd.Series(value))
        if hasattr(type(value), "children"):  # ArviZ's draws
            return self.to_r({name: self._draws(v) for name, v in value["posterior"].items()})
        if is_dataclass(value) and not isinstance(value, RValue):
            return self._simulation(value)
        return super().to_r(value)

    def _fit(self, fit: Result) -> RValue:
        """Every public attribute, and the saved file, from which Python can rebuild the fit."""
        kind, saved = type(fit), BytesIO()
        fit.save(saved)
        names = [n for n in dir(kind) if n[0] != "_" and isinstance(getattr(kind, n), property)]
        absent = object()
        found = {name.removesuffix("_"): getattr(fit, name, absent) for name in names}
        parts = {name: part for name, part in found.items() if part is not absent}
        digest = {"sha256": text(sha256(saved.getbuffer()).hexdigest())}
        parts |= {
            "finding": fit.summary(),
            "settings": fit.fitted_.params,
            "saved": RValue("raw", bytearray(saved.getbuffer()), digest),
        }
        classes = text(f"latentia_{kind.__name__.lower()}", "latentia_fit")
        return self.to_r(parts).having({"class": classes})

    def _simulation(self, truth: Any) -> RValue:
        parts = {part.name: getattr(truth, part.name) for part in fields(truth)}
        tables = [n for n, part in parts.items() if isinstance(part, pd.DataFrame) and n != "X"]
        return self.to_r(parts | {name: self.table_to_r(parts[name]) for name in tables})

    def _draws(self, draws: Any) -> RValue:
        labels = {axis: text(*draws[axis].to_numpy()) for axis in draws.dims}
        return self.array_to_r(draws.to_numpy()).having({"dimnames": self.to_r(labels)})

    def _column_to_r(self, column: pd.Series) -> RValue:
        """An integer that R's doubles would round goes as text."""
        if column.dtype.kind in "iu" and not column.dropna().between(-(2**53), 2**53).all():
            column = column.astype(str)
        return super()._column_to_r(column)

    def _is_numbered(self, index: pd.Index) -> bool:
        """Python numbers from 0 the rows of a table that it made itself."""
        own = isinstance(index, pd.RangeIndex) and (index.start, index.step) == (0, 1)
        return own or super()._is_numbered(index)


def _is_matrix(table: pd.DataFrame) -> bool:
    if list(table.columns[:4]) == list(ENDS):
        return False
    kinds = {str(kind) for kind in set(table.dtypes.to_numpy())}
    return table.index.nlevels == 1 and (kinds <= {"float64"} or kinds == {"bool"})
