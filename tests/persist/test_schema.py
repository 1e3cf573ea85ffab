"""The declared schema, and the checks that hold content to it."""

import subprocess
import sys
from dataclasses import fields, is_dataclass, replace
from io import BytesIO
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import latentia as lt
from latentia.persist.converters.kinds import from_content, to_content
from latentia.persist.entries import ByName, Group, ListOf, Maybe, SchemaError
from latentia.persist.schema import FORMAT, SCHEMA, validate
from tests.fixtures.record import fit_all, read_inputs

RELEASED = Path(__file__).parents[1] / "fixtures/format-1"


def lines(name, entry, prefix=""):
    """A line for each entry, with those of a group indented below it."""
    match entry:
        case Group():
            yield f"{name}: {prefix}{'separate ' * entry.separate}group"
            for key, inner in entry.entries.items():
                yield from (f"  {line}" for line in lines(key, inner))
        case Maybe():
            yield from lines(name, entry.entry, f"{prefix}maybe ")
        case ListOf():
            yield from lines(name, entry.entry, f"{prefix}list({entry.dims}) of ")
        case ByName():
            yield from lines(name, entry.entry, f"{prefix}by name ")
        case _:
            yield f"{name}: {prefix}{type(entry).__name__}({'; '.join(vars(entry).values())})"


def listing():
    return "".join(f"{line}\n" for kind, entry in SCHEMA.items() for line in lines(kind, entry))


def test_the_schema_is_the_pinned_one():
    """A released format never changes: raise FORMAT, add a migration, and pin the new listing."""
    assert listing() == Path(__file__).with_name(f"format-{FORMAT}.txt").read_text()


def assert_same(found, expected):
    assert type(found) is type(expected)
    if is_dataclass(expected):
        for field in fields(expected):
            assert_same(getattr(found, field.name), getattr(expected, field.name))
    elif isinstance(expected, list):
        for pair in zip(found, expected, strict=True):
            assert_same(*pair)
    elif isinstance(expected, dict):
        assert_same(list(found.values()), list(expected.values()))
    else:
        assert found is expected or found == expected


@pytest.mark.filterwarnings("ignore::latentia.LatentiaWarning")
def test_new_fits_suit_the_schema_and_the_converters_lose_no_field():
    for fit in fit_all(*read_inputs(RELEASED)).values():
        validate(content := to_content(fit.fitted_))
        assert_same(from_content(content), fit.fitted_)


@pytest.mark.parametrize(
    ("name", "spoil", "message"),
    [
        ("bfr", lambda r: r.pop("loadings"), r"lacks \['loadings'\]"),
        ("bfr", lambda r: r.pop("draws"), r"lacks \['draws'\]"),
        ("bfr", lambda r: r.update(extra=1), r"undeclared \['extra'\]"),
        ("bfr", lambda r: r.update(scale=None), "scale should be of the kind array"),
        ("bfr", lambda r: r.update(seed="0"), "seed should be of the kind integer"),
        ("bfr", lambda r: r.update(batches=["a", "b"]), "batches should be of the kind labels"),
        ("bfr", lambda r: r.update(batch_codes=np.zeros(60)), "should hold integers"),
        ("bfr", lambda r: r.update(scale=np.ones((8, 1))), r"the dimensions \(columns\)"),
        ("bfr", lambda r: r.update(scale=np.ones(7)), "has 7 columns, where the fit has 8"),
        ("bfr-gibbs", lambda r: r["draws"]["traces"].update(a=np.ones((2, 1))), "has 1 draws"),
        ("glfm", lambda r: r["chains"].pop(), "has 1 chains, where the fit has 2"),
        ("glfm", lambda r: r["blocks"][0]["levels"].pop(), "block_columns"),
        ("cibp", lambda r: r["control_fit"].update(data=r["data"]), "control_fit.membership"),
        ("choice", lambda r: r["best_fit"]["result"].pop("scores"), "best_fit.result lacks"),
        ("choice", lambda r: r["best_fit"].update(kind="glfm"), "kind should be 'bfr'"),
        ("survival", lambda r: r.update(batch=pd.Series([1])), "has 1 samples"),
        ("biomarkers", lambda r: r.update(membership=r["data"]), "features, where"),
    ],
)
def test_content_that_breaks_the_schema_is_named(name, spoil, message):
    content = to_content(lt.load(RELEASED / f"{name}.latentia").fitted_)
    spoil(content["result"])
    with pytest.raises(SchemaError, match=message):
        validate(content)


def test_nothing_is_written_that_could_not_be_opened(bfr):
    result = bfr.fitted_.result
    bfr.fitted_ = replace(bfr.fitted_, result=replace(result, scores=result.scores[1:]))
    with pytest.raises(SchemaError):
        bfr.save(file := BytesIO())
    assert not file.getvalue()


def test_saving_a_factor_regression_does_not_import_the_feature_models():
    code = (
        "import io, sys, latentia as lt;"
        "lt.BFR(1).fit(lt.simulate_studies(30, 6, random_state=0).X).save(io.BytesIO());"
        "print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "latentia.persist.converters.bfr" in modules
    assert "latentia.glfm" not in modules
