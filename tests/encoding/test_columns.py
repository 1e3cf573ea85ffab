"""Slips of typing are named, and never become labels."""

import numpy as np
import pandas as pd
import pytest

import latentia as lt
from latentia.encoding.schema import learn_schema

NUMBERS = np.linspace(-2, 2, 24).round(2)


def schema_of(cells):
    return learn_schema(pd.DataFrame({"other": NUMBERS, "x": cells}))[0]


@pytest.mark.parametrize("negative", ["({})", "{}-", "<{}"])
def test_dressed_numbers_are_refused(negative):
    with pytest.raises(lt.InputError, match="'x' holds numbers"):
        schema_of([negative.format(-x) if x < 0 else str(x) for x in NUMBERS])


def test_a_few_bands_are_labels():
    assert schema_of(["<50", "50", ">50"] * 8).column("x").likelihood.name == "categorical"


@pytest.mark.parametrize("slip", ["placebo.", "Placebo", "placebo ", "placebo;"])
def test_a_slip_in_a_label_is_refused(slip):
    with pytest.raises(lt.InputError, match="labels that differ only in"):
        schema_of([slip, "drug", *["placebo", "drug"] * 11])


@pytest.mark.parametrize("form", ["%Y/%m/%d", "%d %B %Y", "%b %d, %Y", "%d.%m.%Y %H:%M", "%d%b%Y"])
def test_a_few_dates_are_no_labels(form):
    days = pd.date_range("2020-01-25", periods=3).strftime(form)
    assert schema_of(list(days) * 8).left_out == {"x": "dates or times"}


def test_ordered_labels_are_read_by_their_numbers():
    cells = pd.DataFrame({"t": ["T10", "T2", "T1"] * 4, "s": ["IV", "II", "IIIa"] * 4})
    schema = learn_schema(cells, "ordinal")[0]
    assert list(schema.column("t").levels) == ["T1", "T2", "T10"]
    assert list(schema.column("s").levels) == ["II", "IIIa", "IV"]


@pytest.mark.parametrize(
    ("cells", "kind", "message"),
    [
        (["1", "2", "3"] * 40, ["1", "2"], "list each once"),
        (np.arange(120) // 1.5, "categorical", "80 labels, and the limit is 60"),
        (["low", "mid", "high"] * 40, "ordinal", "order of .* is not known"),
    ],
)
def test_a_type_that_does_not_fit_is_refused(cells, kind, message):
    with pytest.raises(lt.InputError, match=message):
        learn_schema(pd.DataFrame({"x": cells}), {"x": kind})
