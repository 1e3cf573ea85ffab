import numpy as np
import pandas as pd
import pytest

import latentia as lt
from latentia.glfm.sampler import moves
from latentia.glfm.sampler.collapsed import fit_of
from validation import glfm_cases as cases

pytestmark = pytest.mark.filterwarnings("ignore:The chains disagree")


@pytest.mark.parametrize(
    ("size", "prior"),
    [
        ((180, 72, 5), "gaussian"),
        ((1000, 48, 6), "gaussian"),
        ((200, 48, 3), "mom"),
        ((200, 48, 3), "laplace"),
    ],
)
def test_planted_features_are_found(size, prior):
    truth = lt.simulate_table(*size, random_state=31)
    model = lt.GLFM(prior=prior, n_sweeps=200, n_chains=2, random_state=0).fit(truth.table)
    found, spurious = cases.recovery(model.membership_, truth.membership)
    assert (found.min() > 0.9, spurious) == (True, 0)
    assert model.types_ == truth.types


def test_the_toy_images():
    x, z = cases.toy_images(32)
    model = lt.GLFM(n_sweeps=300, random_state=0).fit(x)
    assert model.n_features_ == 4
    assert cases.recovery(model.membership_, z)[0].min() > 0.9


@pytest.mark.parametrize("shape", [(200, 24), (30, 600)])
def test_pure_noise_has_no_features(shape):
    table = lt.simulate_table(*shape, 0, random_state=33).table
    model = lt.GLFM(n_sweeps=400, random_state=0).fit(table)
    assert model.summary().startswith("No latent features")


@pytest.mark.parametrize("fault", ["split", "nested"])
def test_the_moves_repair_what_flips_cannot(fault):
    truth = lt.simulate_table(400, 30, 2, kinds=["real"], missing=0, random_state=34)
    model, state, rng = cases.at_truth(truth)
    a, b = truth.membership.T
    half = rng.random(400) < 0.5
    columns = [a * half, a * ~half, b] if fault == "split" else [a, a ^ b]
    fit = fit_of(model, state).with_features(np.column_stack([np.ones(400), *columns]))
    for move in moves.MOVES * 100:
        fit = move(fit, rng)
    assert fit.z.shape[1] == 3
    assert np.abs(cases.recovery(fit.z[:, 1:], truth.membership)[0]).min() > 0.99


def test_there_is_no_cap_on_features():
    rng = np.random.default_rng(35)
    z = rng.random((600, 40)) < 0.15
    x = z @ rng.normal(0, 1.5, (40, 150)) + rng.standard_normal((600, 150))
    assert lt.GLFM(n_sweeps=40, n_chains=1, random_state=0).fit(x).n_features_ == 40


def test_thresholds_move_freely_in_a_long_table():
    truth = lt.simulate_table(4000, 12, 1, kinds=["real", "ordinal"], density=1, random_state=36)
    fit = lt.GLFM(n_sweeps=300, n_chains=1, random_state=0).fit(truth.table).fitted_.result
    gaps = np.diff(fit.chains[0].parameters[1]["cuts"][..., 1:4], axis=2)
    assert np.median(gaps.mean(axis=0), axis=0) == pytest.approx([1.2, 1.5], abs=0.08)


def test_censoring_does_not_shorten_the_times():
    rng = np.random.default_rng(37)
    time = np.exp(rng.normal(3, 1, 1500))
    table = pd.DataFrame({"t": np.minimum(time, 20), "e": time < 20, "x": rng.normal(size=1500)})
    table.loc[:49, "t"] = np.nan
    model = lt.GLFM(events={"t": "e"}, n_sweeps=200, n_chains=2, random_state=0).fit(table)
    own = model._filled_from_features(quantile=0.84)
    assert own["t"][:50].median() == pytest.approx(np.exp(4), rel=0.25)
    # A gap in the table is a recorded time, which ends at 20 without an event.
    assert (model.impute()["t"][:50] > 19).equals(~table["e"][:50].rename("t"))
