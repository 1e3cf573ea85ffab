"""Fits that a release saved, against what that release said of them."""

import gzip
import json
import re
import subprocess
import sys
from io import BytesIO
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import latentia as lt
from latentia.contracts.registry import resolve
from latentia.persist.archive import read_archive
from latentia.persist.migrations import migrate
from latentia.persist.schema import SCHEMA
from tests.fixtures.record import outputs, read_inputs

RELEASED = Path(__file__).parents[1] / "fixtures/format-1"
EARLY = RELEASED.with_name("early-format-1")
NAMES = sorted(path.stem for path in RELEASED.glob("*.latentia"))


def saved_again(fit):
    fit.save(file := BytesIO())
    return lt.load(file)


def content_of(path):
    return read_archive(path, lambda kind, name, _: resolve(kind, name))[1]


def with_warning(summary):
    """A summary that a release gave, with the line that says to refit."""
    first, second, rest = summary.split("\n", 2)
    return re.compile(
        rf"{re.escape(f'{first}\n{second}')}\n.* may be wrong.*Refit it.\n{re.escape(rest)}"
    )


def assert_as_recorded(found, recorded, where):
    """To rounding, which for draws is that of single precision. New attributes may appear."""
    if isinstance(recorded, dict):
        for key, item in recorded.items():
            assert_as_recorded(found[key], item, f"{where}: {key}")
    elif isinstance(recorded, list):
        for index, pair in enumerate(zip(found, recorded, strict=True)):
            assert_as_recorded(*pair, f"{where}[{index}]")
    elif isinstance(recorded, float):
        tolerance = 1e-5 if "interval" in where or "to_arviz" in where else 1e-7
        assert found == pytest.approx(recorded, rel=tolerance, abs=tolerance, nan_ok=True), where
    elif isinstance(recorded, re.Pattern):
        assert recorded.fullmatch(found), where
    else:
        assert found == recorded, where


@pytest.mark.parametrize("name", NAMES)
def test_it_has_the_same_attributes_and_predictions_even_when_saved_again(name):
    fit, samples = lt.load(RELEASED / f"{name}.latentia"), read_inputs(RELEASED)[0]
    recorded = json.loads(gzip.decompress((RELEASED / f"{name}.json.gz").read_bytes()))
    found = outputs(name, fit, samples)
    if name == "biomarkers":  # its survival difference has since been found wrong
        recorded["summary"] = with_warning(recorded["summary"])
    recorded.pop("sample_imputations", None)  # they weakened associations, and are drawn anew
    assert_as_recorded(found, recorded, name)
    assert json.dumps(outputs(name, saved_again(fit), samples)) == json.dumps(found)


@pytest.mark.parametrize("name", NAMES)
def test_it_can_be_reported(name, tmp_path):
    lt.load(RELEASED / f"{name}.latentia").report(tmp_path / "report.html")
    assert "data:image" in (tmp_path / "report.html").read_text()


def test_an_old_trial_marks_its_absolute_effect_and_asks_for_a_refit(tmp_path):
    fit = saved_again(lt.load(RELEASED / "biomarkers.latentia"))
    fit.report(tmp_path / "report.html")
    assert "it may be wrong. Refit the trial" in (tmp_path / "report.html").read_text()
    for ask in (lambda: fit.effects, lambda: fit.prespecified, lambda: fit.plot("forest")):
        with pytest.raises(lt.InputError, match="Refit it"):
            ask()


def test_every_released_kind_of_result_has_a_fixture():
    kinds = {migrate(content_of(RELEASED / f"{name}.latentia"), 1)["kind"] for name in NAMES}
    assert kinds == set(SCHEMA) - {"imputer"}


@pytest.mark.parametrize("kind", ["bfr", "bfr-mixed-gibbs"])
def test_an_early_file_still_predicts(kind):
    table = pd.read_csv(EARLY / f"{kind}.csv", index_col=0)
    model = saved_again(lt.load(EARLY / f"{kind}.latentia"))
    design = {"batch": table["batch"], "covariates": table[["dose"]]}
    found = model.score_samples(table.filter(regex="^x"), **design)
    np.testing.assert_allclose(found, table["log_density"], rtol=1e-9 if kind == "bfr" else 1e-6)


@pytest.mark.parametrize("kind", ["glfm", "cibp", "comparison", "biomarkers", "choice", "survival"])
def test_every_other_early_file_still_opens(kind, tmp_path):
    result = saved_again(lt.load(EARLY / f"{kind}.latentia"))
    recorded = json.loads((EARLY / "summaries.json").read_text())[kind]
    recorded = with_warning(recorded) if kind == "biomarkers" else recorded
    assert_as_recorded(result.summary(), recorded, kind)
    result.report(tmp_path / "report.html")


def test_fingerprints_of_one_dimension_are_dropped():
    content = content_of(RELEASED / "bfr.latentia")
    assert migrate(content, 1)["result"]["fingerprints"].ndim == 2
    content["result"]["fingerprints"] = np.zeros(8)
    assert migrate(content, 1)["result"]["fingerprints"] is None


def test_migrations_import_none_of_the_live_classes():
    code = "import sys, latentia.persist.migrations; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    layers = {name.split(".")[1] for name in modules if name.startswith("latentia.")}
    assert layers <= {"persist", "contracts", "numerics"}
