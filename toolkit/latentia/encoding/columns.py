"""One column's encoding: its likelihood and labels, and its cells as numbers or codes."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types as dtypes

from latentia.contracts import Array, InputError, Likelihood
from latentia.contracts.errors import listing
from latentia.contracts.registry import resolve
from latentia.encoding.checks.columns import (
    refuse_many_labels,
    refuse_outside_support,
    refuse_words,
)
from latentia.encoding.column_types import Contents, Role
from latentia.encoding.labels import codes_of, gaps_among, levels_of
from latentia.io.cells import as_numbers, as_text

LETTERS = {"g": "real", "p": "positive", "n": "count", "o": "ordinal", "c": "categorical"}
"""The codes of the original GLFM software."""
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
        if self.levels is None:
            values = numbers_in(column)
        else:
            known = ~gaps_among(column, self.levels).to_numpy()
            labels, values = column[known], np.full(len(column), np.nan)
            if dtypes.is_any_real_numeric_dtype(self.levels):
                numbers, words = as_numbers(labels)
                labels = labels if len(words) else numbers
            values[known] = codes_of(labels, self.levels, f"The column '{self.name}' has labels")
        refuse_outside_support(column, values, self.likelihood)
        return values


def numbers_in(column: pd.Series) -> Array:
    """Of a column that must hold numbers, with NaN where missing."""
    if column.dtype.kind in "iuf":
        return column.to_numpy(dtype=float, na_value=np.nan)
    numbers, words = as_numbers(column)
    refuse_words(words, f"The column '{column.name}'")
    return numbers.to_numpy()


def chosen_likelihood(choice: Any) -> Likelihood:
    """`choice` is a likelihood, its name or letter, or the labels of an ordinal column in order."""
    if isinstance(choice, list | tuple):
        choice = "ordinal"
    return resolve("likelihood", LETTERS.get(choice, choice) if isinstance(choice, str) else choice)


def learn_column(cells: pd.Series, choice: Any = None, many_labels: bool = False) -> Column | str:
    """The column's encoding, or why it cannot be modelled. Without a `choice`, it is inferred."""
    likelihood = None if choice is None else chosen_likelihood(choice)
    contents = Contents(cells, role_of(likelihood))
    if reason := contents.why_unusable():
        return reason
    likelihood = likelihood or chosen_likelihood(contents.default_type())
    if likelihood.labels == "none":
        return Column(cells.name, likelihood, None)
    if isinstance(choice, list | tuple):
        return Column(cells.name, likelihood, _listed_order(contents, pd.Index(choice)))
    if not many_labels:
        refuse_many_labels(len(contents.distinct), contents.what)
    levels = levels_of(contents.seen, contents.what)
    if likelihood.labels == "ordered" or len(levels) == 2:
        return Column(cells.name, likelihood, _in_order(contents, levels))
    return Column(cells.name, likelihood, _commonest_first(contents, levels))


def as_ordered(cells: pd.Series, choice: Any) -> pd.Series:
    """As an ordered categorical, in the order that this ordinal type gives it."""
    column = learn_column(cells, choice)
    if isinstance(column, str):
        return cells
    codes = np.nan_to_num(column.code(cells), nan=-1).astype(int)
    return pd.Series(pd.Categorical.from_codes(codes, column.levels, ordered=True), cells.index)


def role_of(likelihood: Likelihood | None) -> Role:
    if likelihood is None:
        return None
    return "numbers" if likelihood.labels == "none" else "labels"


def _listed_order(contents: Contents, order: pd.Index) -> pd.Index:
    seen = contents.seen
    if dtypes.is_any_real_numeric_dtype(seen) or not seen.isin(order).all():
        seen, order = as_numbers(seen)[0], pd.Index(as_numbers(order.to_series())[0])
    if order.has_duplicates or seen.hasnans or not seen.isin(order).all():
        labels = listing(contents.distinct, 12)
        raise InputError(f"{contents.what} has the labels {labels}: list each once.")
    return order[order.isin(seen)]


def _commonest_first(contents: Contents, levels: pd.Index) -> pd.Index:
    """The first is the reference. Ties go by appearance, so that spelling does not matter."""
    counts = contents.seen.astype(object).value_counts(sort=False)
    levels = levels[codes_of(counts.index.to_series(), levels, contents.what)]
    return levels[np.argsort(-counts.to_numpy(), kind="stable")]


def _in_order(contents: Contents, levels: pd.Index) -> pd.Index:
    """The alphabet is no order for "high", "low" and "mid"."""
    kind = contents.seen.dtype
    is_categorical = isinstance(kind, pd.CategoricalDtype)
    if dtypes.is_numeric_dtype(levels) or (
        is_categorical and (kind.ordered or len(levels) == 2 or not levels.is_monotonic_increasing)
    ):
        return levels
    numbers = as_numbers(levels.to_series())[0]
    if numbers.hasnans and len(levels) > 2:  # such as "1_mild" or "2 - moderate"
        numbers = levels.astype(str).str.extract(r"^(\d+)(?:_|[ .:)-]+\D)")[0].astype(float)
    if not numbers.hasnans and numbers.is_unique:
        return levels[np.argsort(numbers.to_numpy())]
    if len(levels) == 2:
        return levels
    parts = [match for level in levels if (match := _NUMBERED.fullmatch(str(level)))]
    keys = [(int(p[5]), p[6]) if p[5] else (_ROMAN.index(p[2]) + 1, p[3]) for p in parts]
    if len(set(keys)) < len(levels) or len({part[1] or part[4] or "" for part in parts}) > 1:
        raise InputError(
            f"{contents.what} is ordinal, but the order of {listing(levels)} is not known. Give "
            "its labels in order as its type, or make it an ordered categorical."
        )
    return levels[sorted(range(len(keys)), key=keys.__getitem__)]
