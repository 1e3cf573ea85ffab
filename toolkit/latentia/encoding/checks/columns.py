"""Checks on one column's cells: slips in typing, and values that its type cannot take."""

from collections import defaultdict
from unicodedata import normalize

import numpy as np
import pandas as pd

from latentia.contracts import Array, InputError, Likelihood
from latentia.contracts.errors import listing
from latentia.io.cells import as_numbers, merged_spellings, plain_spelling

MOST_LEVELS = 60
_DRESSED_NUMBER = (
    r"\(?[-+$€£<>]? ?(\d{1,3}([,' \xa0]\d{3})+|\d+)([.,]\d+)?( ?%| [^\d\s]{1,8}|[-)])?"
)


def refuse_similar_spellings(levels: pd.Index, what: str) -> None:
    """Labels that differ only in case, spaces or a closing stop are more likely slips than not."""
    spellings = defaultdict(list)
    for level in levels:
        words = normalize("NFKC", str(level)).casefold().split()
        spellings[plain_spelling(" ".join(words)).rstrip(".,;")].append(level)
    for group in spellings.values():
        if len(group) > 1:
            raise InputError(
                f"{what} has labels that differ only in case, spaces, stops or type: "
                f"{listing(group)}. Spell them alike, or rename them if they really differ."
            )


def refuse_mostly_numeric(values: pd.Series, what: str) -> None:
    """A column of numbers with a few words in it must not turn into categories."""
    numbers, words = as_numbers(values)
    if len(words) and (numbers.count() > len(words) or numbers.nunique() > 2 * words.nunique()):
        raise InputError(
            f"{what} holds numbers, except for {listing(words.unique())} in the rows "
            f"{listing(words.index)}. Correct those cells, or make the column a categorical."
        )


def refuse_numbers_with_units(values: pd.Series, what: str) -> None:
    """Nor must "12 mg" or "1,200"."""
    if values.nunique() <= 10 or not len(words := as_numbers(values)[1]):
        return
    if words.astype(str).str.fullmatch(_DRESSED_NUMBER).mean() > 0.5:
        raise InputError(
            f"{what} holds numbers written with units, separators or brackets, such as "
            f"{listing(words.unique(), 3)}. Write them as plain numbers, or leave it out."
        )


def refuse_merging_codes(values: pd.Series, what: str) -> None:
    """1.1 and 1.10 are two sites, or one dose. Only the user knows which."""
    numbers, words = as_numbers(values)
    if not len(words) and len(merged := merged_spellings(values, numbers)):
        raise InputError(
            f"{what} has {listing(merged, 4)}, which differ as labels but not as numbers. Give it "
            'the type "categorical" or "real" (types=, --types), or that dtype in the table.'
        )


def refuse_words(words: pd.Series, what: str) -> None:
    """`words` are the cells that spell no number, in a column that must hold numbers."""
    if len(words):
        raise InputError(
            f"{what} must hold numbers, but has {listing(words.unique(), 3)} "
            f"in the rows {listing(words.index, 3)}. Correct those cells, or leave it out."
        )


def refuse_many_labels(count: int, what: str) -> None:
    if count > MOST_LEVELS:
        raise InputError(
            f"{what} has {count:,} labels, and the limit is {MOST_LEVELS}. Group them, "
            "or give it a numeric type."
        )


def refuse_outside_support(column: pd.Series, values: Array, likelihood: Likelihood) -> None:
    """`values` are the column's numbers or codes."""
    finite = np.isfinite(values)
    bad = ~(likelihood.accepts(np.where(finite, values, 0)) & finite | np.isnan(values))
    if bad.any():
        raise InputError(
            f"The column '{column.name}' is {likelihood.name}, which takes {likelihood.support}, "
            f"but has {listing(column[bad].unique(), 3)} in the rows "
            f"{listing(column.index[bad], 3)}. Correct those cells, or give the column another "
            "type."
        )
