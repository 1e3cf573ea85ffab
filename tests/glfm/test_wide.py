"""Tables in which most columns are noise."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import latentia as lt
from latentia.encoding.rows import Rows
from latentia.encoding.schema import learn_schema
from latentia.glfm import fit, screen
from latentia.glfm.labelled import doubtful_kinds
from validation.glfm_cases import recovery

pytestmark = pytest.mark.filterwarnings("ignore:The chains disagree")
QUICK = {"n_sweeps": 200, "n_chains": 2, "random_state": 0}
ARMS = {"arm": "arm", "control": "placebo", "outcome": "outcome"}


def rows_of(table):
    schema, cells = learn_schema(pd.DataFrame(table))
    return Rows(schema.blocks, cells)


def linked(table, **options):
    rows = rows_of(table)
    names = [column.name for block in rows.blocks for column in block.columns]
    return pd.Series(screen.linked_columns(rows, **options), names)


def markers(*size, **options):
    return lt.simulate_trial(*size, **options).table.drop(columns=["arm", "outcome"])


@pytest.fixture(scope="module")
def mixed():
    """Two features that move 18 columns of every type, among 150 more, with gaps."""
    truth = lt.simulate_table(250, 18, 2, density=1, random_state=61)
    noise = lt.simulate_table(250, 150, 0, random_state=62).table.add_prefix("noise_")
    return truth, noise.iloc[:, :70].join([truth.table, noise.iloc[:, 70:]])


@pytest.mark.parametrize("prior", ["gaussian", "mom"])
def test_modules_and_a_lone_follower_are_found_among_600_markers(prior):
    trial = lt.simulate_trial(300, 600, missing=0.05, random_state=60)
    table = trial.table.drop(columns=["arm", "outcome"])
    table["m600"] += 0.8 * trial.modules[:, 2]
    model = lt.GLFM(prior=prior, **QUICK).fit(table)
    found, spurious = recovery(model.membership_, trial.modules)
    assert (np.abs(found).min() > 0.8, spurious) == (True, 0)
    assert list(model.weights_) == list(table)
    assert model.weights_["m600"].abs().idxmax() == model.weights_["m11"].abs().idxmax()
    assert f"weights of {(model.weights_ == 0).all().sum()} columns" in model.summary()


def test_columns_without_weights_keep_their_own_distributions(mixed, tmp_path):
    truth, table = mixed
    lt.GLFM(**QUICK).fit(table).save(tmp_path / "fit")
    model = lt.load(tmp_path / "fit")
    assert np.abs(recovery(model.membership_, truth.membership)[0]).min() > 0.9
    assert (model.weights_.filter(like="noise_") == 0).all().mean() > 0.95
    assert not model.impute().isna().any(axis=None)
    assert np.abs(recovery(model.transform(table), truth.membership)[0]).min() > 0.9
    for name in table.filter(regex="noise_(binary|ordinal|categorical).$"):
        shares = table[name].value_counts(normalize=True)
        assert model.predictive(name, "00", shares.index).to_numpy() == pytest.approx(
            shares.to_numpy(), abs=0.03
        )


def test_an_ordinary_table_is_fitted_as_without_the_screen(monkeypatch):
    table = lt.simulate_table(150, 48, 3, random_state=63).table
    model = lt.GLFM(n_sweeps=20, n_chains=2, random_state=0)
    screened = model.fit(table).weights_
    monkeypatch.setattr(fit, "linked_columns", lambda _: np.ones(48, dtype=bool))
    pd.testing.assert_frame_equal(model.fit(table).weights_, screened, check_exact=True)


@pytest.mark.parametrize("kind", ["normal", "rare", "skewed", "labels", "uneven gaps"])
def test_noise_shows_no_correlation_and_is_not_screened(kind):
    rng, shape = np.random.default_rng(64), (120, 300)
    values = {
        "normal": rng.normal(size=shape),
        "rare": rng.random(shape) < 0.02,
        "skewed": rng.lognormal(0, 2, shape),
        "labels": rng.choice(list("abcd"), shape, p=[0.6, 0.3, 0.08, 0.02]),
        "uneven gaps": np.where(
            rng.random(shape) < rng.random((120, 1)), np.nan, rng.normal(size=shape)
        ),
    }[kind]
    assert not screen.any_correlation(rows_of(values))
    assert linked(values).all()


def test_a_module_passes_where_none_of_its_pairs_would():
    rng = np.random.default_rng(65)
    values = rng.normal(size=(180, 600))
    exact = np.linalg.qr(values[:, :5] - values[:, :5].mean(axis=0)).Q
    values[:, :5] = exact @ np.linalg.cholesky(0.3 + 0.7 * np.eye(5)).T
    found = linked(values)
    assert found.iloc[:5].all()
    assert found.sum() < 10


def test_a_weak_feature_of_many_columns_keeps_them_all():
    table = markers(200, 300, random_state=66)
    assert not linked(table).all()
    table.iloc[:, 100:] += 0.25 * (np.arange(200) % 2)[:, None]
    assert linked(table).all()


def test_the_outcome_and_a_marker_that_follows_the_arm_are_linked():
    table, arm = markers(200, 100, random_state=67), np.arange(200) % 2 == 0
    table["m99"] += arm
    assert not linked(table)[["m99", "m100"]].any()
    assert linked(table, arm=arm, outcome="m100")[["m99", "m100"]].all()


@pytest.mark.parametrize("correlated", [False, True])
def test_a_summary_without_features_says_whether_columns_correlate(correlated):
    values = np.random.default_rng(68).normal(size=(100, 200))
    values[:, 0] += 2 * correlated * values[:, 1]
    table = pd.DataFrame(values).add_prefix("m").assign(arm=["placebo", "drug"] * 50)
    for model in (
        lt.GLFM(**QUICK).fit(values),
        lt.CIBP(**QUICK).fit(table, arm="arm", control="placebo"),
    ):
        assert model.summary().startswith("No latent features")
        assert ("some columns are correlated" in model.summary()) == correlated


def test_the_cibp_finds_global_modules_among_600_markers():
    trial = lt.simulate_trial(300, 600, effect=0, predictive=0, random_state=69)
    model = lt.CIBP(**QUICK).fit(trial.table, **ARMS)
    assert list(model.feature_kind_) == ["global"] * 4
    assert np.abs(recovery(model.membership_, trial.modules)[0]).min() > 0.8
    assert model.weights_["outcome"].abs().idxmax() == model.weights_["m1"].abs().idxmax()
    # Frozen weights on the other modules' markers would be nothing but error.
    assert (model.weights_.loc[:, "m1":"m20"] != 0).sum(axis=None) < 25


def test_a_treatment_feature_is_doubted_only_if_controls_show_it():
    trial = lt.simulate_trial(300, 100, effect=0, predictive=0, random_state=70)
    table, treated = trial.table.copy(), trial.table["arm"] == "drug"
    table.loc[~treated, "m16":"m20"] -= 1.5 * trial.modules[~treated, 3:]
    found = lt.CIBP(**QUICK).fit(table, **ARMS).fitted_.result
    assert list(found.kinds) == ["global"] * 3 + ["treatment"]
    assert not doubtful_kinds(found)
    table.loc[~treated, "m16":"m20"] += 1.5 * (trial.modules[~treated, 3:] - 0.4)
    missed = replace(found, fit=replace(found.fit, table=table.drop(columns="arm")))
    assert "controls also show signs of 'feature4'" in doubtful_kinds(missed)[0]
