"""The labels that SPSS and Stata give to codes, whether read from their files or through R."""

import warnings
from collections.abc import Mapping
from typing import Any

import pandas as pd

from latentia.contracts import LatentiaWarning
from latentia.contracts.errors import listing
from latentia.io.cells import as_text


def apply_labels(column: pd.Series, labels: Mapping[Any, str], ordered: bool = False) -> pd.Series:
    """Codes become their labels, if all have one. A code among measurements is pointed out."""
    # These programs store missing text as an empty string.
    found = sorted(code for code in column.dropna().unique() if code != "" or code in labels)
    named = [code for code in found if code in labels]
    if not named:
        return column
    if len(named) == len(found):
        used = {code: labels[code] for code in found}  # a tagged NA may have a label too
        levels = list(dict.fromkeys(used.values()))
        return column.map(used).astype(pd.CategoricalDtype(levels, ordered))
    meanings = listing(f"{as_text(code)} = {labels[code]}" for code in named)
    message = (
        f"Only some values of '{column.name}' have labels ({meanings}), so all were read as "
        "they stand. If one marks a missing value, declare it as such."
    )
    warnings.warn(message, LatentiaWarning, stacklevel=2)
    return column
