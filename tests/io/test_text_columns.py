"""Text becomes numbers only where that loses nothing, and NA is a gap only where it means one."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import latentia as lt
from latentia.io.delimited import split_text

CODES = [
    ["1.1", "1.10", "1.2"],
    ["01", "1", "2"],
    ["001", "002", "010"],
    ["1E2", "1E3", "2E1"],
    ["12345678901234567890", "12345678901234567891", "7"],
    ["9007199254740993", "9007199254740992", "7"],
    ["0x1A", "26", "3"],
]


@pytest.mark.parametrize("codes", CODES)
@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
def test_codes_stay_text(tmp_path, codes, suffix):
    table, path = pd.DataFrame({"x": [0.5, 1, 2], "site": codes}), tmp_path / f"t.{suffix}"
    getattr(table, f"to_{suffix.replace('xlsx', 'excel')}")(path, index=False)
    pd.testing.assert_frame_equal(lt.read_table(path), table)


def test_codes_stay_text_beside_decimal_commas(from_text):
    table = from_text("x;site\n0,5;1.1\n1,25;1.10\n")
    assert table.to_dict("list") == {"x": [0.5, 1.25], "site": ["1.1", "1.10"]}


@pytest.mark.parametrize(
    "cells",
    [
        ["1.10", "2.50", "-0.00", "0.00"],
        ["1.5", "2.25", "3", "3.0"],
        ["1.5", "2.50", "3", "1e-10"],
        ["1e+05", "100000", "3", "+3"],
    ],
)
def test_numbers_are_numbers_however_printed(from_text, cells):
    table = from_text("a,x\n" + "".join(f"a,{cell}\n" for cell in cells))
    assert list(table["x"]) == list(map(float, cells))


def test_a_column_named_as_labels_keeps_its_spelling(from_text):
    table = from_text("site,arm,x\n1.10,1,1.10\n1.20,2,1.20\n", labels=["site", "arm"])
    assert table.to_dict("list") == {"site": ["1.10", "1.20"], "arm": [1, 2], "x": [1.1, 1.2]}


@given(st.lists(st.floats(allow_nan=False, min_value=-1e15, max_value=1e15), min_size=2))
def test_every_digit_of_a_number_is_read(values):
    cells = split_text("a,x\n" + "".join(f"a,{value!r}\n" for value in values), "file")[1]
    assert list(cells.parsed()[1]) == values


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x,c\n1,EU\n,NA\n3,APAC\n4,\n", ["EU", "NA", "APAC", None]),
        ("x,c\n1,EU\n2,NA\n3,APAC\n", ["EU", "NA", "APAC"]),
        ("x,c\n1,ZA\n,NA\n3,DE\n", ["ZA", "NA", "DE"]),
        ('"x","c"\n1,"ZA"\nNA,"NA"\n3,NA\n', ["ZA", "NA", None]),  # as R writes both
        ('"x","c"\n1,"EU"\n2,NA\n3,"APAC"\n', ["EU", None, "APAC"]),
        ("x,c\n1,EU\nNA,NA\n3,APAC\n", ["EU", None, "APAC"]),
        ("x,c\n1,CR\n2,NA\n3,PD\n", ["CR", None, "PD"]),
        ("x,c\n1,YES\n,NA\n3,NO\n", ["YES", None, "NO"]),
        ("x,c\n1,drug\n,NA\n3,placebo\n", ["drug", None, "placebo"]),
    ],
)
def test_na_is_a_label_among_regions_or_codes_where_gaps_are_blank(from_text, text, expected):
    assert [None if pd.isna(cell) else cell for cell in from_text(text)["c"]] == expected


def test_declared_codes_are_gaps(from_text):
    text = "age,crp,region\n999,unknown,EU\n61,999,NA\n50,2.5,APAC\n"
    table = from_text(text, missing={"age": 999, "crp": ["unknown"], "region": "NA"})
    np.testing.assert_array_equal(table[["age", "crp"]], [[np.nan, np.nan], [61, 999], [50, 2.5]])
    assert list(table["region"].isna()) == [False, True, False]
    assert from_text(text, missing=[999, "unknown"])["crp"].count() == 1
    with pytest.raises(lt.InputError, match="missing: the table has no column 'agee'"):
        from_text(text, missing={"agee": 999})
