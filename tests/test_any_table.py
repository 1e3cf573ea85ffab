"""Any small table gives finite results or a clear refusal, and its presentation changes nothing."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import latentia as lt
from latentia.contracts import FitError
from validation import bfr_cases as cases
from validation.trial_cases import ROLES

pytestmark = pytest.mark.filterwarnings("ignore::latentia.LatentiaWarning")

COLUMNS = {
    "normal": lambda y, rng: y,
    "row number": lambda y, rng: np.arange(len(y)) / 7,
    "huge": lambda y, rng: y * 1e120 + 1e122,
    "tiny": lambda y, rng: np.exp(y) * 1e-120,
    "outlier": lambda y, rng: np.append(y[1:], 1e9),
    "constant": lambda y, rng: 0 * y + 0.5,
    "once": lambda y, rng: np.arange(len(y)) == 0,
    "binary": lambda y, rng: y > 0,
    "count": lambda y, rng: rng.poisson(np.exp(y)),
    "mostly zero": lambda y, rng: np.maximum(y - 1, 0),
    "labels": lambda y, rng: np.array(["a", "b", "c"])[np.searchsorted([-0.5, 0.5], y)],
    "ordered": lambda y, rng: pd.Categorical(np.round(y), ordered=True),
}


@st.composite
def tables(draw, least_rows=1):
    n, rng = draw(st.integers(least_rows, 40)), np.random.default_rng(draw(st.integers(0, 10**6)))
    signal, noise = rng.standard_normal(n), draw(st.sampled_from([0, 0.3, 3]))
    kinds = draw(st.lists(st.sampled_from(list(COLUMNS)), min_size=1, max_size=8))
    table = pd.DataFrame(
        {
            f"{kind} {j}": COLUMNS[kind](
                (signal + noise * rng.standard_normal(n)) / (1 + noise), rng
            )
            for j, kind in enumerate(kinds)
        }
    )
    gaps = rng.random(table.shape) < draw(st.sampled_from([0, 0, 0.2, 0.8]))
    return table.astype(dict.fromkeys(table.select_dtypes(bool), "boolean")).mask(gaps)


def unless_refused(fit, *arguments, **options):
    """A refusal of the input is fine. A fit that starts and then breaks down is not."""
    try:
        return fit(*arguments, **options)
    except lt.InputError as error:
        assert not isinstance(error, FitError), error
        return None


def is_finite(values):
    return np.isfinite(np.asarray(values, dtype=float)).all()


def keeps_every_cell(result, table):
    numbers = result.select_dtypes("number").astype(float)
    return (result.notna() | table.isna()).all(axis=None) and not np.isinf(numbers).any(axis=None)


@settings(max_examples=150)
@given(
    table=tables(),
    batches=st.integers(1, 4),
    covariate=st.booleans(),
    method=st.sampled_from(["variational", "em", "gibbs"]),
    prior=st.sampled_from(["mom", "gaussian", "laplace", "flat"]),
)
def test_bfr(table, batches, covariate, method, prior):
    rng = np.random.default_rng(0)
    design = {"batch": rng.integers(batches, size=len(table))}
    design["covariates"] = rng.standard_normal(len(table)) if covariate else None
    model = lt.BFR(
        4, method=method, prior=prior, max_iter=60, n_sweeps=10, n_chains=1, random_state=0
    )
    if not unless_refused(model.fit, table, **design):
        return
    assert is_finite(model.scores_) and is_finite(model.loadings_)
    assert is_finite(model.score_samples(table, **design))
    assert keeps_every_cell(model.correct(table, **design), table)
    assert keeps_every_cell(model.impute(table, **design), table)


@settings(max_examples=30)
@given(table=tables(), prior=st.sampled_from(["gaussian", "mom"]))
def test_glfm(table, prior):
    model = lt.GLFM(prior=prior, n_sweeps=10, n_chains=1, random_state=0)
    if unless_refused(model.fit, table):
        assert is_finite(model.membership_) and is_finite(model.weights_)
        assert is_finite(model.score_samples(table.iloc[:3]))
        assert model.impute()[list(model.types_)].notna().all(axis=None)


@settings(max_examples=40)
@given(table=tables(least_rows=10), outcome=st.sampled_from(list(COLUMNS)), timed=st.booleans())
def test_trials(table, outcome, timed):
    rng = np.random.default_rng(0)
    table["arm"] = np.array(["placebo", "drug"])[np.arange(len(table)) % 2]
    table["outcome"], roles = COLUMNS[outcome](rng.standard_normal(len(table)), rng), dict(ROLES)
    if timed:
        table["event"], roles["event"] = rng.random(len(table)) < 0.5, "event"
    if found := unless_refused(lt.find_biomarkers, table, random_state=0, **roles):
        for markers in (found.predictive, found.prognostic):
            assert (markers["p_value"].between(0, 1) | (markers["note"] != "")).all()
            assert not (markers["selected"] & markers["q_value"].isna()).any()
    model = lt.CIBP(n_sweeps=10, n_chains=1, random_state=0)
    if unless_refused(model.fit, table, **roles):
        assert is_finite(model.membership_)


def disguised(table, seed, keep=()):
    """Rows and columns shuffled, labels respelt, and measurements in other units."""
    rng = np.random.default_rng(seed)
    table = table.iloc[rng.permutation(len(table)), rng.permutation(table.shape[1])].copy()
    for name, column in table.drop(columns=list(keep)).items():
        if isinstance(column.dtype, pd.CategoricalDtype):
            table[name] = column.cat.rename_categories(lambda label: f"{label[::-1]}!")
        elif column.dtype == float:
            table[name] = column * 10 ** rng.uniform(-6, 6)
    return table


@settings(max_examples=5)
@given(seed=st.integers(0, 10**6))
def test_presentation_does_not_change_the_factors(seed):
    truth = lt.simulate_studies(150, 42, 2, random_state=seed)
    mixed, options = cases.with_types(truth, [k for k in cases.KINDS if k != "categorical"])
    X, design = mixed.X, cases.design_of(truth)
    model, other = (lt.BFR(**options).fit(each, **design) for each in (X, disguised(X, seed)))
    assert_allclose(other.scores_.loc[X.index], model.scores_, atol=1e-4)


@settings(max_examples=3)
@given(seed=st.integers(0, 10**6))
def test_presentation_does_not_change_the_features(seed):
    table = lt.simulate_table(300, 36, 3, strength=2.5, random_state=seed).table
    fits = [
        lt.GLFM(n_sweeps=200, n_chains=2, random_state=0).fit(t)
        for t in (table, disguised(table, seed))
    ]
    first, second = (fit.membership_.loc[table.index, fit.membership_.mean() > 0.1] for fit in fits)
    assert first.shape == second.shape
    assert all(second.corrwith(column).abs().max() > 0.9 for _, column in first.items())


@settings(max_examples=4)
@given(seed=st.integers(0, 10**6))
def test_presentation_does_not_change_the_markers(seed):
    table = lt.simulate_trial(400, 30, missing=0.05, random_state=seed).table
    first, second = (
        lt.find_biomarkers(t, random_state=0, **ROLES) for t in (table, disguised(table, seed))
    )
    for kind in ("predictive", "prognostic"):
        one, other = (getattr(found, kind)["selected"] for found in (first, second))
        assert set(one.index[one]) == set(other.index[other])
        one, other = (getattr(found, kind)["q_value"].sort_index() for found in (first, second))
        assert_allclose(one, other, rtol=1e-6)
