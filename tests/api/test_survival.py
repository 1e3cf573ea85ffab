from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import latentia as lt
from validation import bfr_cases as cases


@pytest.fixture(scope="module")
def cohort():
    truth = lt.simulate_studies(400, 100, 6, random_state=1)
    hazard = np.exp(0.8 * truth.scores[:, 0] + (truth.batch == "study1"))
    time = np.random.default_rng(0).exponential(size=400) / hazard
    return truth, cases.fit(truth), time.clip(upper=1.5), time < 1.5


def test_the_factor_that_drives_survival_is_found(cohort, tmp_path):
    truth, model, time, event = cohort
    found = model.survival(time.iloc[::-1], event, random_state=0)
    driver = model.scores_.corrwith(pd.Series(truth.scores[:, 0], time.index)).idxmax()
    assert list(found.factors.query("q_value < 0.01").index) == [driver]
    assert found.factors.loc[driver, "ci_low"] < np.exp(0.8) < found.factors.loc[driver, "ci_high"]
    assert 0.66 < found.concordance < 0.74
    assert found.predict(model.scores_).corr(found.risk) > 0.97
    found.save(tmp_path / "fit")
    found.report(tmp_path / "report.html")
    assert_allclose(lt.load(tmp_path / "fit").predict(model.scores_), found.predict(model.scores_))


def test_an_unrelated_outcome_stays_at_chance(cohort):
    _, model, time, event = cohort
    order = np.random.default_rng(1).permutation(400)
    found = model.survival(time.to_numpy()[order], event.to_numpy()[order], random_state=0)
    assert found.concordance < 0.54
    assert "not shown" in found.summary()


def test_awkward_outcomes(cohort):
    truth, model, time, event = cohort
    with pytest.warns(lt.LatentiaWarning, match="Left out 1 sample"):
        found = model.survival(time.mask(time.index == "s2"), event + 1, event_value=2)
    assert list(found.risk.index[found.risk.isna()]) == ["s2"]
    with pytest.raises(lt.InputError, match="not certain which"):
        model.survival(time, event.rename("censored"))
    with pytest.raises(lt.InputError, match="too few"):
        model.survival(time, np.arange(400) < 3)
    with pytest.raises(lt.InputError, match="no factors"):
        cases.fit(replace(truth, X=truth.X - truth.mean)).survival(time, event)


def test_a_factor_that_all_but_fixes_the_order_of_events(cohort):
    _, model, time, _ = cohort
    steep = np.random.default_rng(0).exponential(size=400) * np.exp(-9 * model.scores_["factor1"])
    found = model.survival(steep, np.ones(len(time)), random_state=0)
    assert found.concordance > 0.93
    assert np.log(found.factors.loc["factor1", "hazard_ratio"]) == pytest.approx(9, abs=1.2)


def test_an_outcome_that_shaped_the_factors_is_refused(cohort):
    truth, _, time, event = cohort
    model = cases.fit(replace(truth, X=truth.X.assign(months=time)))
    with pytest.raises(lt.InputError, match="'months' helped to shape"):
        model.survival(time.rename("months"), event)


@pytest.mark.filterwarnings("ignore:Fitted as counts")
@pytest.mark.parametrize(
    "unit", [lambda days: days, lambda days: (days / 30.4).round(1), np.log1p, np.round]
)
def test_it_is_known_without_its_name_and_in_other_units(cohort, unit):
    truth, _, time, event = cohort
    days = (300 * time).mask(np.arange(len(time)) == 5)
    model = cases.fit(replace(truth, X=truth.X.assign(days=unit(days))))
    with pytest.raises(lt.InputError, match="'days' helped to shape"):
        model.survival(days.to_numpy(), event)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_factor_that_wholly_fixes_the_order_still_counts(bfr, sign):
    time = (-sign * bfr.scores_["factor1"]).rank()
    found = bfr.survival(time, time % 4 > 0, random_state=0)
    assert np.isnan(found.factors.loc["factor1", "hazard_ratio"])
    assert found.concordance > 0.9


def test_a_variable_that_only_predicts_the_times_well_is_not_refused(cohort):
    truth, model, _, _ = cohort
    for seed, (_, x) in enumerate(truth.X.iloc[:, :10].items()):
        time = np.exp(x / x.std() + np.random.default_rng(seed).normal(0, 0.4, len(x)))
        assert model.survival(time.to_numpy(), np.ones(len(x)), n_repeats=1).concordance > 0.45


def test_a_renamed_outcome_that_is_nearly_all_ties_is_refused(studies):
    time = pd.Series(60.0, studies.X.index).mask(np.arange(90) % 45 == 7, 12.5)
    time.iloc[30] = 3.5
    event = pd.Series(True, time.index)
    model = lt.BFR().fit(studies.X.assign(follow_up=time / 12))
    with pytest.raises(lt.InputError, match="'follow_up' helped to shape"):
        model.survival(time, event)
    assert model.survival(time.sample(frac=1, random_state=0).to_numpy(), event).factors.size
