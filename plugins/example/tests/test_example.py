"""latentia's own checks, and for each plugin the reason to prefer it."""

import numpy as np
import pytest

import latentia as lt
from latentia.contracts import Outcome
from latentia.contracts.registry import resolve
from latentia.testing import check_likelihood, check_prior, check_test


def test_each_keeps_its_contract():
    check_likelihood("fraction")
    check_likelihood("fraction", np.random.default_rng(0).normal(0.5, 0.5, (400, 2)).clip(0, 1))
    check_prior("horseshoe")
    check_test("huber")


@pytest.mark.filterwarnings("ignore::latentia.LatentiaWarning")
def test_fraction_fills_gaps_within_the_range_and_reaches_its_ends():
    studies = lt.simulate_studies(150, 30, 2, n_batches=0, random_state=0)
    truth = (0.5 + studies.X / 3).clip(0, 1)
    gaps = np.random.default_rng(0).random(truth.shape) < 0.1
    table = truth.mask(gaps)
    filled = lt.BFR(types="fraction").fit(table).impute(table).to_numpy()[gaps]
    assert (filled.min(), filled.max()) == (0, 1)
    assert np.corrcoef(filled, truth.to_numpy()[gaps])[0, 1] > 0.5
    with pytest.raises(lt.InputError, match="from 0 to 1"):
        lt.BFR(types="fraction").fit(2 * table)


def test_horseshoe_shrinks_the_empty_loadings_more_than_a_normal_prior():
    truth = np.zeros((200, 1))
    truth[:10] = 1.5
    X = lt.simulate_studies(100, n_batches=0, loadings=truth, random_state=0).X
    horseshoe, normal = (
        lt.BFR(prior=prior).fit(X).loadings_["factor1"].to_numpy()
        for prior in ("horseshoe", "gaussian")
    )
    assert (horseshoe[10:] ** 2).sum() < (normal[10:] ** 2).sum() / 2
    assert np.abs(horseshoe[:10]).mean() == pytest.approx(1.5, abs=0.3)


def test_huber_holds_its_level_and_beats_least_squares_under_heavy_tails():
    rng, n = np.random.default_rng(0), 200
    arm, markers = np.arange(n) % 2, rng.standard_normal((500, n, 1))
    values = 0.25 * markers[:20].sum(axis=0)[:, 0] + rng.standard_cauchy(n)
    outcome = Outcome(values, np.zeros(n, dtype=bool), arm, 0 * arm)
    huber, linear = (
        resolve("test", name).fit(outcome, np.ones((n, 1)), markers[..., :0], markers)
        for name in ("huber", "linear")
    )
    assert np.mean(huber.p_value[20:] < 0.05) < 0.08
    assert np.median(huber.standard_error) < np.median(linear.standard_error) / 3
    assert np.mean(np.abs(huber.estimate[20:]) < 1.96 * huber.standard_error[20:]) > 0.92


def test_huber_gives_no_answer_for_a_term_that_adds_nothing():
    rng = np.random.default_rng(0)
    arm, marker = np.arange(60) % 2, rng.standard_normal((1, 60, 1))
    outcome = Outcome(rng.standard_normal(60), np.zeros(60, dtype=bool), arm, 0 * arm)
    fit = resolve("test", "huber").fit(outcome, np.ones((60, 1)), marker, 2 * marker + 1)
    assert all(np.isnan(part).all() for part in fit)
