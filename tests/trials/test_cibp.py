import numpy as np
import pandas as pd
import pytest

import latentia as lt
from validation.biomarker_power import planted_trial
from validation.glfm_cases import recovery

pytestmark = pytest.mark.filterwarnings("ignore:The chains disagree")
TABLE, Z = planted_trial(51)
RNG = np.random.default_rng(0)
TABLE = TABLE.assign(
    size=np.exp(RNG.normal(Z[:, 0], 0.3)),
    site=np.where(RNG.random(180) < 0.8 * Z[:, 0], "c", RNG.choice(["a", "b"], 180)),
    noise=np.where(RNG.random(180) < 0.1, np.nan, RNG.normal(size=180)),
    time=RNG.exponential(1 + 3 * Z[:, 3]),
    died=RNG.random(180) < 0.8,
)
ARMS = {"arm": "arm", "control": "placebo"}


@pytest.fixture(scope="module")
def model():
    return lt.CIBP(n_sweeps=200, n_chains=2, random_state=0).fit(
        TABLE, **ARMS, outcome="time", event="died"
    )


def test_planted_features_are_found_as_the_right_kind(model):
    assert list(model.feature_kind_) == ["global"] * 3 + ["treatment"]
    assert np.abs(recovery(model.membership_.iloc[:, :3], Z[:, :3])[0]).min() > 0.9
    assert recovery(model.membership_.iloc[:, 3:], Z[:, 3:])[0] > 0.9


@pytest.mark.parametrize("prior", ["gaussian", "mom"])
def test_the_constraints_hold_in_every_draw(prior):
    trial = (
        lt.CIBP(prior=prior, n_sweeps=40, n_chains=2, random_state=0)
        .fit(TABLE, **ARMS)
        .fitted_.result
    )
    n_fixed, first = 1 + len(trial.controls.names), trial.controls
    weights = np.nanmean(first.features.weights(first.chains), axis=(0, 1))
    for chain in trial.fit.chains:
        assert (chain.weights[:, 1:n_fixed] == weights).all()
        assert chain.weights.shape[1] > n_fixed
        assert not any(
            chain.z(draw, 180)[~trial.treated, n_fixed:].any() for draw in range(len(chain))
        )


def test_a_drug_that_does_nothing_has_no_features():
    table = lt.simulate_trial(module_size=10, effect=0, predictive=0, random_state=52).table
    model = lt.CIBP(n_sweeps=200, n_chains=2, random_state=0).fit(table, **ARMS)
    assert set(model.feature_kind_) == {"global"}


def test_subpopulations_count_everyone(model):
    table = model.subpopulations()
    assert table[["control", "treated"]].sum().to_numpy() == pytest.approx([60, 120])
    assert (table.loc[table["feature4"] == 1, "control"] == 0).all()


def test_compare_flags_what_differs_and_gives_the_outcome_no_p_value(model, tmp_path):
    found = model.compare("rest", n_draws=10, n_bootstrap=10)
    assert found.significant[["size", "site"]].any().all()
    assert found.significant["noise"].sum() <= 2  # of about 16, each at up to 5%
    assert found.effect_kind["site"] == "difference in the share of c"
    assert found.p_value["time"].isna().all()
    assert found.effect_size["time"].notna().all()
    for result in (found, model):
        result.save(tmp_path / "fit")
        lt.load(tmp_path / "fit").report(tmp_path / "report.html")
        assert result.summary() in (tmp_path / "report.html").read_text()
    pd.testing.assert_frame_equal(
        lt.load(tmp_path / "fit").compare("rest", n_draws=10, n_bootstrap=10).p_value, found.p_value
    )


def test_a_tiny_group_gets_no_result(model):
    sizes = model.subpopulations()["size"]
    found = model.compare([(sizes.idxmax(), sizes.idxmin())], n_bootstrap=2)
    assert sizes.min() < 3
    assert found.p_value.isna().all(axis=None)
    assert not found.significant.any(axis=None)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"scheme": "all"}, "scheme must be"),
        ({"scheme": [("0000", "0000")]}, "both sides"),
        ({"tests": {"site": "welch"}}, "not a two-sample test of labels"),
    ],
)
def test_bad_comparisons_are_refused(model, settings, message):
    with pytest.raises(lt.InputError, match=message):
        model.compare(**settings)
