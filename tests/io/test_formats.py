"""Every format gives the table, and the analysis, that the clean CSV gives."""

import sys
from datetime import date
from functools import partial

import anndata
import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
import rdata
import xlwt

import latentia as lt
import latentia_r

TABLE = pd.DataFrame(
    {
        "id": ["007", "NA", "9"],
        "age": [61, 50, 48],
        "dose": [0.1 + 0.2, np.nan, -1.0],
        "arm": ["None", None, "é"],
    }
).astype({"id": object, "arm": object})


def write_xls(table, path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("data")
    for (i, j), value in np.ndenumerate(np.vstack([table.columns, table])):
        sheet.write(i, j, None if pd.isna(value) else value)
    book.save(path)


WRITERS = {
    "ods": lambda table, path: table.to_excel(path, index=False, engine="odf"),
    "xls": write_xls,
    "zsav": partial(pyreadstat.write_sav, compress=True),
    "xlsx": lambda table, path: table.to_excel(path, index=False),
    "PARQUET": lambda table, path: table.to_parquet(path),
    "xpt": pyreadstat.write_xport,
    "sav": pyreadstat.write_sav,
    "dta": pyreadstat.write_dta,
    "rds": lambda table, path: rdata.write_rds(path, table),
}


@pytest.mark.parametrize("suffix", WRITERS)
def test_a_table_is_the_same_in_any_format(tmp_path, suffix):
    TABLE.to_csv(tmp_path / "clean.csv", index=False)
    WRITERS[suffix](TABLE, tmp_path / f"table.{suffix}")
    found, clean = (
        lt.read_table(tmp_path / n, index=True) for n in (f"table.{suffix}", "clean.csv")
    )
    pd.testing.assert_frame_equal(found.astype(clean.dtypes) if suffix == "rds" else found, clean)


@pytest.mark.parametrize("suffix", [*WRITERS, "sas7bdat", "h5ad"])
def test_a_damaged_file_is_named(tmp_path, suffix):
    (tmp_path / f"table.{suffix}").write_text("id,age\n1,2\n")
    with pytest.raises(lt.InputError, match=f"table.{suffix} cannot be read"):
        lt.read_table(tmp_path / f"table.{suffix}")


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "PARQUET", "xpt", "sav", "dta"])
def test_a_date_that_stands_for_never_is_read(tmp_path, suffix):
    table = pd.DataFrame({"x": [1, 2, 3], "end": [date(2020, 1, 2), None, date(9999, 12, 31)]})
    write = WRITERS.get(suffix, lambda table, path: table.to_csv(path, index=False))
    write(table, tmp_path / f"x.{suffix}")
    found = lt.read_table(tmp_path / f"x.{suffix}")["end"]
    assert [day.year for day in found.dropna()] == [2020, 9999]


def test_a_chart_is_no_sheet_to_choose(tmp_path):
    book = openpyxl.Workbook()
    for row in (["a", "b"], [1, 2], [3, 4]):
        book.active.append(row)
    chart = openpyxl.chart.BarChart()
    chart.add_data("Sheet!A2:B3")
    book.create_chartsheet("chart").add_chart(chart)
    book.save(tmp_path / "x.xlsx")
    assert lt.read_table(tmp_path / "x.xlsx").to_dict("list") == {"a": [1, 3], "b": [2, 4]}


def test_row_names_are_the_ids(tmp_path):
    matrix = pd.DataFrame([[0.5, 1.5], [2.5, np.nan]], ["s1", "s2"], ["g1", "g2"])
    matrix = matrix.set_axis(matrix.index.astype(object)).set_axis(
        matrix.columns.astype(object), axis=1
    )
    matrix.to_parquet(tmp_path / "x.parquet")
    rdata.write_rds(tmp_path / "x.rds", matrix)
    anndata.AnnData(matrix, obs=pd.DataFrame({"age": [3, 4]}, matrix.index)).write_h5ad(
        tmp_path / "x.h5ad"
    )
    for name in ("x.parquet", "x.rds", "x.h5ad"):
        found = lt.read_table(tmp_path / name, index=True)
        assert (list(found.index), list(found)) == (["s1", "s2"], ["g1", "g2"])
        np.testing.assert_array_equal(found, matrix)
    assert list(lt.read_table(tmp_path / "x.h5ad")) == ["", "age", "g1", "g2"]


def test_value_labels_and_declared_gaps(tmp_path):
    codes = pd.DataFrame({"grade": [2.0, 1, 9], "age": [61.0, 999, 40]})
    pyreadstat.write_sav(
        codes,
        tmp_path / "x.sav",
        variable_value_labels={"grade": {1: "low", 2: "high", 9: "lost"}, "age": {999: "unknown"}},
        variable_measure={"grade": "ordinal"},
        missing_ranges={"grade": [9]},
    )
    with pytest.warns(lt.LatentiaWarning, match="'age' have labels.*999 = unknown"):
        grade = lt.read_table(tmp_path / "x.sav")["grade"]
    assert grade.dtype == pd.CategoricalDtype(["low", "high"], ordered=True)
    assert list(grade.cat.codes) == [1, 0, -1]


def test_a_workbook_as_people_lay_it_out(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "x.xlsx"
    rows = [[None, "Trial 7"], [], [None, "age", "ratio; x", "arm"], [None, 61, "n/a", "a "], []]
    for row in [*rows, [None, "48", 0.5, "b"], [None, 50, "#N/A", "b"]]:
        book.active.append(row)
    book.active.merge_cells("B1:D1")
    book.create_sheet("empty")
    book.create_sheet("notes").append(["Entered twice"])
    book.save(path)
    with pytest.raises(lt.InputError, match=r"'Sheet', 'notes'\. Choose one"):
        lt.read_table(path)
    with pytest.raises(lt.InputError, match="no sheet 'data'"):
        lt.read_table(path, sheet="data")
    with pytest.warns(lt.LatentiaWarning, match="Trial 7"):
        found = lt.read_table(path, sheet="Sheet")
    expected = {"age": [61, 48, 50], "ratio; x": [np.nan, 0.5, np.nan], "arm": ["a", "b", "b"]}
    pd.testing.assert_frame_equal(found, pd.DataFrame(expected))
    book.active.merge_cells("D6:D7")
    book.save(path)
    with pytest.raises(lt.InputError, match="merged cells in the rows 6 to 7"):
        lt.read_table(path, sheet="Sheet")


def test_a_missing_library_is_named_with_its_extra(tmp_path, monkeypatch):
    pyreadstat.write_dta(TABLE, tmp_path / "x.dta")
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(lt.InputError, match=r"'pyreadstat'.*\[formats\]"):
        lt.read_table(tmp_path / "x.dta")


@pytest.mark.parametrize("suffix", ["xlsx", "sav", "rds"])
def test_the_command_line_gives_the_same_markers(cli, tmp_path, suffix):
    trial = (
        lt.simulate_trial(120, 24, missing=0.05, random_state=0)
        .table.round(6)
        .astype({"arm": object})
    )
    trial.to_csv(tmp_path / "trial.csv", index=False)
    WRITERS[suffix](trial, tmp_path / f"trial.{suffix}")
    for kind in ("csv", suffix):
        options = "--arm", "arm", "--control", "placebo", "--outcome", "outcome"
        assert (
            cli("biomarkers", tmp_path / f"trial.{kind}", *options, "--out", tmp_path / kind)[0]
            == 0
        )
    assert (tmp_path / "csv/predictive.csv").read_text() == (
        tmp_path / suffix / "predictive.csv"
    ).read_text()


def test_numeric_ids_codes_and_empty_samples_are_kept(tmp_path):
    table = pd.DataFrame(
        {"x": [0.5, np.nan, 2.5], "site": ["007", None, "010"]}, [1001, 1002, 1005]
    )
    table.to_parquet(tmp_path / "x.parquet")
    found = lt.read_table(tmp_path / "x.parquet", index=True)
    assert list(found.index) == ["1001", "1002", "1005"]
    assert list(found["site"].dropna()) == ["007", "010"]
    (tmp_path / "x.csv").write_text("a,b\n1,2\nNA,NA\n,\n3,4\n")
    assert len(lt.read_table(tmp_path / "x.csv")) == 3


@pytest.mark.r
def test_what_r_itself_saves(tmp_path):
    latentia_r.evaluate(
        """
        table <- data.frame(day = as.Date(c("2020-01-02", NA, "9999-12-31")))
        table$dose <- c(1, NA, 3)
        table$grade <- ordered(c("b", NA, "a"))
        table$arm <- structure(
          c(1, 99, 2), labels = c(placebo = 1, drug = 2), na_values = 99,
          class = c("haven_labelled_spss", "haven_labelled", "vctrs_vctr", "double")
        )
        saveRDS(structure(table, class = c("tbl_df", "tbl", "data.frame")), path)
        """,
        path=str(tmp_path / "x.rds"),
    )
    found = lt.read_table(tmp_path / "x.rds")
    assert list(found["day"].dropna().dt.date) == [date(2020, 1, 2), date(9999, 12, 31)]
    np.testing.assert_array_equal(2 * found["dose"].to_numpy(), [2, np.nan, 6])
    assert found["grade"].cat.ordered and list(found["grade"].cat.codes) == [1, -1, 0]
    assert list(found["arm"].dropna()) == ["placebo", "drug"]
