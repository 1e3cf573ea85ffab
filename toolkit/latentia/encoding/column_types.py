"""What a column holds: numbers, labels, or nothing to model. Every engine asks here."""

import re
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd
from pandas.api import types as dtypes

from latentia.contracts import Array
from latentia.encoding.checks.columns import (
    MOST_LEVELS,
    refuse_merging_codes,
    refuse_mostly_numeric,
    refuse_numbers_with_units,
)
from latentia.io.cells import CODE, as_numbers, is_missing, merged_spellings, prints_alike
from latentia.numerics.groups import within_batches

Role = Literal["numbers", "labels"] | None
"""What the user says that a column holds, if anything."""

PATIENT_NAME = re.compile(
    r"(?i)^((u?subj(ect)?|pat(ient)?|participant|person|pt)[\W_]?(id|no|nr|num|number)?"
    r"|id|pid|pidnum)$"
)
_ID_NAME = re.compile(r"(?i)(^|[\W_])(u?subj|pat(ient)?|sample)?id$|^(unnamed: 0)?$")
_DATE = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?.*|\d\d?[./-](\d\d?|[A-Za-z]{3})[./-]\d{2,4}( \d\d?:\d\d.*)?"
    r"|\d\d? ?[A-Za-z]{3,9} ?\d{4}|[A-Za-z]{3,9} \d\d?, \d{4}|\d\d:\d\d(:\d\d)?"
)
_NUMBERING = r"[1-9]\d*(\.[1-9]\d*|[eE]\d+)?"  # such as 1.9, 1.10 or 1E2, but never 0.5 or 1.05
_TIMES = "date", "time", "period"
_FEW_LEVELS = 12
_LARGEST_COUNT = 1e9  # beyond this, whole numbers are more likely to be huge units
_SAMPLED_COLUMNS = 100
_STRONG_SKEW = 1.5
_SPARSE = 0.1  # codes take up less than this share of the whole numbers in their range


class Contents:
    """One column, looked at once."""

    def __init__(self, column: pd.Series, role: Role = None) -> None:
        self.column, self.role = column, role
        self.what = f"The column '{column.name}'"

    @cached_property
    def seen(self) -> pd.Series:
        """The cells that are not missing. Text that only spells numbers has become numbers."""
        cells = self.column[~is_missing(self.column)].infer_objects()
        if not (dtypes.is_object_dtype(cells) or isinstance(cells.dtype, pd.StringDtype)):
            return cells
        numbers, words = as_numbers(cells)
        return cells if len(words) or self._is_codes(cells, numbers) else numbers

    def _is_codes(self, cells: pd.Series, numbers: pd.Series) -> bool:
        """Whether text that spells numbers is labels all the same."""
        if self.role is not None:
            return self.role == "labels" and not prints_alike(cells, numbers)
        texts = cells.drop_duplicates().astype(str).str.strip()
        if (numbers % 1 == 0).all() and texts.str.fullmatch(CODE).any():
            return True
        if not texts.str.fullmatch(_NUMBERING).all() or merged_spellings(cells, numbers).empty:
            return False
        if len(texts) == len(cells) > _FEW_LEVELS:  # IDs
            return True
        if len(texts) <= _FEW_LEVELS or not texts.str.isdecimal().any():
            refuse_merging_codes(cells, self.what)
        return False

    @cached_property
    def distinct(self) -> Array:
        """The different values that are seen. Plain numbers skip pandas, as genes are many."""
        if isinstance(self.column.dtype, np.dtype) and self.column.dtype.kind in "iuf":
            values = pd.unique(self.column.to_numpy())
            return values[~np.isnan(values)]
        return np.asarray(self.seen.unique())

    @property
    def holds_numbers(self) -> bool:
        """True and False count as numbers."""
        return dtypes.is_numeric_dtype(self.column) or dtypes.is_numeric_dtype(self.seen)

    def refuse_mistyped_numbers(self, what: str) -> None:
        """Before text is taken for labels. A categorical was chosen to be labels."""
        if not isinstance(self.seen.dtype, pd.CategoricalDtype):
            refuse_mostly_numeric(self.seen, what)
            refuse_numbers_with_units(self.seen, what)

    def why_unusable(self) -> str | None:
        """Why it cannot be modelled, if it cannot. With a role, it is never taken for an ID."""
        count = len(self.distinct)
        if count < 2:
            return "constant" if count else "wholly missing"
        if self.holds_numbers:
            return "IDs" if self.role is None and self._is_numbered() else None
        if self.seen.dtype.kind in "mM" or dtypes.infer_dtype(self.seen) in _TIMES:
            return "dates or times"
        if self.role is not None:
            return None
        self.refuse_mistyped_numbers(self.what)
        texts = pd.Series(self.distinct).astype(str)
        if texts.str.fullmatch(_DATE).all():
            return "dates or times"
        if count <= min(MOST_LEVELS, max(len(self.seen) / 2, 5)):
            return None
        return "IDs" if texts.str.fullmatch(r"[\d.]+").all() else "IDs or free text"

    def _is_numbered(self) -> bool:
        """Whole numbers under a patient's name, or that differ in every row and look like IDs."""
        name = str(self.column.name)
        is_patient = len(self.distinct) > _FEW_LEVELS and PATIENT_NAME.search(name)
        if not is_patient and len(self.distinct) < max(len(self.column), 10):
            return False
        values = self.distinct.astype(float)  # in the table's order
        if (values != np.rint(values)).any():
            return False
        counting = np.ptp(values) == len(values) - 1
        ascending = len(values) > MOST_LEVELS and (np.diff(values) > 0).all()
        return bool(is_patient or counting or ascending or _ID_NAME.search(name))

    def names_patients_with_several_rows(self) -> bool:
        if not PATIENT_NAME.search(str(self.column.name)):
            return False
        return _FEW_LEVELS < len(self.distinct) <= 0.8 * len(self.seen)

    def holds_codes(self) -> bool:
        """Labels that would else pass for counts, as sites 101, 205 and 340, or for free text."""
        count = len(self.distinct)
        if not 2 < count <= len(self.column) / 2 or _ID_NAME.search(str(self.column.name)):
            return False
        if not self.holds_numbers:
            return count <= len(self.seen) / 2 and str(self.why_unusable()).startswith("IDs")
        values = self.distinct.astype(float)
        if not whole_from_zero(values[:, None])[0]:
            return False
        step = np.gcd.reduce((values - values.min()).astype(np.int64))
        if count > _SPARSE * np.ptp(values) / step:
            return False
        repeats = self.seen.value_counts()
        return bool(repeats.median() >= 3 and (repeats == 1).mean() <= 0.1)

    def default_type(self) -> str:
        """The name of a likelihood."""
        if len(self.distinct) == 2:
            return "binary"
        if not self.holds_numbers:
            return "ordinal" if getattr(self.column.dtype, "ordered", False) else "categorical"
        values = self.distinct.astype(float)
        if values.min() < 0:
            return "real"
        return "count" if whole_from_zero(values[:, None])[0] else "positive"


def holds_labels(table: pd.DataFrame) -> Array:
    """For each column, whether it holds anything but numbers. True and False are labels here."""
    kinds = table.dtypes
    other = [k for k in set(kinds) if not dtypes.is_numeric_dtype(k) or dtypes.is_bool_dtype(k)]
    result = np.zeros(len(kinds), dtype=bool)
    for j in np.flatnonzero(kinds.isin(other)) if other else ():
        contents = Contents(table.iloc[:, j])
        result[j] = not contents.holds_numbers or dtypes.is_bool_dtype(contents.seen)
    return result


def whole_from_zero(x: Array) -> Array:
    """For each column, whether it has only whole numbers from 0 up. Most fail within a few rows."""

    def test(values: Array) -> Array:
        return ((values == np.abs(np.rint(values))) | np.isnan(values)).all(axis=0)

    result = test(x[:8])
    if result.any():
        result[result] = test(x[:, result])
    return result


def spans_counts(low: Array, high: Array) -> Array:
    """Whether whole numbers with these ends are counts."""
    return (low < high) & (high < _LARGEST_COUNT)


def holds_counts(x: Array) -> Array:
    """For each column of a matrix, whether it varies and has only whole numbers from 0 up."""
    result = whole_from_zero(x)
    result[result] = spans_counts(np.fmin.reduce(x[:, result]), np.fmax.reduce(x[:, result]))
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
