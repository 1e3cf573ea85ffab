"""The type of each column of a mixed table: infer it, check it, and code its values."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types as dtypes

from latentia.contracts import Array, InputError, Likelihood
from latentia.contracts.errors import listing
from latentia.contracts.registry import resolve
from latentia.encoding.labels import codes_of, levels_of, refuse_mostly_numeric
from latentia.io.cells import as_numbers, as_text, is_missing

LETTERS = {"g": "real", "p": "positive", "n": "count", "o": "ordinal", "c": "categorical"}
"""The codes of the original GLFM software."""
MOST_LEVELS = 60
_ID_NAME = re.compile(r"(?i)(^|[\W_])(u?subj|pat(ient)?|sample)?id$|^(unnamed: 0)?$")
_DATE = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?.*|\d\d?[./-](\d\d?|[A-Za-z]{3})[./-]\d{2,4}( \d\d?:\d\d.*)?"
    r"|\d\d? ?[A-Za-z]{3,9} ?\d{4}|[A-Za-z]{3,9} \d\d?, \d{4}"
)
_NUMBERED = re.compile(r"(\D*?)\b(I{1,3}|IV|VI{0,3})([A-Ca-c]?)|(\D*)(\d+)([A-Ca-c]?)")
_ROMAN = ["I", "II", "III", "IV", "V", "VI", "VII", "VIII"]


@dataclass(frozen=True)
class Column:
    name: Any
    likelihood: Likelihood
    levels: pd.Index | None
    """The labels, in the order of their codes. None for numbers."""

    def label(self, code: int | np.integer) -> str:
        return as_text(code if self.levels is None else self.levels[code])

    def code(self, column: pd.Series) -> Array:
        """Numbers or codes, with NaN where missing."""
        what = f"The column '{self.name}'"
        if self.levels is None:
            values = numbers_in(column)
        else:
            known = ~is_missing(column).to_numpy()
            values = np.full(len(column), np.nan)
            labels = column[known]
            if dtypes.is_any_real_numeric_dtype(self.levels) and not len(as_numbers(labels)[1]):
                labels = as_numbers(labels)[0]
            values[known] = codes_of(labels, self.levels, f"{what} has labels", "")
        finite = np.isfinite(values)
        bad = ~(self.likelihood.accepts(np.where(finite, values, 0)) & finite | np.isnan(values))
        if bad.any():
            raise InputError(
                f"{what} is {self.likelihood.name}, which takes {self.likelihood.support}, but has "
                f"{listing(column[bad].unique(), 3)} in the rows {listing(column.index[bad], 3)}. "
                "Correct those cells, or give the column another type."
            )
        return values


def numbers_in(column: pd.Series) -> Array:
    if column.dtype.kind in "iuf":
        return column.to_numpy(dtype=float, na_value=np.nan)
    numbers, words = as_numbers(column)
    if len(words):
        raise InputError(
            f"The column '{column.name}' must hold numbers, but has {listing(words.unique(), 3)} "
            f"in the rows {listing(words.index, 3)}. Correct those cells, or leave it out."
        )
    return numbers.to_numpy()


def _observed(column: pd.Series) -> pd.Series:
    """The cells that are not missing, as numbers if text only spells numbers."""
    if column.dtype.kind in "iuf":
        return column.dropna() if column.hasnans else column
    values = column[~is_missing(column)].infer_objects()
    if dtypes.is_object_dtype(values) or isinstance(values.dtype, pd.StringDtype):
        numbers, words = as_numbers(values)
        return values if len(words) else numbers
    return values


def _is_measured(column: pd.Series) -> bool:
    """Whether its first cells show three different fractions: a quick answer for many genes."""
    if column.dtype != float:
        return False
    return len({cell for cell in column.to_numpy()[:20].tolist() if cell % 1 > 0}) > 2


def unusable(column: pd.Series, typed: bool) -> str | None:
    """Why the column cannot be modelled, if it cannot. A `typed` one is never taken for an ID."""
    if _is_measured(column):
        return None
    values = _observed(column)
    distinct = len(values.unique())
    if distinct < 2:
        return "constant" if distinct else "wholly missing"
    if values.dtype.kind in "mM" or dtypes.infer_dtype(values) in ("date", "time", "period"):
        return "dates or times"
    if typed:
        return None
    if dtypes.is_numeric_dtype(values):
        if distinct == len(column) > 9 and (values.astype(float) % 1 == 0).all():
            counting = float(values.max()) - float(values.min()) == distinct - 1
            return "IDs" if counting or _ID_NAME.search(str(column.name)) else None
        return None
    if not isinstance(values.dtype, pd.CategoricalDtype):
        refuse_mostly_numeric(values, f"The column '{column.name}'")
    if values.astype(str).str.fullmatch(_DATE).all():
        return "dates or times"
    return "IDs or free text" if distinct > min(MOST_LEVELS, max(len(values) / 2, 5)) else None


def infer_type(column: pd.Series) -> str:
    if _is_measured(column):
        return "real" if (column.to_numpy() < 0).any() else "positive"
    values = _observed(column)
    if len(values.unique()) == 2:
        return "binary"
    if isinstance(values.dtype, pd.CategoricalDtype):
        return "ordinal" if values.cat.ordered else "categorical"
    if not dtypes.is_numeric_dtype(values):
        return "categorical"
    if (numbers := values.to_numpy(dtype=float)).min() < 0:
        return "real"
    return "count" if (numbers == np.floor(numbers)).all() else "positive"


def learn_column(column: pd.Series, choice: Any = None) -> Column:
    """`choice` is a likelihood, its name or letter, or the labels of an ordinal column in order."""
    what = f"The column '{column.name}'"
    if isinstance(choice, list | tuple):
        order, values = pd.Index(choice), _observed(column)
        if dtypes.is_any_real_numeric_dtype(values):
            order = pd.Index(as_numbers(order.to_series())[0])
        if order.has_duplicates or not values.isin(order).all():
            raise InputError(
                f"{what} has the labels {listing(values.unique(), 12)}: list each once."
            )
        return Column(column.name, resolve("likelihood", "ordinal"), order[order.isin(values)])
    choice = infer_type(column) if choice is None else choice
    likelihood = resolve(
        "likelihood", LETTERS.get(choice, choice) if isinstance(choice, str) else choice
    )
    if likelihood.labels == "none":
        return Column(column.name, likelihood, None)
    if (values := _observed(column)).nunique() > MOST_LEVELS:
        raise InputError(
            f"{what} has {values.nunique():,} labels, and the limit is {MOST_LEVELS}. Group them, "
            "or give it a numeric type."
        )
    levels = levels_of(values, what)
    if likelihood.labels == "ordered":
        levels = _in_order(values, levels, what)
    elif len(levels) > 2:
        # The commonest label is the reference. Ties go by appearance, so that spelling is moot.
        counts = values.astype(object).value_counts(sort=False)
        levels = levels[codes_of(counts.index.to_series(), levels, what, "")]
        levels = levels[np.argsort(-counts.to_numpy(), kind="stable")]
    return Column(column.name, likelihood, levels)


def _in_order(values: pd.Series, levels: pd.Index, what: str) -> pd.Index:
    """The alphabet is no order for "high", "low" and "mid"."""
    chosen = isinstance(values.dtype, pd.CategoricalDtype) and (
        values.cat.ordered or not levels.is_monotonic_increasing
    )
    if chosen or len(levels) == 2 or dtypes.is_numeric_dtype(levels):
        return levels
    parts = [match for level in levels if (match := _NUMBERED.fullmatch(str(level)))]
    if len(parts) < len(levels) or len({part[1] or part[4] or "" for part in parts}) > 1:
        raise InputError(
            f"{what} is ordinal, but the order of {listing(levels)} is not known. Give its labels "
            "in order as its type, or make it an ordered categorical."
        )
    keys = [(int(p[5]), p[6]) if p[5] else (_ROMAN.index(p[2]) + 1, p[3]) for p in parts]
    return levels[sorted(range(len(keys)), key=keys.__getitem__)]
