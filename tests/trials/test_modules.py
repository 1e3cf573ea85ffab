import numpy as np
import pandas as pd
import pytest

import latentia as lt
from latentia.simulate.trials import allocate, trial_columns
from latentia.trials.factors import MarkerFactors
from validation.trial_cases import graded_benefit, graded_markers

MODULE = {"m6", "m7", "m8", "m9", "m10"}


def graded_trial(n, seed):
    rng = np.random.default_rng(seed)
    (x, factors), treated = graded_markers(n, rng), allocate(n, 1, rng)
    signal = factors[:, 0] + treated * graded_benefit(factors)
    return trial_columns(treated, signal, "continuous", rng).join(x), factors


def test_each_module_is_of_its_own_kind(find):
    graded = find(graded_trial(500, 1)[0])
    assert graded.features["kind"].tolist() == ["graded"] * 4
    assert set(graded.predictive.query("selected").index) == MODULE
    assert graded.subgroups["subgroup"][0].startswith("high feature")

    truth = lt.simulate_trial(300, random_state=1)
    switched = find(truth.table)
    assert switched.features["kind"].tolist() == ["on/off"] * 4
    agreement = np.corrcoef(truth.modules.T, switched.membership.T)[:4, 4:]
    assert agreement.max(axis=1).min() > 0.85


def test_unrelated_markers_make_no_module(find):
    table = graded_trial(200, 2)[0]
    assert find(table.drop(columns=[f"m{j}" for j in range(1, 21)])).features.empty


def test_a_member_needs_its_own_data_to_agree(find):
    left_out = 0
    for seed in range(30):
        found = find(graded_trial(150, seed)[0])
        for name, feature in found.features.query("predictive_selected").iterrows():
            members = found.predictive.loc[feature["markers"]]
            carried = members[members["via"] == name]
            assert (carried["p_value"] <= 0.3).all()
            assert (carried["estimate"] * feature["predictive_estimate"] > 0).all()
            left_out += len(carried) > 1 and not members["selected"].all()
    assert left_out


def test_a_bystander_does_not_matter_given_the_cause(find):
    rng = np.random.default_rng(4)
    x = pd.DataFrame(rng.standard_normal((800, 3)), columns=["cause", "bystander", "other"])
    x["bystander"] = x["cause"] + 1.2 * x["bystander"]
    treated = allocate(800, 1, rng)
    signal = (1 + treated) * 0.7 * x["cause"].to_numpy()
    found = find(trial_columns(treated, signal, "continuous", rng).join(x))
    for table in (found.predictive, found.prognostic):
        given = table["conditional_p_value"]
        assert table["selected"][["cause", "bystander"]].all()
        assert given["cause"] < 1e-6 < 0.01 < given["bystander"]
        assert np.isnan(given["other"])


def test_gaps_get_the_conditional_mean_of_the_factor_model():
    x = graded_markers(600, np.random.default_rng(5))[0].to_numpy()[:, :10]
    factors = MarkerFactors.learn(x, np.arange(10))
    covariance = factors.loadings.T @ factors.loadings + np.diag(factors.noise_variance)
    row = np.append([np.nan], x[0, 1:])
    slopes = np.linalg.solve(covariance[1:, 1:], covariance[1:, 0])
    mean, variance = (each[0, 0] for each in factors.completed(row[None]))
    assert mean == pytest.approx(factors.centre[0] + (row - factors.centre)[1:] @ slopes)
    assert variance == pytest.approx(covariance[0, 0] - covariance[0, 1:] @ slopes, rel=1e-3)
