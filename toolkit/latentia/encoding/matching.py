"""Match metadata to the samples, and new columns to the fitted ones."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from latentia.contracts import InputError
from latentia.contracts.errors import listing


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


def positions_of(
    given: pd.Index, fitted: pd.Index, by_name: bool, model: str = "BFR"
) -> NDArray[np.intp] | slice:
    """Where the fitted variables are among the given ones."""
    if not by_name or given.equals(fitted):
        if len(given) != len(fitted):
            raise InputError(
                f"X has {len(given)} features, but {model} is expecting {len(fitted)} features "
                "as input."
            )
        return slice(None)
    for these, others, problem in (
        (fitted, given, "lacks the fitted variables"),
        (given, fitted, "has variables that were not fitted:"),
    ):
        if len(odd := these[~these.isin(others)]):
            raise InputError(
                f"X {problem} {listing(odd)}. Pass the same variables, empty if need be."
            )
    if given.has_duplicates or fitted.has_duplicates:
        raise InputError("X has repeated column names, so they must be in the fitted order.")
    return given.get_indexer(fitted)
