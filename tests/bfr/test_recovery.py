import numpy as np
import pytest

import latentia as lt
from latentia.simulate.studies import band_loadings
from validation import bfr_cases as cases


def test_the_published_designs_have_their_published_sizes():
    assert [band_loadings(p).sum() for _, p, _ in cases.PUBLISHED] == [330, 650, 1300, 1940]


@pytest.mark.parametrize(("n", "p", "batches"), cases.PUBLISHED)
def test_published_designs(n, p, batches):
    truths = [lt.simulate_studies(n, p, n_batches=batches, random_state=s) for s in (71, 72, 73)]
    fits = [(cases.fit(truth), truth) for truth in truths]
    assert [model.n_factors_ for model, _ in fits] == [10] * 3
    assert np.mean([cases.mean_error(*f) / cases.yardstick(f[1]) for f in fits]) < 1.05
    precision, recall, size = np.mean([cases.support_scores(*f) for f in fits], axis=0)
    assert min(precision, recall) > 0.95
    assert size == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("prior", ["spike_slab", "laplace", "laplace_mom"])
def test_other_sparse_priors(prior):
    truth = lt.simulate_studies(100, 1000, n_batches=0, random_state=74)
    assert cases.mean_error(cases.fit(truth, prior=prior), truth) < 1.15 * cases.yardstick(truth)


@pytest.mark.parametrize("name", cases.SHAPES)
def test_other_shapes(name):
    rng = np.random.default_rng(75)
    truth = lt.simulate_studies(**cases.SHAPES[name](rng), random_state=rng)
    model = cases.fit(truth)
    assert model.n_factors_ == truth.loadings.shape[1]
    assert cases.mean_error(model, truth) <= cases.pca_error(truth)
    if not name.startswith("dense"):
        assert np.abs(cases.match(model, truth)[1]).min() > 0.93


def test_a_factor_of_large_loadings_is_not_called_spike():
    truth = lt.simulate_studies(loadings=np.ones((100, 1)), random_state=76)
    assert (cases.fit(truth).inclusion_ > 0.5).all(axis=None)


@pytest.mark.parametrize(("n", "p"), [(200, 250), (25, 1500), (400, 12)])
def test_pure_noise_has_no_factors(n, p):
    truth = lt.simulate_studies(n, p, 0, random_state=77)
    model = cases.fit(truth)
    assert model.scores_.shape == (n, 0)
    assert model.summary().startswith("No factors were found")


def test_effects_and_noise_are_estimated():
    truth = lt.simulate_studies(600, 100, 3, random_state=78)
    model = cases.fit(truth)
    assert model.coef_["dose"].to_numpy() == pytest.approx(np.repeat([-2, 2], 50), abs=0.3)
    assert model.batch_effects_.mean().to_numpy() == pytest.approx([2, 0], abs=0.2)
    assert model.noise_variance_.mean().to_numpy() == pytest.approx([0.5, 0.75], rel=0.03)
    shared = cases.fit(truth, noise="shared").noise_variance_
    assert shared["study1"].equals(shared["study2"])
    assert shared["study1"].mean() == pytest.approx(0.625, rel=0.04)
