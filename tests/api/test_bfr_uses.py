"""New batches, the choice of settings, and survival."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import latentia as lt
from validation import bfr_cases as cases
from validation.bfr_uses import against_refit


@pytest.mark.parametrize("kinds", [None, cases.KINDS])
def test_a_new_batch_is_scored_as_by_a_joint_refit(kinds):
    assert against_refit(seed=0, n_variables=105, n_factors=3, kinds=kinds) > 0.95


def test_adapting_leaves_earlier_results_and_copes_with_gaps(studies, design):
    old = studies.batch != "study3"
    model = lt.BFR().fit(studies.X[old], **design)
    new = cases.with_gaps(studies, 0.2, 0).X[~old].assign(x1=np.nan)
    with pytest.warns(lt.LatentiaWarning, match="'x1' are wholly missing in the batch 'study3'"):
        adapted = model.adapt(new, **design)
    assert adapted.correct(studies.X[old], **design).equals(model.correct(studies.X[old], **design))
    assert adapted.noise_variance_["study3"].mean() == pytest.approx(0.75, rel=0.15)
    assert abs(adapted.batch_effects_.loc["x1", "study3"]) < 1
    assert adapted.impute(new, **design).notna().all(axis=None)


def test_cross_validation_finds_the_better_settings(studies, design, tmp_path):
    candidates = {"n_factors": [1, 10], "prior": ["flat", "mom"]}
    choice = lt.choose_bfr(studies.X, candidates, n_folds=3, random_state=0, **design)
    assert choice.best_params == {"n_factors": 10, "prior": "mom"}
    assert choice.best.scores_.equals(lt.BFR(10).fit(studies.X, **design).scores_)
    assert np.ptp(pd.crosstab(choice.folds, studies.batch).to_numpy(), axis=0).max() <= 1
    by_hand = [
        lt.BFR(10).fit(studies.X[~out], **design).score_samples(studies.X[out], **design)
        for out in (choice.folds == fold for fold in (1, 2, 3))
    ]
    assert choice.table["log_density"][0] == pytest.approx(pd.concat(by_hand).mean())
    choice.save(tmp_path / "fit")
    choice.report(tmp_path / "report.html")
    loaded = lt.load(tmp_path / "fit")
    assert loaded.table.equals(choice.table) and loaded.best.scores_.equals(choice.best.scores_)


def test_rows_that_no_fold_could_score_are_named(studies):
    X = studies.X.assign(site=["a", "b"] * 44 + ["a", "rare"])
    covariates = pd.Series(["x"] + ["y", "z"] * 44 + ["y"], X.index, name="group")
    with pytest.warns(lt.LatentiaWarning, match="could not be held out: 's1', 's90'"):
        choice = lt.choose_bfr(X, {"n_factors": [1, 4]}, covariates=covariates, n_folds=2)
    assert choice.best_params == {"n_factors": 4}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"candidates": {"priors": ["mom"]}}, "no parameter 'priors'"),
        ({"candidates": {"prior": ["mum"]}}, "Did you mean 'mom'"),
        ({"candidates": {"types": ["real", "count"]}}, "'types' cannot"),
        ({"candidates": {"prior": []}}, "at least one"),
        ({"n_folds": 100}, "too few samples"),
    ],
)
def test_bad_candidates_are_named(studies, options, message):
    with pytest.raises(lt.InputError, match=message):
        lt.choose_bfr(studies.X, **options)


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
@pytest.mark.parametrize("digits", [0, 3])
def test_it_is_known_without_its_name_too(cohort, digits):
    truth, _, time, event = cohort
    days = (30 * time).round(digits).mask(np.arange(len(time)) == 5)
    model = cases.fit(replace(truth, X=truth.X.assign(days=days)))
    with pytest.raises(lt.InputError, match="'days' helped to shape"):
        model.survival(days.to_numpy(), event)


@pytest.mark.filterwarnings("ignore:Most measurements are strongly skewed")
def test_folds_read_skewed_data_as_the_final_fit_does(studies):
    X = np.exp(studies.X.iloc[:, :20]).assign(flag=studies.X.iloc[:, 21] > 0)
    choice = lt.choose_bfr(X, {"n_factors": [2]}, n_folds=2, random_state=0)
    by_hand = [
        lt.BFR(2, types=choice.best.types_).fit(X[~out]).score_samples(X[out])
        for out in (choice.folds == fold for fold in (1, 2))
    ]
    assert choice.best.types_["x1"] == "positive"
    assert choice.table["log_density"][0] == pytest.approx(pd.concat(by_hand).mean())


@pytest.mark.filterwarnings("ignore:The chains disagree", "ignore:.*are constant")
def test_awkward_new_batches(studies, design):
    X, old = studies.X.assign(silent=0.0), studies.batch != "study3"
    model = lt.BFR(method="gibbs", n_sweeps=20, random_state=0).fit(X[old], **design)
    new = X[~old].assign(silent=np.arange((~old).sum()) % 3)
    adapted = model.adapt(new, **design)
    assert_allclose(adapted.correct(new, **design)["silent"], new["silent"])
    assert list(adapted.credible_interval("batch_effects").lower) == ["study1", "study2"]
    with pytest.warns(lt.LatentiaWarning, match="only 2 samples"):
        model.adapt(new[:2], **design)
    for other, message in (
        ((2 ** (new + 9)).round(), "raw counts"),
        (2 ** (new + 9), "another scale"),
    ):
        with pytest.raises(lt.InputError, match=message):
            model.adapt(other, **design)
