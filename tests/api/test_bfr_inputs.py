"""Awkward inputs, each with the behaviour that a user should get."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import latentia as lt


def test_metadata_is_matched_by_id(studies, bfr):
    meta = studies.covariates.assign(batch=studies.batch).iloc[::-1].copy()
    meta.loc["extra"] = [np.nan, "other"]
    other = lt.BFR().fit(studies.X, batch=meta["batch"], covariates=meta[["dose"]])
    pd.testing.assert_frame_equal(other.scores_, bfr.scores_)


@pytest.mark.parametrize(
    "recode",
    [
        lambda b: b.astype(pd.CategoricalDtype(["unused", "study3", "study2", "study1"])),
        lambda b: b.str[-1].astype("Int64") - 2,
        pd.get_dummies,
    ],
)
def test_any_coding_of_the_batch_gives_the_same_fit(studies, bfr, recode):
    other = lt.BFR().fit(studies.X, batch=recode(studies.batch), covariates=studies.covariates)
    assert_allclose(other.scores_, bfr.scores_, atol=1e-8)


def test_text_and_boolean_covariates_are_encoded(studies):
    rng = np.random.default_rng(0)
    extra = studies.covariates.assign(
        site=rng.choice(["a", "b", "c"], 90), old=rng.random(90) < 0.5
    )
    X = studies.X.add(5.0 * (extra["site"] == "c"), axis=0)
    coef = lt.BFR().fit(X, batch=studies.batch, covariates=extra).coef_
    assert list(coef) == ["dose", "site[b]", "site[c]", "old"]
    assert coef.mean().to_numpy()[1:] == pytest.approx([0, 5, 0], abs=0.6)


@pytest.mark.parametrize("method", ["variational", "em"])
def test_a_batch_of_one_is_pooled_and_named(studies, method):
    batch = studies.batch.mask(studies.batch.index == "s1", "alone")
    with pytest.warns(lt.LatentiaWarning, match="'alone' have one sample.*pooled"):
        model = lt.BFR(5, method=method).fit(studies.X, batch=batch)
    noise = model.noise_variance_
    others = noise.drop(columns="alone")
    assert noise["alone"].between(others.min(axis=1), others.max(axis=1)).all()
    assert np.isfinite(model.correct(studies.X, batch=batch)).all(axis=None)


def test_constant_and_empty_columns_are_kept_and_named(studies, design, bfr):
    X = studies.X.assign(same=0.1, nothing=np.nan)
    with pytest.warns(lt.LatentiaWarning) as caught:
        model = lt.BFR().fit(X, **design)
    assert [str(note.message).split("'")[1] for note in caught] == ["nothing", "same"]
    assert_allclose(model.scores_, bfr.scores_, atol=1e-9)
    pd.testing.assert_frame_equal(model.correct(X, **design).iloc[:, -2:], X.iloc[:, -2:])
    assert model.reconstruct(X, **design)["nothing"].isna().all()


def test_a_variable_that_one_batch_filled_with_zeros_is_named(studies, design):
    X = studies.X.assign(x7=studies.X["x7"].mask(studies.batch == "study2", 0))
    with pytest.warns(lt.LatentiaWarning, match="'x7' are constant in the batch 'study2'"):
        lt.BFR().fit(X, **design)


@pytest.mark.filterwarnings("ignore:.*outlying sample")
def test_counts_are_refused_unless_declared_real(studies, design):
    counts = np.random.default_rng(0).poisson(np.exp(studies.X / 3))
    with pytest.raises(lt.InputError, match="raw counts"):
        lt.BFR().fit(counts, **design)
    assert lt.BFR(types="real").fit(counts, **design).n_factors_ > 0


def test_unlogged_intensities_give_the_factors_of_their_logs(studies, design, bfr):
    with pytest.warns(lt.LatentiaWarning, match="fitted as positive"):
        model = lt.BFR().fit(np.exp(studies.X), **design)
    assert model.n_factors_ == 3
    assert all(model.scores_.corrwith(f).max() > 0.97 for _, f in bfr.scores_.items())


def test_batches_passed_as_y_are_pointed_out(studies):
    with pytest.warns(lt.LatentiaWarning, match="pass it as batch="):
        lt.BFR().fit(studies.X, studies.batch)


def with_cell(table, value):
    table = table.astype(object if isinstance(value, str) else float)
    table.iloc[3, 0] = value
    return table


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda s: {"batch": s.X.index.to_series(name="id")}, "'id' has 90 labels"),
        (lambda s: {"batch": s.batch.iloc[2:]}, "no entry for 2.*'s1', 's2'"),
        (lambda s: {"batch": s.batch.reset_index(drop=True)}, "no ID in common"),
        (lambda s: {"batch": s.batch.to_numpy()[1:]}, "89 entries but X has 90"),
        (
            lambda s: {"batch": s.batch[::-1].to_numpy(), "covariates": s.covariates[::-1]},
            "in another order",
        ),
        (lambda s: {"batch": "study"}, "a value for each sample"),
        (lambda s: {"batch": s.batch.mask(s.X.index == "s4")}, "missing.*'s4'"),
        (lambda s: {"batch": s.batch.mask(s.X.index == "s4", "Study1 ")}, "'Study1 ', 'study1'"),
        (
            lambda s: {"covariates": (s.batch == "study1").rename("lab")},
            "'lab' is confounded with the batch",
        ),
        (
            lambda s: {"covariates": s.covariates.eval("mg = 3 * dose + 1")},
            "'mg' is confounded with 'dose'",
        ),
        (lambda s: {"covariates": with_cell(s.covariates, np.nan)}, "'dose' is missing.*'s4'"),
        (lambda s: {"covariates": with_cell(s.covariates, "n/a")}, "'dose' is missing.*'s4'"),
        (lambda s: {"covariates": with_cell(s.covariates, "<0.5")}, "'<0.5' in the rows 's4'"),
        (lambda s: {"covariates": s.X.index.to_series()}, "looks like an ID"),
        (lambda s: {"X": with_cell(s.X, np.inf)}, "infinite.*'x1'.*'s4'"),
        (lambda s: {"X": with_cell(s.X, "<0.5")}, "'x1'.*'<0.5' in the rows 's4'"),
        (lambda s: {"X": s.X.T}, "samples in X's rows"),
        (lambda s: {"X": s.X["x1"]}, "must be a table"),
        (lambda s: {"X": s.X * 0 + 0.5}, "No variable varies"),
    ],
)
def test_bad_data_is_refused_by_name(studies, design, change, message):
    with pytest.raises(lt.InputError, match=message):
        lt.BFR().fit(**{"X": studies.X} | design | change(studies))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda s: {"batch": None}, "need batch=.*adapt"),
        (lambda s: {"batch": s.batch.replace("study1", "new")}, "not seen: 'new'.*adapt"),
        (lambda s: {"covariates": None}, "covariates 'dose'"),
        (lambda s: {"X": s.X.drop(columns="x9")}, "lacks.*'x9'"),
        (lambda s: {"X": s.X.assign(more=1.5)}, "not fitted: 'more'"),
    ],
)
def test_unusable_new_rows_are_refused(studies, design, bfr, change, message):
    with pytest.raises(lt.InputError, match=message):
        bfr.transform(**{"X": studies.X} | design | change(studies))


@pytest.mark.parametrize(
    "setting",
    [
        {"n_factors": 0},
        {"n_factors": 2.5},
        {"method": "vb"},
        {"noise": True},
        {"tol": -1},
        {"scale": False},
        {"init": {"loadings": np.ones((3, 2))}, "method": "em"},
        {"init": {"sigma": 1}, "method": "em"},
    ],
)
def test_bad_settings_are_named(studies, setting):
    with pytest.raises(lt.InputError, match=next(iter(setting))):
        lt.BFR(**setting).fit(studies.X)


def test_a_job_too_large_is_refused_with_its_memory():
    with pytest.raises(lt.InputError, match="GB"):
        lt.BFR().fit(np.broadcast_to(0.5, (300_000, 200_000)))


def test_a_factor_that_is_one_noisy_sample_is_named(studies, design):
    X = studies.X.copy()
    X.loc["s7"] += np.random.default_rng(0).normal(0, 6, 60)
    with pytest.warns(lt.LatentiaWarning, match="one outlying sample, among 's7'"):
        assert lt.BFR().fit(X, **design).n_factors_ == 4
