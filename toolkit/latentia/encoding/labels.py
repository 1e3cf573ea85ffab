"""Checks on labels: matching samples by ID, and spotting slips in typed text."""

from collections import defaultdict
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from latentia.contracts import InputError
from latentia.contracts.errors import listing
from latentia.io.cells import as_numbers, as_text

_DRESSED_NUMBER = (
    r"\(?[-+$€£<>]? ?(\d{1,3}([,' \xa0]\d{3})+|\d+)([.,]\d+)?( ?%| [^\d\s]{1,8}|[-)])?"
)


def align(values: Any, samples: pd.Index, labelled: bool, what: str) -> pd.DataFrame:
    """One row for each sample: by index if both sides have one, otherwise by position."""
    if np.ndim(values) not in (1, 2):
        raise InputError(
            f"{what} must hold a value for each sample, such as meta['study'], not {values!r:.60}."
        )
    table = pd.DataFrame(values)
    if (
        labelled
        and isinstance(values, pd.Series | pd.DataFrame)
        and not table.index.equals(samples)
    ):
        return _by_id(table, samples, what)
    if len(table) != len(samples):
        raise InputError(
            f"{what} has {len(table):,} entries but X has {len(samples):,} rows. "
            "X needs one row for each sample."
        )
    return table.set_axis(samples)


def _by_id(table: pd.DataFrame, samples: pd.Index, what: str) -> pd.DataFrame:
    known = samples.isin(table.index)
    if not known.any():
        raise InputError(
            f"{what} is matched to X by index, and they have no ID in common: X has "
            f"{listing(samples, 3)}; {what} has {listing(table.index, 3)}. Set the sample IDs as "
            "the index of both, with samples in X's rows, or pass plain arrays in the same order."
        )
    if not known.all():
        raise InputError(
            f"{what} has no entry for {(~known).sum():,} of the samples: "
            f"{listing(samples[~known])}. Add them, or leave those samples out."
        )
    table = table[table.index.isin(samples)]
    for side, index in (("X", samples), (what, table.index)):
        if index.has_duplicates:
            raise InputError(
                f"The sample IDs {listing(index[index.duplicated()].unique())} occur more than "
                f"once in {side}, so samples cannot be matched. Make the IDs unique."
            )
    return table.reindex(samples)


def levels_of(values: pd.Series, what: str) -> pd.Index:
    """The labels in use: in a categorical's own order, otherwise sorted."""
    levels = pd.Categorical(values).remove_unused_categories().categories
    check_spellings(levels, what)
    return levels


def codes_of(values: pd.Series, levels: pd.Index, what: str, remedy: str) -> NDArray[np.intp]:
    codes = levels.astype(object).get_indexer(values.astype(object))
    if (codes < 0).any() and (spelt := levels.astype(object).map(as_text)).is_unique:
        # Another file may give True or 2 as text.
        codes = np.where(codes < 0, spelt.get_indexer(values.astype(object).map(as_text)), codes)
    if (codes < 0).any():
        raise InputError(
            f"{what} that the fit has not seen: {listing(values[codes < 0].unique())}. "
            f"It knows {listing(levels)}. {remedy}".strip()
        )
    return codes


def check_spellings(levels: pd.Index, what: str) -> None:
    """Refuse labels that differ only in case, spaces or a closing stop."""
    spellings = defaultdict(list)
    for level in levels:
        words = normalize("NFKC", str(level)).casefold().split()
        spellings[" ".join(words).rstrip(".,;")].append(level)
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
    many = len(words) and words.nunique() + numbers.nunique() > 10
    if many and words.astype(str).str.fullmatch(_DRESSED_NUMBER).mean() > 0.5:
        raise InputError(
            f"{what} holds numbers written with units, separators or brackets, such as "
            f"{listing(words.unique(), 3)}. Write them as plain numbers, or leave it out."
        )
