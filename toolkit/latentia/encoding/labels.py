"""Labels as codes, and the same label as another file or a command line spells it."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import is_any_real_numeric_dtype as is_numbers

from latentia.contracts import InputError
from latentia.contracts.errors import listing
from latentia.encoding.checks.columns import refuse_similar_spellings
from latentia.io.cells import as_numbers, as_text, is_missing, plain_spelling


def levels_of(values: pd.Series, what: str) -> pd.Index:
    """The labels in use: in a categorical's own order, otherwise sorted."""
    levels = pd.Categorical(values).remove_unused_categories().categories
    refuse_similar_spellings(levels, what)
    return levels


def gaps_among(values: pd.Series, levels: pd.Index | None) -> pd.Series:
    """A mark such as NA is no gap if the fit knows it as a label."""
    gaps = is_missing(values)
    if levels is None or values.dtype.kind != "O" or not gaps.any():
        return gaps
    return gaps & ~values.isin(levels)


def find_levels(values: pd.Series, levels: pd.Index) -> NDArray[np.intp]:
    """Each value's place among the levels, or −1. Another file may give True, 2 or 02 as text."""
    codes = levels.astype(object).get_indexer(values.astype(object))
    if (codes >= 0).all():
        return codes
    if is_numbers(values) or is_numbers(levels):
        known, given = as_numbers(levels.to_series())[0], as_numbers(values)[0]
        # A number cannot choose between the labels 1.1 and 1.10, and the text 1.10 is not 1.1.
        known = known.mask(known.duplicated(keep=False))
        if not is_numbers(values):
            given = given.where((given % 1 == 0) | (given.map(as_text) == values.map(as_text)))
        found = given.map({number: j for j, number in enumerate(known) if not np.isnan(number)})
    else:
        found = (
            values.astype(object).map(as_text).map({as_text(x): j for j, x in enumerate(levels)})
        )
    return np.where(codes < 0, found.fillna(-1).astype(int), codes)


def codes_of(values: pd.Series, levels: pd.Index, what: str, remedy: str = "") -> NDArray[np.intp]:
    codes = find_levels(values, levels)
    if (codes < 0).any():
        raise InputError(
            f"{what} that the fit has not seen: {listing(values[codes < 0].unique())}. "
            f"It knows {listing(levels)}. {remedy}".strip()
        )
    return codes


def plain(value: Any) -> str:
    """A label without its case, padding or trailing ".0", for comparing with what a user typed."""
    return plain_spelling(" ".join(str(value).casefold().split()))


def find_typed(label: Any, levels: pd.Index) -> int | None:
    """The place of the level that a user means: by its spelling or, failing that, as a number."""
    found = np.flatnonzero([plain(level) == plain(label) for level in levels])
    if not len(found):
        numbers = as_numbers(pd.Series([label, *levels], dtype=object))[0].to_numpy()
        found = np.flatnonzero(numbers[1:] == numbers[0])
    return int(found[0]) if len(found) == 1 else None


def codes_with_gaps(values: pd.Series, what: str) -> NDArray[np.intp]:
    """Codes from 0 for a column's own labels, and −1 for a gap."""
    gaps = is_missing(values)
    return np.where(gaps, -1, find_levels(values, levels_of(values[~gaps], what)))
