"""What a cell of text spells: a gap, a number or a label."""

import re
from collections.abc import Iterable
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

MISSING_MARKS = ("", "NA", "na", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", ".", "?")
"""Text that stands for a missing value. "None" and "-" are often real labels, so are not here."""
CODE = r"0\d+|\d{17,}|9\d{15}"
"""Digits that no number prints: a leading zero, or more than a float can hold."""
_REGION = re.compile(r"(?i)eur?|europe|emea|apac|asia.*|latam|row|rest of .*world")
_UPPER_CASE_CODE = re.compile(r"[A-Z][A-Z\d]+")
_ANSWERS = {"YES", "NO", "TRUE", "FALSE", "MALE", "FEMALE", "DEAD", "ALIVE", "POS", "NEG"}


def na_is_label(texts: Iterable[str], gaps_are_blank: bool) -> bool:
    """Whether "NA" among these texts is a label, such as North America, Namibia or sodium.

    It is among regions. It is among other codes in capitals if gaps are written another way.
    """
    others = [text for text in texts if text not in MISSING_MARKS]
    if any(map(_REGION.fullmatch, others)):
        return True
    codes = [text for text in others if _UPPER_CASE_CODE.fullmatch(text)]
    return gaps_are_blank and 2 * len(codes) > len(others) and _ANSWERS.isdisjoint(codes)


def _distinct(values: pd.Series) -> tuple[pd.Series, Any]:
    """Each different text once, as a column mostly repeats a few, and each cell's place in them."""
    if pd.api.types.infer_dtype(values) != "string":
        return values, slice(None)
    places, texts = pd.factorize(values, use_na_sentinel=False)
    return pd.Series(texts), places


def _marked(cells: pd.Series) -> np.ndarray:
    blank = cells.isna().to_numpy()
    texts = ["" if gap else str(cell).strip() for cell, gap in zip(cells, blank, strict=True)]
    marks = set(MISSING_MARKS)
    if "NA" in texts and na_is_label(texts, "" in texts):
        marks.remove("NA")
    return np.array([text in marks for text in texts], dtype=bool)


def is_missing(values: pd.Series) -> pd.Series:
    """A categorical's levels were chosen by the user, so are never taken for missing marks."""
    if values.dtype.kind != "O" or isinstance(values.dtype, pd.CategoricalDtype):
        return values.isna()
    texts, places = _distinct(values)
    return pd.Series(_marked(texts)[places], values.index, name=values.name)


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
    words = np.isnan(numbers)
    if words.any():  # perhaps for a typeset minus sign or full-width digits
        retyped = [normalize("NFKC", str(text)).replace("−", "-") for text in texts[words]]
        numbers[words] = pd.to_numeric(np.array(retyped, dtype=object), errors="coerce")
        words = np.isnan(numbers) & ~_marked(texts)
    return pd.Series(numbers[places], values.index, name=values.name), values[words[places]]


def plain_spelling(text: str) -> str:
    """A whole number without the ".0" that some programs add."""
    return re.sub(r"(?<=\d)\.0+$", "", text)


def merged_spellings(texts: pd.Series, numbers: pd.Series) -> pd.Series:
    """The different texts that would become one number, such as 1.1 and 1.10."""
    known = numbers.notna() & (numbers != 0) & ~texts.duplicated()  # rounding also prints -0.00
    spellings = texts[known].astype(str).str.strip().str.lstrip("+").map(plain_spelling)
    pairs = pd.DataFrame({"text": spellings.array, "number": numbers[known].array})
    pairs = pairs.drop_duplicates()
    return pairs["text"][pairs["number"].duplicated(keep=False)]


def prints_alike(texts: pd.Series, numbers: pd.Series) -> bool:
    """Whether every number would be written back as it was typed."""
    known = numbers.notna() & ~texts.duplicated()
    pairs = zip(texts[known], numbers[known], strict=True)
    return all(as_text(text).strip() == as_text(number) for text, number in pairs)
