"""What a cell of text spells: a gap, a number or a label."""

from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

MISSING_MARKS = ("", "NA", "na", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", ".", "?")
"""Text that stands for a missing value. "None" and "-" are often real labels, so are not here."""


def _distinct(values: pd.Series) -> tuple[pd.Series, Any]:
    """Each different text once, as a column mostly repeats a few, and each cell's place in them."""
    if pd.api.types.infer_dtype(values) != "string":
        return values, slice(None)
    places, texts = pd.factorize(values, use_na_sentinel=False)
    return pd.Series(texts), places


def is_missing(values: pd.Series) -> pd.Series:
    """A categorical's levels were chosen by the user, so are never taken for missing marks."""
    if pd.api.types.is_numeric_dtype(values) or isinstance(values.dtype, pd.CategoricalDtype):
        return values.isna()
    texts, places = _distinct(values)
    marked = np.array([str(text).strip() in MISSING_MARKS for text in texts.tolist()], dtype=bool)
    return pd.Series((marked | texts.isna().to_numpy())[places], values.index, name=values.name)


def as_whole(value: Any) -> Any:
    """1.0 as 1. R, and a column with gaps, hold whole numbers as floats."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


def as_text(value: object) -> str:
    """A whole number shows no decimals."""
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def as_numbers(values: pd.Series) -> tuple[pd.Series, pd.Series]:
    """The cells as floats, and the cells that are neither numbers nor missing."""
    if pd.api.types.is_numeric_dtype(values):
        return values.astype(float), values.iloc[:0]
    texts, places = _distinct(values)
    numbers = pd.to_numeric(texts.astype(object), errors="coerce").to_numpy(float, copy=True)
    if (left := np.isnan(numbers)).any():  # perhaps for a typeset minus sign or full-width digits
        retyped = [normalize("NFKC", str(text)).replace("−", "-") for text in texts[left].tolist()]
        numbers[left] = pd.to_numeric(np.array(retyped, dtype=object), errors="coerce")
    words = np.isnan(numbers) & ~is_missing(texts).to_numpy()
    return pd.Series(numbers[places], values.index, name=values.name), values[words[places]]
