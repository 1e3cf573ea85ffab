"""Which columns of a matrix are not measurements with roughly normal noise."""

import numpy as np
import pandas as pd
from pandas.api import types as dtypes

from latentia.contracts import Array
from latentia.encoding.design import within_batches
from latentia.io.cells import as_numbers
from latentia.io.stored import Stored, Sums

_LARGEST_COUNT = 1e9  # beyond this, whole numbers are more likely to be huge units
_SAMPLED_COLUMNS = 100
_STRONG_SKEW = 1.5


def holds_labels(table: pd.DataFrame) -> Array:
    """For each column, whether it holds anything but numbers. Text may spell numbers."""
    kinds = list(table.dtypes)
    other = {k for k in set(kinds) if not dtypes.is_numeric_dtype(k) or dtypes.is_bool_dtype(k)}
    result = np.zeros(len(kinds), dtype=bool)
    for j in (j for j, kind in enumerate(kinds) if kind in other) if other else ():
        column = table.iloc[:, j].infer_objects()
        is_text = column.dtype == object or isinstance(column.dtype, pd.StringDtype)
        if is_text and dtypes.infer_dtype(column) != "boolean":
            result[j] = len(as_numbers(column)[1]) > 0
        else:
            result[j] = not dtypes.is_numeric_dtype(column) or dtypes.is_bool_dtype(column)
    return result


def _whole(x: Array) -> Array:
    """For each column, whether it has only whole numbers from 0 up. Most fail within a few rows."""

    def test(values: Array) -> Array:
        return ((values == np.abs(np.rint(values))) | np.isnan(values)).all(axis=0)

    result = test(x[:8])
    result[result] = test(x[:, result])
    return result


def holds_counts(x: Array) -> Array:
    """For each column, whether it varies and has only whole numbers from 0 up."""
    result = _whole(x)
    low, high = np.fmin.reduce(x[:, result]), np.fmax.reduce(x[:, result])
    result[result] = (low < high) & (high < _LARGEST_COUNT)
    return result


def is_skewed(x: Array, batch: Array) -> bool:
    """Whether most columns are like intensities before a logarithm is taken."""
    sample = x[:, :: max(x.shape[1] // _SAMPLED_COLUMNS, 1)]
    sample = sample[:, np.fmax.reduce(sample) > np.fmin.reduce(sample)]
    if not sample.size or np.nanmin(sample) < 0:
        return False
    sample = sample / np.nanmax(sample, axis=0)
    sample = np.where(np.isnan(sample), np.nanmean(sample, axis=0), sample)
    centred, _ = within_batches(sample, batch)
    squares = centred * centred
    skewed = (squares * centred).mean(axis=0) > _STRONG_SKEW * squares.mean(axis=0) ** 1.5
    return bool(skewed.mean() > 0.5)


def why_not_plain(stored: Stored, all_real: bool) -> tuple[str | None, Array]:
    """Why a stored matrix cannot be fitted in chunks, if it cannot, and its empty columns."""

    def signs(first: int, x: Array) -> Sums:
        finite = np.isfinite(x)
        ends = np.fmax.reduce(x), -np.fmin.reduce(x).astype(float)
        return {0: np.stack([~finite.all(axis=0), ~np.isnan(x).all(axis=0), ~_whole(x), *ends])}

    gaps, seen, fractions, high, low = stored.fold(signs, np.fmax)[0]
    if (gaps * seen).any():
        return "X has gaps or infinite values", seen == 0
    if not all_real and ((fractions == 0) & (-low < high) & (high < _LARGEST_COUNT)).any():
        return (
            'X has counts. Transform them, or pass types="real" if they are measurements',
            seen == 0,
        )
    return None, seen == 0
