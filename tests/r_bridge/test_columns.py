"""R's kinds of column have the same values from an RDS file and from a running R."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import latentia as lt
from latentia_r import evaluate

pytestmark = pytest.mark.r

# The structures of haven and bit64, which reading them must not need.
MAKERS = """
labelled <- function(x, ...) {
  structure(x, ..., class = c("haven_labelled_spss", "haven_labelled", "vctrs_vctr", typeof(x)))
}
bits <- function(bytes) readBin(as.raw(bytes), "double", length(bytes) / 8, endian = "little")
"""
LONG = np.array([2**53 + 1, -(2**63), -1], "<i8")
TAGGED_NA = np.array([0x7FF00061000007A2], "<i8")


def bits(values):
    return f"bits(c({', '.join(map(str, values.tobytes()))}))"


@pytest.fixture
def saved(tmp_path):
    def read(code, **options):
        evaluate(f"{MAKERS}saveRDS({{{code}}}, path)", path=str(tmp_path / "x.rds"))
        return lt.read_table(tmp_path / "x.rds", **options)

    return read


@pytest.fixture(params=["file", "memory"])
def read(request, saved):
    return saved if request.param == "file" else lambda code: evaluate(f"{MAKERS}{code}")


def table_with(column):
    return f"table <- data.frame(n = 1:3); table$x <- {column}; table"


def cells(column):
    return [None if pd.isna(cell) else cell for cell in column.tolist()]


MADRID = [pd.Timestamp(f"2020-{month}-01 10:30", tz="Europe/Madrid") for month in (1, 7)]
TIMES = 'c("2020-01-01 10:30", NA, "2020-07-01 10:30"), tz = "Europe/Madrid"'
JULY = [pd.Timestamp("2020-07-01"), None, pd.Timestamp("1960-01-01")]
COLUMNS = {
    "integer64": (f'structure({bits(LONG)}, class = "integer64")', [2**53 + 1, None, -1]),
    "zone": (f"as.POSIXct({TIMES})", [MADRID[0], None, MADRID[1]]),
    "POSIXlt": (f"as.POSIXlt({TIMES})", [MADRID[0], None, MADRID[1]]),
    "scale": ("scale(c(2, 4, 6))", [-1, 0, 1]),
    "addNA": ('addNA(ordered(c("b", NA, "a")))', ["b", None, "a"]),
    "AsIs": ('I(c("b", NA, "a"))', ["b", None, "a"]),
    "named": ("c(a = 1.5, a = NA, b = 2)", [1.5, None, 2]),
    "logical": ("c(TRUE, NA, FALSE)", [True, None, False]),
    "Hmisc": ('structure(c(1L, NA, 3L), label = "Visits", class = "labelled")', [1, None, 3]),
    "hms": (
        'structure(c(60, NA, 0), units = "secs", class = c("hms", "difftime"))',
        [pd.Timedelta(minutes=1), None, pd.Timedelta(0)],
    ),
    "yearmon": ('structure(c(2020.5, NA, 1960), class = "yearmon")', JULY),
    "Stata months": ('structure(c(726, NA, 0), format.stata = "%tm")', JULY),
    "na_values": ("labelled(c(61, 999, 48), na_values = 999)", [61, None, 48]),
    "na_range": ("labelled(c(61L, -9L, NA), na_range = c(-Inf, -1))", [61, None, None]),
    "tagged NA": (
        f"labelled(c(1, {bits(TAGGED_NA)}, 2), labels = c(a = 1, b = 2, lost = {bits(TAGGED_NA)}))",
        ["a", None, "b"],
    ),
    "labelled text": (
        'labelled(c("F", "U", "M"), labels = c(female = "F", male = "M"), na_values = "U")',
        ["female", None, "male"],
    ),
}


@pytest.mark.parametrize("kind", COLUMNS)
def test_a_column_has_its_values(read, kind):
    code, expected = COLUMNS[kind]
    found = cells(read(table_with(code))["x"])
    assert found == expected
    assert list(map(str, found)) == list(map(str, expected)) or kind not in ("zone", "POSIXlt")


@pytest.mark.parametrize(
    "code",
    ["list(1, 2:3, list())", "data.frame(a = 1:3)", "I(diag(3))", "1:3 * 1i"],
)
def test_what_is_no_column_is_named(read, code):
    with pytest.raises(lt.InputError, match="The column 'x' cannot be read"):
        read(table_with(code))


def test_repeated_names_survive(read):
    found = read("data.frame(a = 1:2, b = 3:4, a = 5:6, check.names = FALSE)")
    assert (list(found), found.to_numpy().tolist()) == (["a", "b", "a"], [[1, 3, 5], [2, 4, 6]])


def test_labelled_columns_are_read_as_their_file_is(read, tmp_path):
    pyreadstat.write_sav(
        pd.DataFrame({"arm": [2.0, 1, 9], "age": [61.5, 999, 40], "pain": [0.5, 5, 10]}),
        tmp_path / "x.sav",
        variable_value_labels={"arm": {1: "placebo", 2: "drug", 9: "lost"}, "pain": {10: "worst"}},
        missing_ranges={"arm": [9], "age": [{"lo": 900, "hi": 999}]},
    )
    code = """list2DF(list(
      arm = labelled(c(2, 1, 9), labels = c(placebo = 1, drug = 2, lost = 9), na_values = 9),
      age = labelled(c(61.5, 999, 40), na_range = c(900, 999)),
      pain = labelled(c(0.5, 5, 10), labels = c(worst = 10))))"""
    with pytest.warns(lt.LatentiaWarning, match="'pain' have labels.*10 = worst"):
        direct = lt.read_table(tmp_path / "x.sav")
    with pytest.warns(lt.LatentiaWarning, match="'pain' have labels.*10 = worst"):
        pd.testing.assert_frame_equal(read(code), direct)


def test_dates_and_times_of_follow_up_in_a_data_table(saved):
    found = saved("""
      table <- data.frame(span = as.difftime(c(30, NA), units = "days"), none = NA)
      table$day <- structure(c(18444L, NA), class = c("IDate", "Date"))
      table$last <- as.Date(c(18444, -Inf))
      structure(table, class = c("data.table", "data.frame"),
                .internal.selfref = new("externalptr"), spec = quote(f(x)))""")
    assert cells(found["span"]) == [30, None] and found["none"].dtype == float
    assert cells(found["day"]) == cells(found["last"]) == [pd.Timestamp("2020-07-01"), None]


def test_numbers_turned_into_text_keep_their_gaps(saved):
    found = saved("data.frame(id = as.character(c(7L, NA, 9L)), x = c(0.5, 1, 2))", index=True)
    assert list(found.index) == ["7", "", "9"]


@pytest.mark.parametrize("rows", ["NULL", 'c("s", "s", "t")'])
@pytest.mark.parametrize("columns", ["NULL", 'c("g", "g")'])
@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("matrix(c(1:5, NA), 3)", [[1, 4], [2, 5], [3, np.nan]]),
        ("scale(matrix(c(1:3, 6:4), 3))", [[-1, 1], [0, 0], [1, -1]]),
    ],
)
def test_a_matrix(saved, code, expected, rows, columns):
    found = saved(f"x <- {code}; rownames(x) <- {rows}; colnames(x) <- {columns}; x")
    np.testing.assert_array_equal(found.iloc[:, -2:], expected)
    assert list(found)[-2:] == (["0", "1"] if columns == "NULL" else ["g", "g"])
    assert rows == "NULL" or found.iloc[:, 0].tolist() == ["s", "s", "t"]


@pytest.mark.parametrize("mark", ["unknown", "UTF-8"])
def test_text_in_another_encoding(saved, mark):
    code = table_with(f'`Encoding<-`(c(rawToChar(as.raw(c(99, 233))), "b", NA), "{mark}")')
    with pytest.raises(lt.InputError, match=r"encoding= \(--encoding\)"):
        saved(code)
    assert cells(saved(code, encoding="cp1252")["x"]) == ["cé", "b", None]
    assert saved(code.replace(mark, "latin1"))["x"][0] == "cé"
