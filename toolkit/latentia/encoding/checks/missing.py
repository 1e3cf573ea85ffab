"""A check for numbers such as 999 that stand for a gap."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from latentia.contracts import Array, InputError
from latentia.contracts.errors import counted, listing
from latentia.encoding.column_types import Contents

_NINES = [99, 999, 9999, 99999, 999999, 9999999, 99.9, 99.99, 999.9, 999.99, 9999.9]
_CODES = np.array([*_NINES, 888, 8888, 777, 7777, 997, 998, 9997, 9998])
MISSING_CODES = np.concatenate([_CODES, -_CODES, [-9, -88, -77, -98, -97]])
_LEAST_OTHERS = 10
_MANY_COLUMNS = 100


def refuse_missing_codes(table: pd.DataFrame, missing: Any) -> None:
    """A usual code for a gap that lies far outside the rest of its column.

    `missing` has been applied. An empty list settles the matter for all columns, and a dict for
    those that it names.
    """
    if isinstance(missing, Mapping | pd.Series):
        table = table.loc[:, ~table.columns.isin(list(missing.keys()))]
    elif missing is not None and not np.size(missing):
        return
    names, values = _numbers(table)
    ends = np.stack([np.fmin.reduce(values), np.fmax.reduce(values)])
    found = {}
    for j in np.flatnonzero(np.isin(ends, MISSING_CODES).any(axis=0)):
        if len(codes := _far_codes(values[:, j])):
            found[names[j]] = codes
    if len(names) > _MANY_COLUMNS and found:
        real = {
            code for code in np.unique(np.hstack([*found.values()])) if _is_common(code, values)
        }
        found = {name: codes for name, codes in found.items() if not set(codes) <= real}
    if found:
        name, codes = next(iter(found.items()))
        spelt = [f"{code:.10g}" for code in np.unique(np.hstack([*found.values()]))]
        more = f" So may values in {listing(list(found)[1:])}." if len(found) > 1 else ""
        raise InputError(
            f"'{name}' has {codes[0]:.10g} in {counted(int((codes == codes[0]).sum()), 'row')}, "
            f"far outside its other values, which may stand for a gap.{more} If so, pass "
            f"missing=[{', '.join(spelt)}] (--missing={','.join(spelt)}). If they are real "
            "values, pass missing=[] (--missing none)."
        )


def _numbers(table: pd.DataFrame) -> tuple[pd.Index, Array]:
    """The columns that hold numbers, without a copy where all are floats."""
    other = [kind for kind in set(table.dtypes) if kind.kind not in "iuf"]
    if other:
        numeric, table = ~table.dtypes.isin(other).to_numpy(), table.copy(deep=False)
        for j in np.flatnonzero(~numeric):
            contents = Contents(table.iloc[:, j].reset_index(drop=True), "numbers")
            if contents.column.dtype.kind == "O" and contents.holds_numbers:
                numeric[j] = True
                table.isetitem(j, contents.seen.astype(float).reindex(range(len(table))).to_numpy())
        table = table.loc[:, numeric]
    return table.columns, table.to_numpy(dtype=float)


def _far_codes(values: Array) -> Array:
    """The cells that hold one. A code that occurs only once must be further out."""
    is_code = np.isin(values, MISSING_CODES)
    codes, others = values[is_code], values[~is_code & ~np.isnan(values)]
    if len(others) < _LEAST_OTHERS or not np.ptp(others):
        return codes[:0]
    low, high = others.min(), others.max()
    beyond = np.maximum(codes - high, low - codes)
    far = beyond > (high - low) * (1 if (beyond > 0).sum() > 1 else 3)
    return codes[far | ((codes < 0) & (low >= 0))]


def _is_common(code: float, values: Array) -> bool:
    """Among thousands of genes, some count is 99 by chance. Then 98 and 100 are as frequent."""
    beside = np.count_nonzero(np.abs(values - code) <= 3.5) - (
        own := np.count_nonzero(values == code)
    )
    return bool(own <= beside)
