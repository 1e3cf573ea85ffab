"""SAS, SPSS and Stata store a date as a count, which only its display format tells from a number.

pyreadstat converts a fixed list of formats, and has no way to count in months or weeks.
"""

import re
from functools import lru_cache

import numpy as np
import pandas as pd

from latentia.contracts import Array, InputError

_DAY = 86400
_ORIGINS = {"sas": "1960-01-01", "stata": "1960-01-01", "spss": "1582-10-14"}
_SECONDS = {"milliseconds": 1e-3, "seconds": 1, "days": _DAY}
_PERIODS_A_YEAR = {"weeks": 52, "months": 12, "quarters": 4, "half-years": 2}
_WIDTH = r"\d*\.?\d*"

# What each format counts. Stata's %ty is absent because it stores the year itself.
_UNITS = {
    "sas": {
        "days": (
            "(DATE|DAY|DOWNAME|JULDAY|JULIAN|PDJUL[GI]|MONNAME|MONTH|MONYY|QTRR?|YEAR|YYMON"
            "|WEEK(DATE|DATX|DAY|[UVW])|YYWEEK[UVW]|WORDDAT[EX]|NENGO|MINGUO|HDATE|HEBDATE"
            "|(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?|YYQZ|(B|E|IS)8601DA"
            f"|NLDATE[A-Z]*|[A-Z]{{3}}DF(DD|DE|DN|DWN|MN|MY|WDX|WKX)){_WIDTH}"
        ),
        "seconds": (
            "(DATETIME|DATEAMPM|MDYAMPM|DT(DATE|MONYY|WKDATX|YEAR|YYQC)|(B|E|IS)8601(D[NTXZ]|LX)"
            f"|NLDATM[A-Z]*|[A-Z]{{3}}DFDT){_WIDTH}"
        ),
        "clock seconds": f"(TIME|TIMEAMPM|TOD|HHMM|(B|E|IS)8601(T[MXZ]|LZ)|NLTIM(E|AP)){_WIDTH}",
    },
    "spss": {
        "seconds": f"([AEJS]?DATE|MOYR|QYR|WKYR|DATETIME|YMDHMS){_WIDTH}",
        "clock seconds": f"D?TIME{_WIDTH}",
    },
    "stata": {
        "clock milliseconds": "%-?tcHH:MM(:SS)?",
        "milliseconds": "%-?tc.*",
        "days": "%-?t?d.*",
        "weeks": "%-?tw.*",
        "months": "%-?tm.*",
        "quarters": "%-?tq.*",
        "half-years": "%-?th.*",
    },
}
PROGRAMS = tuple(_UNITS)


@lru_cache
def date_unit(program: str, display: str) -> str | None:
    """What a column with this display format counts, if it holds dates or times."""
    patterns = _UNITS[program].items()
    return next((unit for unit, names in patterns if re.fullmatch(names, display, re.I)), None)


def as_dates(column: pd.Series, program: str, unit: str) -> pd.Series:
    """A week, month or quarter becomes its first day."""
    counts = column.to_numpy(float, na_value=np.nan)
    if unit.startswith("clock "):
        return _clock_times(counts * _SECONDS[unit.removeprefix("clock ")]).set_axis(column.index)
    if unit in _PERIODS_A_YEAR:
        seconds = _period_starts(np.floor(counts), _PERIODS_A_YEAR[unit])
    else:
        seconds = counts * _SECONDS[unit]
    if (far := np.abs(seconds) > 10_000 * 366 * _DAY).any():
        raise InputError(
            f"'{column.name}' has a date format that counts {unit}, but {counts[far][0]:g} {unit} "
            "is no date. Correct the column's format."
        )
    dates = np.datetime64(_ORIGINS[program], "us") + as_durations(seconds)
    return pd.Series(dates, column.index, name=column.name)


def as_durations(seconds: Array) -> Array:
    """To the microsecond, since nanoseconds overflow at 9999-12-31, a common "not yet"."""
    return (np.where(np.isfinite(seconds), seconds, np.nan) * 1e6).round().astype("timedelta64[us]")


def _period_starts(periods: Array, a_year: int) -> Array:
    """In seconds since 1960. Stata's weeks begin anew on each 1 January."""
    years, within = np.divmod(periods, a_year)
    months, days = (0, 7 * within) if a_year == 52 else (within * 12 / a_year, 0)
    origin = np.datetime64("1960-01")
    starts = (origin + (12 * years + months).astype("timedelta64[M]")).astype("datetime64[D]")
    return ((starts - origin) / np.timedelta64(1, "D") + days) * _DAY


def _clock_times(seconds: Array) -> pd.Series:
    """Times of day, unless some lie outside a day, which makes them durations."""
    durations = pd.Series(as_durations(seconds))
    if ((seconds < 0) | (seconds >= _DAY)).any():
        return durations
    return (pd.Timestamp(0, unit="s") + durations).dt.time.where(durations.notna(), None)
