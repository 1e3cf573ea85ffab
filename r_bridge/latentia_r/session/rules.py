"""Python's rules for reading cells, for R to apply before it computes with them."""

from typing import Any

import pandas as pd

from latentia.contracts import Array
from latentia.encoding.checks.missing import refuse_missing_codes
from latentia.encoding.events import REVERSED_NAME
from latentia.io.missing import with_gaps


def may_mark_censoring(name: Any) -> bool:
    return bool(REVERSED_NAME.search(str(name)))


def gaps(table: pd.DataFrame, missing: Any) -> Array:
    """Which cells hold a code that `missing` declares."""
    return (with_gaps(table, missing, absent_ok=True).isna() & table.notna()).to_numpy()


def refuse_codes(table: pd.DataFrame, missing: Any = None) -> None:
    refuse_missing_codes(with_gaps(table, missing, absent_ok=True), missing)
