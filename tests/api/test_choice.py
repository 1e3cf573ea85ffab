import numpy as np
import pandas as pd
import pytest

import latentia as lt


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
