"""SAS, SPSS and Stata: several data sets, encodings, and dates that are stored as counts."""

from datetime import date, time

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import latentia as lt

WRITERS = {"xpt": pyreadstat.write_xport, "sav": pyreadstat.write_sav, "dta": pyreadstat.write_dta}
MEMBERS = {
    "DM": {"AGE": [61, 50, 48], "SEX": ["F", "M", "F"]},
    "LB": {"ALT": [1.5, 2], "N": [1, 2]},
}


@pytest.fixture(params=[(5, 240), (8, 240), (5, 0)], ids=["v5", "v8", "whole files joined"])
def library(request, tmp_path):
    """A second data set follows the first, without the three records that open a library."""
    version, skipped = request.param
    path, parts = tmp_path / "study.xpt", []
    for name, columns in MEMBERS.items():
        table = pd.DataFrame(columns)
        pyreadstat.write_xport(table, path, table_name=name, file_format_version=version)
        parts.append(path.read_bytes())
    path.write_bytes(parts[0] + parts[1][skipped:])
    return path


def test_a_data_set_is_chosen_by_name(library):
    with pytest.raises(lt.InputError, match=r"data sets 'DM', 'LB'.*sheet= \(--sheet\)"):
        lt.read_table(library)
    with pytest.raises(lt.InputError, match=r"no data set 'AE'\. It has 'DM', 'LB'"):
        lt.read_table(library, sheet="AE")
    for name, columns in MEMBERS.items():
        assert lt.read_table(library, sheet=name.lower()).to_dict("list") == columns


def test_the_command_line_names_the_data_sets(cli, library, tmp_path):
    status, _, errors = cli("impute", library, "--out", tmp_path / "filled.csv")
    assert status != 0 and "'DM', 'LB'" in errors


@pytest.mark.parametrize("suffix", WRITERS)
@pytest.mark.parametrize(
    ("word", "encoding"), [("côté", "latin-1"), ("€ 5µ", "cp1252"), ("日本", "shift_jis")]
)
def test_text_in_another_encoding(tmp_path, suffix, word, encoding):
    path = tmp_path / f"x.{suffix}"
    WRITERS[suffix](pd.DataFrame({"n": [1, 2], "word": ["QQQQ", "tea"]}), path)
    path.write_bytes(path.read_bytes().replace(b"QQQQ", word.encode(encoding)))
    with pytest.raises(lt.InputError, match=r"encoding= \(--encoding\)"):
        lt.read_table(path)
    with pytest.raises(lt.InputError, match="encoding 'klingon'"):
        lt.read_table(path, encoding="klingon")
    assert lt.read_table(path, encoding=encoding)["word"].tolist() == [word, "tea"]


def read_count(folder, suffix, display, count):
    path, table = folder / f"x.{suffix}", pd.DataFrame({"n": [1, 2], "seen": [count, np.nan]})
    WRITERS[suffix](table, path, variable_format={"seen": display})
    column = lt.read_table(path)["seen"]
    assert column.isna().tolist() == [False, True]
    return column[0]


SAS_DAY = (date(2020, 7, 1) - date(1960, 1, 1)).days
SPSS_SECONDS = (date(2020, 7, 1) - date(1582, 10, 14)).days * 86400
SAS_DAYS = "MONYY7. YYMM7. YYMMN6. YYQ6. YYQC. MMYYS. YYMON. YEAR4. DATE11. WORDDATE. E8601DA10."
SAS_SECONDS = "DTDATE9. DTMONYY7. E8601DT19. E8601DN10. B8601DZ. DATETIME22.3"
DATES = [
    *(("xpt", display, SAS_DAY, "2020-07-01") for display in SAS_DAYS.split()),
    *(("xpt", name, SAS_DAY * 86400 + 60, "2020-07-01 00:01") for name in SAS_SECONDS.split()),
    *(("sav", name, SPSS_SECONDS, "2020-07-01") for name in ("MOYR8", "QYR8", "WKYR10", "DATE9")),
    ("dta", "%tm", 726, "2020-07-01"),
    ("dta", "%-tmMon_CCYY", -1, "1959-12-01"),
    ("dta", "%tq", 242, "2020-07-01"),
    ("dta", "%th", 121, "2020-07-01"),
    ("dta", "%tw", 60 * 52 + 2, "2020-01-15"),
    ("dta", "%tdnn/dd/CCYY", SAS_DAY, "2020-07-01"),
    ("dta", "%dM_d,_CY", SAS_DAY, "2020-07-01"),
    ("dta", "%tcDDmonCCYY_HH:MM", SAS_DAY * 86400e3 + 60e3, "2020-07-01 00:01"),
]


@pytest.mark.parametrize(("suffix", "display", "count", "expected"), DATES)
def test_a_count_with_a_date_format_is_a_date(tmp_path, suffix, display, count, expected):
    assert read_count(tmp_path, suffix, display, count) == pd.Timestamp(expected)


@pytest.mark.parametrize(
    ("suffix", "display", "count", "expected"),
    [
        ("dta", "%ty", 2020, 2020),
        ("dta", "%9.0g", 7, 7),
        ("sav", "MONTH9", 7, 7),
        ("xpt", "DATEGRP.", 7, 7),
        ("xpt", "TIME8.", 3660, time(1, 1)),
        ("dta", "%tcHH:MM", 3660e3, time(1, 1)),
        ("sav", "TIME8", 30 * 3600, pd.Timedelta(hours=30)),
    ],
)
def test_years_numbers_and_times_are_no_dates(tmp_path, suffix, display, count, expected):
    assert read_count(tmp_path, suffix, display, count) == expected


def test_seconds_under_a_format_for_days_are_refused(tmp_path):
    with pytest.raises(lt.InputError, match="'seen' has a date format that counts days"):
        read_count(tmp_path, "xpt", "MONYY7.", SAS_DAY * 86400)


def test_blank_text_among_labelled_text_is_a_gap(tmp_path):
    table = pd.DataFrame({"n": [1, 2, 3], "sex": ["F", "", "M"]})
    labels = {"sex": {"F": "female", "M": "male"}}
    pyreadstat.write_sav(table, tmp_path / "x.sav", variable_value_labels=labels)
    assert lt.read_table(tmp_path / "x.sav")["sex"].dropna().tolist() == ["female", "male"]
