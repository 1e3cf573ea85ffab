"""Prognostic calls use both arms, and are confirmed among the controls."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.stats import chi2

from latentia.simulate.trials import allocate, trial_columns
from validation.trial_cases import Markers

pytestmark = pytest.mark.filterwarnings("ignore:The assumption of")


def trial_with(signal, kind="survival", n=400, seed=0):
    rng = np.random.default_rng(seed)
    x, treated = (
        pd.DataFrame(rng.standard_normal((n, 4)), columns=list("abcd")),
        allocate(n, 1, rng),
    )
    return trial_columns(treated, signal(x, treated).to_numpy(), kind, rng).join(x)


def test_few_controls_borrow_from_the_treated():
    rng, found = np.random.default_rng(0), []
    markers = Markers(pd.DataFrame(rng.standard_normal((160, 10))))
    for _ in range(100):
        signal = -0.5 * markers.markers[0].design[:, 0]
        trial = trial_columns(allocate(160, 3, rng), signal, "survival", rng)
        found.append(0 in markers.calls(trial, "survival", "prognostic")[0])
    assert np.mean(found) > 0.8 - 3 * 0.04


def test_a_marker_that_acts_only_under_treatment_is_not_prognostic(find):
    found = find(trial_with(lambda x, treated: x.a * treated + 0.6 * x.b))
    assert list(found.prognostic.query("selected").index) == ["b"]
    assert found.prognostic.loc["a", "note"] == "not confirmed among the controls"
    assert list(found.predictive.query("selected").index) == ["a"]


def test_prognosis_that_treatment_reverses_is_found_among_the_controls(find):
    table = trial_with(lambda x, treated: x.a * np.where(treated, -1.5, 1), "continuous")
    row = find(table).prognostic.loc["a"]
    assert row["selected"] and row["note"].startswith("from the controls alone")
    assert row["ci_low"] < 1 < row["ci_high"] and row["per_unit_low"] < 1 < row["per_unit_high"]


def test_a_strong_marker_has_coxs_p_value_and_hazard_ratio_in_its_own_units(find):
    table = trial_with(lambda x, _: 0.7 * x.a)
    table["a"] = 60 + 20 * table["a"]
    x = np.column_stack([table["arm"] == "drug", table["a"]])
    without, full = (
        sm.PHReg(table["outcome"], own, table["event"], ties="efron").fit() for own in (x[:, :1], x)
    )
    row = find(table).prognostic.loc["a"]
    expected = chi2.logsf(2 * (full.llf - without.llf), 1)
    assert np.log(row["p_value"]) == pytest.approx(expected, rel=0.05)
    ends = row[["per_unit", "per_unit_low", "per_unit_high"]].to_numpy(float)
    assert np.log(ends) == pytest.approx([full.params[1], *full.conf_int()[1]], rel=1e-4)


def test_forced_covariates_and_strata_are_tested_too(find):
    table = trial_with(lambda x, treated: x.a + 1.5 * treated * (x.b > 0), "continuous")
    table["b"] = np.where(table["b"] > 0, 7, 3)
    found = find(table, adjust="a", strata="b")
    assert list(found.prognostic.query("selected").index) == ["a"]
    assert list(found.predictive.query("selected").index) == ["b"]
    assert list(found.subgroups["subgroup"]) == ["b is 7", "b is 3"]
    assert len(find(table, adjust="a", markers=[]).prognostic) == 1
