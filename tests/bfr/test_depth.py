"""Counts with a size factor."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import latentia as lt
from validation import bfr_cases as cases


def test_size_factors_keep_depth_out_of_the_factors():
    truth = lt.simulate_studies(100, 80, 2, random_state=0)
    (counts, depth), design = cases.with_counts(truth, 30, 0), cases.design_of(truth)
    model = lt.BFR(types="count").fit(counts.X, size_factor=depth * 1e6, **design)
    assert model.n_factors_ == 2
    assert cases.recovered(truth, model) > 0.9
    assert cases.fit(counts, types="count").scores_.corrwith(np.log(depth)).abs().max() > 0.8
    corrected = model.correct(counts.X, size_factor=depth * 1e6, **design)
    assert (corrected.dtypes == "int64").all()
    assert np.polyfit(np.log(depth), np.log(corrected.sum(axis=1)), 1)[0] == pytest.approx(
        1, abs=0.15
    )
    for X, size, message in (
        (counts.X, depth * (depth.index != "s3"), "positive number.*'s3'"),
        (truth.X, depth, "no column of that type"),
    ):
        with pytest.raises(lt.InputError, match=message):
            lt.BFR().fit(X, size_factor=size)
    with pytest.raises(lt.InputError, match="fitted with size_factor"):
        model.transform(counts.X, **design)


@pytest.mark.filterwarnings("ignore:Fitted as counts")
def test_beside_a_size_factor_rare_genes_are_counts_and_ages_are_not():
    truth, rng = lt.simulate_studies(100, 40, 2, random_state=0), np.random.default_rng(0)
    counts, depth = cases.with_counts(truth, 30, 0)
    X = counts.X.assign(rare=(rng.random(100) < 0.1) * 1, age=rng.integers(50, 70, 100))
    with pytest.warns(lt.LatentiaWarning, match="do not grow with size_factor: 'age'"):
        types = lt.BFR().fit(X, size_factor=depth).types_
    assert (types["rare"], types["age"], types["x1"]) == ("count", "real", "count")


def test_depth_is_no_factor_of_low_counts(tmp_path):
    truth = lt.simulate_studies(240, 2000, 3, n_batches=3, random_state=0)
    counts, depth = cases.with_counts(truth, 1, 0)
    X, old, design = counts.X, truth.batch != "study3", cases.design_of(truth)
    design["size_factor"] = depth
    model = lt.BFR(types="count").fit(X[old], **design)
    assert model.n_factors_ == 3
    assert list(model.coef_) == ["dose", "log(size_factor)", "log(size_factor)^2"]
    model.save(tmp_path / "fit")
    model = lt.load(tmp_path / "fit")
    scores = model.adapt(X[~old], **design).transform(X, **design)
    assert_allclose(scores[old], model.scores_, atol=1e-5)
    assert scores.corrwith(np.log(depth)).abs().max() < 0.15


def test_a_depth_that_the_design_explains_gets_no_term():
    truth = lt.simulate_studies(60, 40, 2, random_state=0)
    counts, depth = cases.with_counts(truth, 30, 0)
    by_batch = depth.groupby(truth.batch).transform("first")
    for size, covariates in ((by_batch, truth.covariates), (depth, np.log(depth).rename("dose"))):
        model = lt.BFR(types="count")
        model.fit(counts.X, batch=truth.batch, covariates=covariates, size_factor=size)
        assert list(model.coef_) == ["dose"]
