"""Files whose columns have types of their own, each through its library."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import pandas as pd

from latentia.io.formats.arrow import read_feather, read_parquet
from latentia.io.formats.rds import read_rds
from latentia.io.formats.statistical import read_statistical, read_transport

READERS: dict[str, Callable[[Path, str | None, str | None], pd.DataFrame]] = {
    ".parquet": read_parquet,
    ".feather": read_feather,
    ".arrow": read_feather,
    ".sas7bdat": partial(read_statistical, "read_sas7bdat", "sas"),
    ".xpt": read_transport,
    ".sav": partial(read_statistical, "read_sav", "spss"),
    ".zsav": partial(read_statistical, "read_sav", "spss"),
    ".dta": partial(read_statistical, "read_dta", "stata"),
    ".rds": read_rds,
}
"""By suffix. Each takes the path, the sheet and the encoding, which UTF-8 formats have no use for.

It returns typed columns, with text as it is stored and row names as the index.
"""
