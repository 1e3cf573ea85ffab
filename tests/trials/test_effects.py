"""Treatment effects, against statsmodels and against simulations with a known truth."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from statsmodels.duration.survfunc import SurvfuncRight

import latentia as lt
from latentia.numerics.survival import pseudo_values
from validation.trial_effects import HORIZON, SCENARIOS, errors

pytestmark = pytest.mark.filterwarnings("ignore:The assumption of")


def analysed(name, n=None, **more):
    scenario = SCENARIOS[name]
    table = scenario.trial(n or scenario.n, np.random.default_rng(1))
    roles = scenario.roles | {"arm": "arm", "control": 0, "outcome": "outcome"}
    roles |= {"event": "event", "horizon": HORIZON} if scenario.kind == "survival" else {}
    roles |= {"exposure": "years"} if scenario.kind == "count" else {}
    roles |= {"model": "ordinal"} if scenario.kind == "ordinal" else {}
    noise = table.assign(noise=np.random.default_rng(0).standard_normal(len(table)))
    noise = noise if "cluster" in roles else noise.drop(columns="cluster")
    return table, lt.find_biomarkers(noise, markers=["noise"], **roles | more)


def test_a_risk_difference_is_standardised_over_a_strong_covariate():
    table, found = analysed("binary, strong prognosis")
    fit = smf.logit("outcome ~ arm + x", table).fit(disp=0)
    control, treated = (fit.predict(table.assign(arm=arm)).mean() for arm in (0, 1))
    expected = {
        "odds ratio": np.exp(fit.params["arm"]),
        "risk difference": treated - control,
        "risk ratio": treated / control,
        "marginal odds ratio": treated / (1 - treated) / (control / (1 - control)),
    }
    assert found.effects["estimate"].to_dict() == pytest.approx(expected, rel=1e-4)
    assert list(found.effects["estimand"]) == ["conditional", *["marginal"] * 3]
    assert found.treatment_effect["absolute"] == found.effects["estimate"]["risk difference"]
    margin = fit.get_margeff(dummy=True).margeff_se[0]
    assert found.effects["standard_error"]["risk difference"] == pytest.approx(margin, rel=0.05)


def test_survival_comes_from_each_arms_own_curve_when_hazards_cross():
    table, found = analysed("survival, crossing hazards")
    survival, variance, area = [], 0, []
    for _, arm in table.groupby("arm"):
        curve = SurvfuncRight(arm["outcome"], arm["event"])
        before = curve.surv_times <= HORIZON
        survival.append(curve.surv_prob[before][-1])
        variance += curve.surv_prob_se[before][-1] ** 2
        area.append(
            np.diff([0, *curve.surv_times[before], HORIZON]) @ [1, *curve.surv_prob[before]]
        )
    effects = found.effects.loc[["survival difference", "restricted mean difference"]]
    assert_allclose(effects[["control", "treated"]], [survival, area])
    assert effects["standard_error"].iloc[0] == pytest.approx(variance**0.5, rel=0.01)
    assert "share event-free at 1 is" in found.summary()


def test_pseudo_values_without_censoring_are_the_outcomes_themselves():
    times = np.random.default_rng(0).integers(1, 9, 50) * 1.0
    values = pseudo_values(times, np.zeros(50, dtype=bool), np.ones(50), 5)
    assert_allclose(values, [times > 5, np.minimum(times, 5)], atol=1e-12)


def test_strata_allocated_unequally_count_by_their_size():
    table, found = analysed("continuous, strata at 1:1 and 4:1")
    means = table.groupby(["cohort", "arm"])["outcome"].mean().unstack()
    expected = (means[1] - means[0]) @ table["cohort"].value_counts(normalize=True)
    assert found.treatment_effect["estimate"] == pytest.approx(expected)


def test_a_rate_is_for_a_unit_of_exposure():
    table, found = analysed("count, repeated visits")
    totals = table.groupby("arm")[["outcome", "years"]].sum()
    rates = totals["outcome"] / totals["years"]
    assert_allclose(found.effects.loc["rate difference", ["control", "treated"]].tolist(), rates)
    assert found.effects["estimate"]["rate ratio"] == pytest.approx(rates[1] / rates[0], rel=0.1)


@pytest.mark.parametrize("kind", ["continuous", "binary", "ordinal", "survival"])
def test_copies_of_a_row_add_nothing_to_its_cluster(kind):
    scenario = replace(SCENARIOS[f"{kind}, repeated visits"], size=(1, 1))
    once = scenario.trial(200, np.random.default_rng(0))
    tables = once, once.loc[once.index.repeat(4)]
    first, second = (scenario.estimator(table).within().every for table in tables)
    assert_allclose([e.error for e in second], [e.error for e in first], rtol=0.02)


@pytest.mark.parametrize(
    "name",
    ["binary, a wrong model, 2:1", "survival, strata at 1:1 and 4:1", "continuous, 24 clusters"],
)
def test_intervals_cover(name, monkeypatch):
    monkeypatch.setattr("validation.trial_effects._LIMIT_PATIENTS", 40_000)
    truth = SCENARIOS[name].truth(np.random.default_rng(0))
    results = pd.DataFrame([errors(SCENARIOS[name], truth, seed) for seed in range(250)])
    covered = results[[key for key in results if key[1] == "covers"]].mean()
    assert_allclose(covered, 0.95, atol=3 * np.sqrt(0.95 * 0.05 / 250))


@pytest.mark.parametrize(
    "name", ["count, 24 clusters", "ordinal, strata at 1:1 and 4:1", "survival, strong prognosis"]
)
def test_the_coverage_runs_compute_what_users_get(name):
    table, found = analysed(name)
    quick = [effect.ends() for effect in SCENARIOS[name].estimator(table).within().every]
    assert_allclose(found.effects[["estimate", "ci_low", "ci_high"]], quick, rtol=1e-4)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("survival, crossing hazards", {"horizon": 99}, "follow-up in one arm ends at"),
        ("survival, crossing hazards", {"horizon": -1}, "horizon must be a positive number"),
        ("binary, strong prognosis", {"horizon": 1}, "applies only to a time"),
        ("count, strong prognosis", {"exposure": "shared"}, "exposure 'shared' must be a positive"),
        ("count, strong prognosis", {"model": "linear"}, "cannot allow for exposure="),
    ],
)
def test_options_that_cannot_apply_are_refused(name, options, message):
    with pytest.raises(lt.InputError, match=message):
        analysed(name, **options)
