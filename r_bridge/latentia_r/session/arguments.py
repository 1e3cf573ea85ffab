"""Read R's arguments as an R user means them."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, get_origin

import numpy as np
import pandas as pd

from latentia.io.cells import as_whole
from latentia.io.formats.r_values import RValue, variable_from_r
from latentia_r.plugins import plugin
from latentia_r.session.samples import PER_SAMPLE, named_columns
from latentia_r.values import Converter


class FromR(Converter):
    first_row = 1

    def from_r(self, value: RValue) -> Any:
        """An option. R has one kind of vector where Python expects lists, dicts and integers."""
        if value.inherits("latentia_plugin"):
            members = Converter().from_r(value)
            return plugin(members.pop("contract"), **members)
        if value.inherits("factor") and value.attribute("names") == []:
            value = self.to_r(pd.Series(self.vector_from_r(value)).astype(object).array)
        match option := super().from_r(value):
            case pd.Series() if not pd.api.types.is_numeric_dtype(option):
                return option.to_dict()
            case np.ndarray(ndim=1) | pd.api.extensions.ExtensionArray():
                return list(map(as_whole, option.tolist()))
        return as_whole(option)

    def _column_from_r(self, column: RValue, name: str) -> Any:
        """No model takes a column of lists."""
        return variable_from_r(column, name)

    def argument(self, name: str, value: RValue, annotation: Any = None) -> Any:
        if name in PER_SAMPLE and value.type != "list" and len(value.attribute("dim")) < 2:
            values = self.vector_from_r(value, name.lstrip("."))
            whole = name == "batch" and values.dtype == float and all(map(float.is_integer, values))
            return values.astype(int) if whole else values
        if name == "missing" and value.type != "list" and value.attribute("names"):
            by_column = self.vector_from_r(value).groupby(level=0)  # c(age = 999, age = -99)
            return {column: list(map(as_whole, codes)) for column, codes in by_column}
        if name in ("subgroups", "treated"):  # as a dict, c(age = "age > 65") would mean "age"
            value = replace(value, attributes=value.attributes | {"names": RValue("NULL")})
        option = self.from_r(value)
        if name in ("X", "trial", "batch") and isinstance(option, np.ndarray):
            option = pd.DataFrame(option, self.numbered(len(option)), copy=False)
        if name in ("trial", "batch") and isinstance(option, pd.DataFrame):
            return named_columns(option)
        several = get_origin(annotation) in (Sequence, Iterable, list)
        return [option] if several and not isinstance(option, list) else option
