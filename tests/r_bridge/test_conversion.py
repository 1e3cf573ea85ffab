import datetime as dt

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import latentia as lt
from latentia_r import RError, call, dataset, evaluate, from_r, to_r

pytestmark = pytest.mark.r

WORDS = st.sampled_from(["NA", "", "a b", "=1+1", "`"]) | st.text(
    st.characters(codec="utf-8", min_codepoint=1), max_size=4
)
TIMES = st.datetimes(dt.datetime(1900, 1, 1), dt.datetime(2100, 1, 1))
CELLS = {
    "float64": st.floats(),
    "float32": st.floats(width=32),
    "Float64": st.none() | st.floats(allow_nan=False),
    "int64": st.integers(-(2**53), 2**53) | st.just(-(2**31)),
    "uint8": st.integers(0, 255),
    "Int32": st.none() | st.integers(-(2**31), 2**31 - 1),
    "bool": st.booleans(),
    "boolean": st.none() | st.booleans(),
    "str": st.none() | WORDS,
    "string": st.none() | WORDS,
    "date32[pyarrow]": st.none() | st.dates(),
    "datetime64[us]": st.none() | TIMES,
    "datetime64[us, UTC]": st.none() | TIMES,
    "timedelta64[us]": st.none() | st.timedeltas(dt.timedelta(-9999), dt.timedelta(9999)),
}


@st.composite
def columns(draw, n):
    def cells(strategy):
        return draw(st.lists(strategy, min_size=n, max_size=n))

    if (kind := draw(st.sampled_from([*CELLS, "category"]))) != "category":
        return pd.Series(cells(CELLS[kind]), dtype=kind)
    labels = draw(st.sampled_from([WORDS, st.integers(-9, 9), st.booleans()]))
    levels = draw(st.lists(labels, min_size=1, max_size=4, unique=True))
    codes = np.array(cells(st.integers(-1, len(levels) - 1)), int)
    return pd.Series(pd.Categorical.from_codes(codes, levels, draw(st.booleans())))


@st.composite
def tables(draw):
    n = draw(st.integers(0, 5))
    table = pd.DataFrame(draw(st.dictionaries(WORDS, columns(n), min_size=1, max_size=8)))
    labels = draw(st.sampled_from([None, WORDS, st.integers(-2, 9)]))
    if n and labels is not None:
        index = draw(st.lists(labels, min_size=n, max_size=n, unique=True))
        table.index = pd.Index(index, name=draw(st.none() | WORDS))
    return table


@settings(max_examples=300)
@given(tables())
def test_a_table_returns_from_r_as_it_left(table):
    pd.testing.assert_frame_equal(from_r(to_r(table)), table, check_exact=True)


AWKWARD = """data.frame(
  real = c(1.5, NA, NaN), whole = c(NA, -1L, 0L), flag = c(TRUE, NA, FALSE),
  word = c("NA", NA, "é"),
  group = factor(c("b", NA, "NA"), c("unused", "b", "NA")), `a b` = ordered(c(2, 1, NA), 2:1),
  day = as.Date(c("1960-02-29", NA, "2020-01-01")), empty = NA_character_,
  time = as.POSIXct(c(0.5, NA, 1e9), tz = "Europe/Madrid"),
  span = as.difftime(c(1, NA, 2), units = "secs"),
  row.names = c("z", "y", "x"), check.names = FALSE)"""


def test_r_s_types_and_gaps_are_read_for_what_they_are():
    table = evaluate(AWKWARD)
    assert table.index.tolist() == ["z", "y", "x"]
    assert table.isna().sum().tolist() == [2, 1, 1, 1, 1, 1, 1, 3, 1, 1]
    assert table["whole"].tolist() == [pd.NA, -1, 0]
    assert table["flag"].tolist() == [True, pd.NA, False]
    assert table["group"].cat.categories.tolist() == ["unused", "b", "NA"]
    assert table["a b"].dtype == pd.CategoricalDtype(["2", "1"], ordered=True)
    assert table["day"].iloc[0] == dt.date(1960, 2, 29)
    assert table["time"].iloc[2] == pd.Timestamp("2001-09-09 03:46:40", tz="Europe/Madrid")


@pytest.mark.parametrize(
    "code",
    [
        AWKWARD,
        f"{AWKWARD}[0, 1:7] |> `rownames<-`(NULL)",
        "airquality[c(5, 3), ]",
        "esoph",
        "array(c(NA, 1:23 / 2), 2:4)",
        "matrix(c(TRUE, FALSE, FALSE), 1)",
        "list(a = 1L, b = list(c(x = 0.5), NULL), c = letters, d = as.raw(1:3))",
    ],
    ids=range(7),
)
def test_an_r_value_returns_from_python_identical(code):
    assert evaluate(f"identical(back, {code})", back=evaluate(code))


def test_a_gap_is_na_in_r_and_not_nan():
    assert evaluate("identical(x, c(1, NA))", x=np.array([1, np.nan]))


def test_a_dtype_is_not_forced_on_values_that_r_has_changed():
    table = pd.DataFrame({"n": pd.array([1, 2], "Int8")})
    assert evaluate("x$n <- x$n * 100.25; x", x=table)["n"].tolist() == [100.25, 200.5]


def test_labels_that_r_cannot_hold_become_columns():
    table = pd.DataFrame({"x": [1.0, 2.0]}, pd.Index(["a", "a"], name="id"))
    pd.testing.assert_frame_equal(from_r(to_r(table)), table.reset_index())


@pytest.mark.parametrize("cells", [[2**60], [1j], ["a", 1], ["a\0"]])
def test_what_r_would_alter_is_refused(cells):
    with pytest.raises(lt.InputError, match="R"):
        to_r(pd.DataFrame({"x": cells}))


def test_data_sets_load_and_functions_run():
    lung = dataset("lung", "survival")
    assert lung.shape == (228, 10)
    assert lung["meal.cal"].isna().sum() == 47
    assert dataset("state.x77").loc["Alaska", "Area"] == 566432
    assert call("stats::p.adjust", [0.01, 0.04], method="BH").tolist() == [0.02, 0.04]
    assert call("nchar", "'); stop('") == 10
    fit = evaluate("lm(time ~ age, lung)", lung=lung)
    assert fit["coefficients"]["age"] == pytest.approx(np.polyfit(lung["age"], lung["time"], 1)[0])
    assert call("deparse", fit["call"]) == "lm(formula = time ~ age, data = lung)"


def test_r_s_conditions_arrive_as_python_s():
    with pytest.raises(RError, match="has no data set 'absent'"):
        dataset("absent", "survival")
    with pytest.warns(lt.LatentiaWarning, match="NaNs produced"):
        assert np.isnan(call("log", -1))
