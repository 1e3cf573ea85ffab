"""Gaps, and columns that are not real."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import latentia as lt
from latentia_plugins.likelihoods.ordinal import Ordinal
from validation import bfr_cases as cases

pytestmark = pytest.mark.filterwarnings("ignore:.*wholly missing in some")


@pytest.mark.parametrize("hide", [cases.with_gaps, cases.with_lacking])
def test_missing_cells_are_filled_near_the_noise_level(hide):
    truth = lt.simulate_studies(200, 250, random_state=11)
    gappy, design = hide(truth, 0.2, 0), cases.design_of(truth)
    model = cases.fit(gappy)
    assert model.n_factors_ == 10
    assert cases.gap_error(model, gappy, truth) < 1.1
    assert_allclose(model.noise_variance_.mean(), [0.5, 0.75], rtol=0.06)
    assert model.impute(gappy.X, **design).mask(gappy.X.isna()).equals(gappy.X)
    assert model.correct(gappy.X, **design).isna().equals(gappy.X.isna())
    assert model.transform(gappy.X, **design).equals(model.scores_)


def test_a_row_with_gaps_is_scored_as_by_a_model_of_its_other_variables(studies, design, bfr):
    rows = cases.with_gaps(studies, 0.4, 0).X
    model, fit = bfr.fitted_.result.model, bfr.fitted_.result
    seen, batch = rows.iloc[0].notna().to_numpy(), fit.design.batch[0]
    noise = model.noise_variance[batch] + model.loading_variance.sum(axis=0)
    covariance = model.loadings.T @ model.loadings
    covariance += np.diag(noise * (1 + 1 / model.batch_sizes[batch]))
    covariance *= np.outer(model.scale, model.scale)
    law = stats.multivariate_normal(model.offset(fit.design)[0, seen], covariance[seen][:, seen])
    assert bfr.score_samples(rows, **design).iloc[0] == pytest.approx(
        law.logpdf(rows.iloc[0, seen])
    )


def test_what_cannot_be_known_is_named(studies):
    X = studies.X.assign(x3=studies.X["x3"].mask(studies.batch == "study2"))
    X.loc["s5"] = np.nan
    with pytest.warns(lt.LatentiaWarning) as caught:
        model = cases.fit(replace(studies, X=X))
    lacking, blank = (str(note.message) for note in caught)
    assert "'x3'" in lacking and "'study2'" in lacking and "'s5' have no values" in blank
    assert (model.scores_.loc["s5"] == 0).all()


def test_units_and_order_do_not_matter_with_gaps(studies):
    gappy = cases.with_lacking(cases.with_gaps(studies, 0.2, 0), 0.1, 0)
    units = np.geomspace(1e-100, 1e100, 60)
    model = cases.fit(gappy)
    other = cases.fit(replace(gappy, X=((gappy.X + 1e4) * units).iloc[::-1, ::-1]))
    assert_allclose(other.scores_.iloc[::-1], model.scores_, atol=1e-5)


@pytest.mark.parametrize("kinds", [cases.KINDS, ["binary"], ["ordinal"], ["count"], ["censored"]])
def test_likelihoods_beat_treating_codes_as_real(kinds):
    truth = lt.simulate_studies(250, 70, 3, random_state=4)
    mixed, options = cases.with_types(truth, kinds)
    model, normal = cases.fit(mixed, **options), cases.fit(cases.as_codes(mixed), types="real")
    assert model.n_factors_ == 3
    assert cases.recovered(truth, model) > cases.recovered(truth, normal) + 0.02


def test_noise_of_any_type_has_no_factors():
    truth = lt.simulate_studies(150, loadings=np.zeros((70, 1)), random_state=3)
    mixed, options = cases.with_types(truth, cases.KINDS)
    assert cases.fit(mixed, **options).n_factors_ == 0


@pytest.fixture(scope="module")
def mixed():
    truth = lt.simulate_studies(400, 42, 2, random_state=6)
    mixed, options = cases.with_types(truth, cases.KINDS)
    X = mixed.X.assign(id=truth.X.index)
    X.iloc[:20, :4] = None
    with pytest.warns(lt.LatentiaWarning, match="IDs or free text: 'id'"):
        model = cases.fit(replace(mixed, X=X), random_state=0, **options)
    return model, X, cases.design_of(truth)


def test_correction_keeps_each_type_and_removes_the_shift(mixed):
    model, X, design = mixed
    corrected = model.correct(X, **design)
    assert corrected.dtypes.equals(X.dtypes)
    assert corrected.isna().equals(X.isna())
    untouched = [name for name in X if name not in model.types_]
    assert corrected[untouched].equals(X[untouched])

    def shifts(table):  # censoring times move with their batch, so they keep a shift
        codes = cases.as_codes(
            replace(lt.simulate_studies(2), X=table.drop(columns=["id", *model.events]).dropna())
        ).X
        return (codes.groupby(design["batch"]).mean().diff().iloc[1] / codes.std()).abs()

    assert shifts(X).mean() > 0.6
    assert shifts(corrected).mean() < 0.08


def test_the_reference_batch_is_left_as_it_was(mixed):
    model, X, design = mixed
    kept = design["batch"] == "study2"
    corrected = model.correct(X, reference="study2", **design)
    pd.testing.assert_frame_equal(corrected[kept], X[kept])
    assert corrected["x1"][~kept].mean() == pytest.approx(X["x1"][kept].mean(), abs=0.2)
    with pytest.raises(lt.InputError, match=r"reference must be one of.*'study1'"):
        model.correct(X, reference="study9", **design)


def test_a_mixed_fit_is_saved_and_reads_columns_in_any_order(mixed, tmp_path):
    model, X, design = mixed
    model.save(tmp_path / "fit")
    loaded, turned = lt.load(tmp_path / "fit"), X.iloc[:, ::-1]
    assert_allclose(loaded.transform(turned, **design), model.scores_)
    filled = loaded.impute(turned, **design)
    assert filled.notna().all(axis=None) and filled.iloc[20:].equals(turned.iloc[20:])
    assert list(loaded.loadings_.index[:5]) == list(X.columns[:5])
    assert loaded.loadings_.index.str.startswith("x6[").sum() == 2


def test_the_density_of_labels_sums_to_one():
    truth = lt.simulate_studies(2000, 3, 1, n_batches=0, random_state=0)
    model = lt.BFR().fit(truth.X > 0)
    patterns = pd.MultiIndex.from_product([[False, True]] * 3, names=truth.X.columns).to_frame()
    assert model.n_factors_ == 1
    assert np.exp(model.score_samples(patterns)).sum() == pytest.approx(1, abs=0.03)


def test_a_likelihood_without_moments_gives_the_same_fit(studies):
    class Bare(Ordinal):
        def moments(self, *arguments):
            return None

    table = cases.with_types(studies, ["ordinal"])[0]
    bare, usual = (cases.fit(table, types=kind) for kind in (Bare(), "ordinal"))
    assert_allclose(bare.scores_, usual.scores_, atol=1e-3)


def test_a_covariate_that_gaps_confound_with_the_batch_is_refused(studies):
    mixed_study = studies.batch == "study1"
    treated = (studies.batch == "study2") | (mixed_study & (np.arange(90) % 2 == 0))
    design = {"batch": studies.batch, "covariates": treated.rename("treated")}
    with pytest.raises(lt.InputError, match="have 'x4', the covariate 'treated' is confounded"):
        lt.BFR().fit(studies.X.assign(x4=studies.X["x4"].mask(mixed_study)), **design)
    lt.BFR().fit(studies.X.assign(x4=studies.X["x4"].where(studies.batch == "study2")), **design)


def test_a_row_is_corrected_alike_in_any_company(mixed):
    model, X, design = mixed
    some = X.iloc[[90, 30, 200]]
    pd.testing.assert_frame_equal(
        model.correct(some, **design), model.correct(X, **design).loc[some.index]
    )
