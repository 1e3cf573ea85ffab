import numpy as np
import pandas as pd
import pytest

import latentia as lt
from latentia.api.biomarkers import MODELS
from latentia.simulate.trials import allocate, trial_columns
from latentia.trials.subgroups import selection_excess
from validation.trial_cases import Markers, awkward_markers
from validation.trial_subgroups import true_effect

pytestmark = pytest.mark.filterwarnings("ignore:The assumption of", "ignore:The chains disagree")
TRUTH = lt.simulate_trial(400, 16, n_modules=2, outcome="survival", random_state=61)


def find(table, **settings):
    roles = {"arm": "arm", "control": "placebo", "outcome": "outcome", "random_state": 0}
    return lt.find_biomarkers(
        table, **roles | {"event": "event" if "event" in table else None} | settings
    )


def selected(table):
    return set(table.index[table["selected"]])


@pytest.fixture(scope="module")
def found():
    return find(TRUTH.table)


@pytest.mark.parametrize("kind", MODELS)
def test_planted_markers_are_told_apart(kind):
    truth = lt.simulate_trial(
        900,
        16,
        n_modules=2,
        outcome=kind,
        prognostic=1.5,
        predictive=2,
        missing=0.1,
        random_state=62,
    )
    found = find(truth.table, higher_is_better=True, fdr=0.01)
    assert selected(found.predictive) == set(truth.predictive)
    assert selected(found.prognostic) == set(truth.prognostic)
    assert found.predictive["direction"].iloc[0].endswith("more benefit")
    assert found.prognostic["direction"].iloc[0].endswith("better outlook")
    assert found.counts["patients"].sum() == 900
    assert found.heterogeneity_p < 0.01
    assert found.treatment_effect["scale"].split()[0] == {
        "continuous": "mean",
        "count": "rate",
        "survival": "hazard",
    }.get(kind, "odds")


def test_null_trials_rarely_make_a_call():
    rng = np.random.default_rng(63)
    markers, calls = Markers(awkward_markers(180, rng)), []
    for kind in list(MODELS) * 50:
        treated = allocate(180, 2, rng)
        signal = 0.6 * treated + 0.7 * markers.markers[0].design[:, 0]
        calls.append(
            len(markers.calls(trial_columns(treated, signal, kind, rng), kind, "predictive")[0]) > 0
        )
    assert np.mean(calls) <= 0.05


def test_the_quick_path_of_the_calibration_runs_makes_the_same_calls(found):
    quick = Markers(TRUTH.table.filter(regex="^m")).calls(
        TRUTH.table, "survival", "prognostic", "predictive"
    )
    assert list(map(set, quick)) == [selected(found.prognostic), selected(found.predictive)]


def test_pure_noise_is_called_so():
    """About one table in 50 has a false call, so one among these ten may."""
    noise = {"effect": 0, "prognostic": 0, "predictive": 0}
    fits = [find(lt.simulate_trial(**noise, random_state=seed).table) for seed in range(64, 69)]
    assert sum(found.summary().count("There is no evidence") for found in fits) >= 9
    assert all(found.subgroups.empty == (found.heterogeneity_p > 0.05) for found in fits)


@pytest.mark.parametrize("name", ["m7", "m15"])
def test_a_lone_marker_is_called_alone_even_inside_a_module(name):
    table = lt.simulate_trial(500, 16, n_modules=2, predictive=0, random_state=65).table
    table["outcome"] += 0.5 * (table["arm"] == "drug") * table[name]
    predictive = find(table).predictive
    assert (predictive.index[0], predictive["via"].iloc[0]) == (name, "marker")
    assert not predictive["via"][predictive["selected"]].str.startswith("feature").any()


def test_q_value_is_the_least_fdr_that_selects(found):
    name, q = next(iter(found.predictive.query("q_value < 0.99")["q_value"][::-1].items()))
    assert [name in selected(find(TRUTH.table, fdr=q * f).predictive) for f in (0.99, 1.01)] == [
        False,
        True,
    ]


def test_subgroups_are_in_words_and_pulled_together(found):
    holders, others = (row for _, row in found.subgroups.iterrows())
    assert "high m" in holders["subgroup"]
    assert (
        holders["uncorrected"] <= holders["estimate"] < others["estimate"] <= others["uncorrected"]
    )
    # Not the planted exp(−1.8): holders differ in prognosis, and a few lack the module.
    rows = (found.membership[holders["source"]] > 0.5).to_numpy()
    assert (
        holders["ci_low"] < np.exp(true_effect(TRUTH, rows, "survival", 1.5)) < holders["ci_high"]
    )
    assert holders["absolute"] > others["absolute"]


def test_the_correction_fades_as_evidence_grows():
    assert selection_excess(0.0009, 0.001)[0] > 1.5
    assert selection_excess(1e-15, 0.001) == pytest.approx((0, 1), abs=0.01)


def test_units_order_labels_and_threads_change_nothing(found):
    table = TRUTH.table.assign(
        m6=np.exp(TRUTH.table["m6"]) * 1e9, outcome=TRUTH.table["outcome"] * 30
    )
    table["event"] = table["event"].map({1: "Dead", 0: "alive"})
    other = find(table.iloc[:, ::-1], control="Placebo ", n_jobs=1)
    per_unit = found.predictive.filter(like="per_unit").columns
    pd.testing.assert_frame_equal(
        other.predictive.drop(columns=per_unit), found.predictive.drop(columns=per_unit)
    )
    assert selected(find(TRUTH.table.iloc[::-1, ::-1]).predictive) == selected(found.predictive)


def test_a_marker_given_twice_does_not_spoil_its_feature(found):
    twice = find(TRUTH.table.assign(again=TRUTH.table["m6"] * 10))
    assert selected(twice.predictive) == selected(found.predictive) | {"again"}
    assert twice.membership.equals(found.membership)


def test_strata_and_forced_covariates_enter_the_model():
    table = lt.simulate_trial(300, 12, n_modules=2, predictive=0, random_state=66).table
    table = table.assign(site=np.arange(300) % 3, before=np.random.default_rng(0).normal(size=300))
    table["outcome"] += 3 * table["site"] + 2 * table["before"]
    found = find(table, strata="site", adjust=["before"])
    assert found.treatment_effect["ci_high"] - found.treatment_effect["ci_low"] < 0.6
    assert found.columns["role"][["site", "before", "m1"]].tolist() == [
        "strata",
        "adjust",
        "marker",
    ]


def test_crossing_hazards_are_pointed_out():
    table = TRUTH.table.assign(event=1)
    table["outcome"] = np.random.default_rng(0).weibull(np.where(table["arm"] == "drug", 3, 0.7))
    with pytest.warns(lt.LatentiaWarning, match="proportional hazards"):
        find(table)


def test_post_treatment_columns_and_unusable_rows_are_named():
    table, rng = TRUTH.table.copy(), np.random.default_rng(0)
    table["dose"] = (table["arm"] == "drug") * rng.uniform(1, 2, 400)
    table["relapse"] = table["outcome"] * rng.uniform(0.8, 1, 400)
    table["cause"] = pd.Series(rng.choice(["heart", "cancer"], 400)).where(table["event"] == 1)
    table.loc[0, "arm"], table.loc[1:2, "outcome"], table.loc[3:9, "arm"] = None, np.nan, "other"
    with pytest.warns(lt.LatentiaWarning):
        found = find(table, treated="drug")
    notes = " ".join(found.notes_)
    for words in (
        "1 patient with no arm",
        "7 patients in other",
        "2 patients with no outcome",
        "arms: 'dose'",
        "outcome: 'relapse', 'cause'",
    ):
        assert words in notes
    assert found.prognostic.loc["relapse", "note"] == "not tested: nearly copies the outcome"
    assert found.counts["patients"].sum() == 390


def test_zero_times_separation_and_an_arm_without_events_give_a_result_or_a_reason():
    table = TRUTH.table.assign(outcome=(TRUTH.table["outcome"] // 12))
    table["safe"] = (table["event"] == 0) & (np.arange(400) % 4 == 0)
    table["one_arm"] = (table["arm"] == "drug") & (np.arange(400) < 6)
    found = find(table)
    assert found.prognostic.loc["safe", "note"].startswith("separates")
    assert found.predictive.loc["one_arm", "note"].startswith("not tested")
    assert np.isfinite(found.predictive.loc[TRUTH.predictive, ["estimate", "p_value"]]).all(
        axis=None
    )
    found = find(TRUTH.table.assign(event=TRUTH.table["event"] * (TRUTH.table["arm"] == "placebo")))
    assert "an arm has no events" in found.summary()
    assert "No marker could be tested for being predictive" in found.summary()
    assert not selected(found.predictive)


@pytest.mark.parametrize(
    ("change", "settings", "message"),
    [
        (lambda t: t.assign(arm=t["arm"].mask(t.index < 50, "high")), {}, "treated="),
        (lambda t: t.assign(arm=t["arm"].mask(t.index < 5, "PLACEBO")), {}, "'PLACEBO', 'placebo'"),
        (lambda t: t, {"control": "none"}, "holds 'drug', 'placebo'"),
        (lambda t: t.assign(event=t["event"] + 1), {}, "event_value"),
        (lambda t: t.rename(columns={"event": "CNSR"}), {"event": "CNSR"}, "not certain"),
        (lambda t: t.assign(event=0), {}, "no event"),
        (lambda t: t.assign(outcome=-t["outcome"]), {}, "cannot be"),
        (lambda t: t, {"exclude": ["m99"]}, "no column 'm99'"),
        (lambda t: t, {"markers": ["m1", "outcome"]}, "both as outcome"),
        (lambda t: t, {"model": "linear"}, "no other model takes it"),
        (lambda t: t.assign(dose=t["arm"]), {"strata": "dose"}, "determine the arm"),
        (lambda t: t, {"fdr": 5}, "between 0 and 1"),
        (lambda t: t[:8], {}, "needs at least"),
    ],
)
def test_bad_input_is_refused_by_name(change, settings, message):
    with pytest.raises(lt.InputError, match=message):
        find(change(TRUTH.table), **settings)


def test_it_is_saved_whole_and_fits_its_model_on_first_use(found, tmp_path):
    found.save(tmp_path / "fit")
    loaded = lt.load(tmp_path / "fit")
    for name in (
        "predictive",
        "prognostic",
        "features",
        "subgroups",
        "treatment_effect",
        "balance",
    ):
        assert getattr(loaded, name).equals(getattr(found, name))
    assert loaded.model.types_["outcome"] == "censored"
    assert loaded.model is loaded.model


def test_the_command_gives_the_same_tables(found, cli, tmp_path):
    TRUTH.table.assign(event=TRUTH.table["event"] + 1).to_csv(tmp_path / "trial.csv", index=False)
    roles = "--arm", "arm", "--control", "placebo", "--outcome", "outcome", "--event", "event"
    status, output, _ = cli(
        "biomarkers", tmp_path / "trial.csv", *roles, "--event-value", 2, "--out", tmp_path
    )
    assert (status, found.summary() in output) == (0, True)
    written = pd.read_csv(tmp_path / "predictive.csv", index_col=0)
    pd.testing.assert_frame_equal(written.iloc[:, :6], found.predictive.iloc[:, :6])


def test_the_seed_moves_nothing():
    table = lt.simulate_trial(200, 30, missing=0.05, random_state=3).table
    first, second = (find(table, random_state=seed) for seed in (0, 1))
    for name in ("membership", "predictive", "prognostic", "benefit", "rule"):
        pd.testing.assert_frame_equal(getattr(first, name), getattr(second, name))
