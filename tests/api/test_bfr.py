import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import latentia as lt
from validation import bfr_cases as cases


def test_transform_of_the_training_rows_is_scores(studies, design, bfr):
    pd.testing.assert_frame_equal(bfr.transform(studies.X, **design), bfr.scores_)
    pd.testing.assert_frame_equal(clone(bfr).fit_transform(studies.X, **design), bfr.scores_)


def test_new_rows_may_come_from_one_batch_with_columns_reordered(studies, design, bfr):
    rows = studies.X[studies.batch == "study2"].iloc[::-1, ::-1]
    assert_allclose(bfr.transform(rows, **design), bfr.scores_.loc[rows.index], atol=1e-12)
    whole = bfr.correct(studies.X, **design)
    pd.testing.assert_frame_equal(bfr.correct(rows, **design), whole.loc[rows.index, rows.columns])


def test_the_attributes_add_up_to_the_reconstruction(studies, design, bfr):
    parts = bfr.scores_ @ bfr.loadings_.T + studies.covariates @ bfr.coef_.T
    parts += bfr.batch_effects_[studies.batch].T.to_numpy()
    assert_allclose(bfr.reconstruct(studies.X, **design), parts, atol=1e-10)


def test_score_samples_is_a_normal_density(studies, design, bfr):
    model, rows = bfr.fitted_.result.model, studies.batch == "study1"
    noise = bfr.noise_variance_["study1"] + model.loading_variance.sum(axis=0) * model.scale**2
    covariance = bfr.loadings_ @ bfr.loadings_.T + np.diag(noise * (1 + 1 / rows.sum()))
    residual = (studies.X - studies.covariates @ bfr.coef_.T - bfr.batch_effects_["study1"])[rows]
    expected = stats.multivariate_normal(cov=covariance).logpdf(residual)
    assert_allclose(bfr.score_samples(studies.X, **design)[rows], expected)


def test_a_small_noisy_batch_shifted_by_ten_deviations_is_fully_corrected():
    truth = lt.simulate_studies(206, 300, 5, n_batches=0, random_state=1)
    small = np.arange(206) >= 200
    X = truth.X.copy()
    X[small] += 10 * X.std() + 2 * (X - truth.mean)[small]
    corrected = lt.BFR().fit(X, batch=small).correct(X, batch=small)
    assert_allclose(corrected[small].mean(), corrected[~small].mean(), atol=0.02)
    noise = (corrected - truth.mean).groupby(small).var().mean(axis=1)
    assert noise[True] / noise[False] == pytest.approx(1, abs=0.25)  # it was 9


def test_correct_keeps_the_covariates_effect(studies, design, bfr):
    again = lt.BFR().fit(bfr.correct(studies.X, **design), **design)
    assert_allclose(again.coef_, bfr.coef_, atol=0.03)
    assert np.ptp(again.batch_effects_, axis=1).max() < 0.05


@pytest.mark.parametrize("method", ["variational", "em"])
@settings(max_examples=6)
@given(st.integers(0, 10**6))
def test_units_change_nothing_but_units(method, seed):
    rng = np.random.default_rng(seed)
    truth = lt.simulate_studies(80, 50, 3, random_state=rng)
    design, unit = cases.design_of(truth), 10 ** rng.uniform(-100, 100, 50)
    offset = unit * rng.uniform(-1e6, 1e6, 50)
    X = truth.X * unit + offset
    plain, scaled = (lt.BFR(5, method=method).fit(data, **design) for data in (truth.X, X))
    assert_allclose(scaled.scores_, plain.scores_, atol=1e-6)
    assert_allclose(scaled.loadings_.T / unit, plain.loadings_.T, atol=1e-6)
    assert_allclose(
        (scaled.correct(X, **design) - offset) / unit, plain.correct(truth.X, **design), atol=1e-6
    )
    shift = scaled.score(X, **design) - plain.score(truth.X, **design)
    assert shift == pytest.approx(-np.log(unit).sum(), abs=1e-4)


def test_covariate_units_and_the_order_of_rows_and_columns_do_not_matter(studies, design, bfr):
    X = studies.X.sample(frac=1, random_state=0).sample(frac=1, random_state=0, axis=1)
    other = lt.BFR().fit(X, batch=studies.batch, covariates=studies.covariates * 1e-9 + 1e-3)
    assert_allclose(other.scores_.loc[studies.X.index], bfr.scores_, atol=1e-6)


def test_factors_come_largest_first_with_their_large_loadings_positive():
    loadings = np.kron(np.eye(3), np.ones((20, 1))) * [-0.6, 2, -1]
    found = cases.fit(lt.simulate_studies(300, loadings=loadings, random_state=2)).loadings_
    assert_allclose(
        found.to_numpy().reshape(3, 20, 3).mean(axis=1), np.abs(loadings[::20, [1, 2, 0]]), atol=0.2
    )


def test_arrays_in_give_arrays_out_and_the_input_is_untouched(studies, bfr):
    x = np.asfortranarray(studies.X)
    x.flags.writeable = False
    design = {"batch": list(studies.batch), "covariates": studies.covariates["dose"].to_numpy()}
    model = lt.BFR().fit(x, **design)
    assert isinstance(model.loadings_, np.ndarray)
    assert_allclose(model.transform(x, **design), bfr.scores_, atol=1e-9)


def test_dtypes_come_back(studies, design):
    X = studies.X.astype({"x1": "float32", "x2": "Float64"})
    assert lt.BFR().fit(X, **design).correct(X, **design).dtypes.equals(X.dtypes)


@pytest.mark.filterwarnings("ignore::latentia.LatentiaWarning")
@pytest.mark.parametrize("method", ["variational", "em"])
@given(st.integers(1, 12), st.integers(1, 8), st.integers(1, 3), st.booleans(), st.integers(0, 999))
def test_a_tiny_table_gives_finite_results_or_our_own_error(method, n, p, batches, copy, seed):
    rng = np.random.default_rng(seed)
    x, batch = rng.standard_t(2, (n, p)), rng.integers(batches, size=n)
    x[:, -1] = x[:, 0] if copy else x[:, -1]
    try:
        model = lt.BFR(method=method).fit(x, batch=batch)
    except lt.InputError as error:
        assert "too few" in str(error) or "sample ID" in str(error)
    else:
        assert np.isfinite(model.correct(x, batch=batch)).all()
        assert np.isfinite(model.score_samples(x, batch=batch)).all()


def test_an_unfitted_model_says_so(studies):
    with pytest.raises(NotFittedError):
        lt.BFR().transform(studies.X)
