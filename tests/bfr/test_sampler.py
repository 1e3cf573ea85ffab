from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import latentia as lt
from latentia.bfr.methods import conditionals, gibbs
from latentia.bfr.methods.chains import alignment
from latentia_plugins.priors.mom import Mom
from validation import bfr_cases as cases
from validation.bfr_sampler import PROPER, covered, geweke

QUICK = {"method": "gibbs", "n_sweeps": 300, "n_chains": 2, "random_state": 0}


@pytest.mark.parametrize(
    ("prior", "kind"), [*((prior, None) for prior in PROPER), ("mom", "ordinal"), ("mom", "count")]
)
def test_the_joint_distribution_is_kept(prior, kind):
    assert geweke(prior, kind, 250, seed=1) < 4


def test_a_wrong_draw_fails_that_test():
    class Overconfident(Mom):
        def draw(self, a, b, *rest):
            return super().draw(2 * a, 2 * b, *rest)

    assert geweke(Overconfident(), None, 250, seed=1) > 4


def test_effects_that_are_not_drawn_fail_it_too(monkeypatch):
    def mode(state, moments, prior, rng):
        return conditionals.update_effects(state, moments, prior)

    monkeypatch.setattr(gibbs, "update_effects", mode)
    assert geweke("gaussian", None, 250, seed=1) > 4


@pytest.mark.parametrize("share", [0, 0.2])
def test_intervals_cover_the_truth(share):
    truth = lt.simulate_studies(150, 120, 4, random_state=2)
    model = cases.fit(cases.with_gaps(truth, share, 0), **QUICK | {"n_sweeps": 600})
    assert 0.85 < covered(model, truth.mean) < 0.95
    known = {
        "coef": np.repeat([[-2], [2]], 60, axis=0),
        "batch_effects": np.array([2, 0]),
        "noise_variance": truth.noise_variance,
    }
    for quantity, value in known.items():
        lower, upper = model.credible_interval(quantity)
        assert 0.8 < ((lower <= value) & (value <= upper)).mean(axis=None) <= 0.99
    for quantity in ("loadings", "scores"):
        lower, upper = model.credible_interval(quantity, 0.99)
        estimate = getattr(model, f"{quantity}_")
        assert ((lower < estimate) & (estimate < upper)).mean(axis=None) > 0.99
    assert min(cases.support_scores(model, truth)[:2]) > 0.97
    assert model.diagnostics()["r_hat"].max() < 1.1


@pytest.mark.parametrize("sparse", [True, False])
def test_draws_are_aligned(sparse):
    rng = np.random.default_rng(0)
    reference = rng.standard_normal((4, 50))
    permutation = np.eye(4)[[2, 0, 3, 1]] * [1, -1, -1, 1]
    draw = (permutation if sparse else np.linalg.qr(rng.standard_normal((4, 4))).Q) @ reference
    assert_allclose(alignment(draw, reference, sparse) @ draw, reference, atol=1e-10)


@pytest.mark.filterwarnings("ignore:The chains disagree")
def test_the_seed_decides_and_draws_are_saved(studies, tmp_path):
    mixed, options = cases.with_types(studies, ["real", "ordinal"])
    options |= QUICK | {"n_sweeps": 40}
    one, two = (cases.fit(mixed, n_jobs=jobs, **options) for jobs in (1, 2))
    other = cases.fit(mixed, **options | {"random_state": 1})
    assert one.loadings_.equals(two.loadings_)
    assert not one.loadings_.equals(other.loadings_)
    one.save(tmp_path / "fit")
    one.report(tmp_path / "report.html")
    assert "R-hat" in (tmp_path / "report.html").read_text()
    loaded = lt.load(tmp_path / "fit")
    pd.testing.assert_frame_equal(loaded.credible_interval().upper, one.credible_interval().upper)
    assert loaded.to_arviz().posterior["loadings"].shape == (2, 20, 3, 60)


def test_short_chains_are_pointed_out(studies):
    with pytest.warns(lt.LatentiaWarning, match="chains disagree"):
        cases.fit(studies, **QUICK | {"n_sweeps": 16})


def test_noise_has_no_factors_but_has_intervals(studies):
    noise = replace(studies, X=studies.X - studies.mean)
    model = cases.fit(noise, **QUICK)
    assert model.n_factors_ == 0
    assert 0.85 < covered(model, np.zeros(noise.X.shape)) < 0.95
    assert model.credible_interval("loadings").lower.shape == (60, 0)


def test_only_the_sampler_has_intervals(bfr):
    with pytest.raises(lt.InputError, match='method="gibbs"'):
        bfr.credible_interval()
