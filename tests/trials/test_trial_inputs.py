"""Trial tables that have two readings are refused by name, and read rightly once settled."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_ind

import latentia as lt
from latentia.simulate.trials import trial_columns

pytestmark = pytest.mark.filterwarnings("ignore:Left out", "ignore:The assumption of")
N = 300


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def plain_trial(rng, kind="continuous", treated=None, signal=0):
    treated = np.arange(N) % 2 if treated is None else treated
    table = trial_columns(treated, np.zeros(N) + signal, kind, rng)
    return table.assign(a=rng.normal(50, 10, N), b=rng.normal(size=N))


def ends(found):
    return found.treatment_effect[["estimate", "ci_low", "ci_high"]].tolist()


@pytest.mark.parametrize("name", ["subject_id", "code", None])
def test_visits_are_refused_without_cluster_and_counted_with_it(find, rng, name):
    patients = plain_trial(rng)
    visits = patients.loc[patients.index.repeat(4)]
    with pytest.raises(lt.InputError, match=r"1,200 rows fall into 300 groups.*cluster="):
        find(visits.assign(**{name: visits.index}) if name else visits, exclude=name)
    found = find(visits.assign(subject_id=visits.index), cluster="subject_id")
    assert ends(found) == pytest.approx(ends(find(patients)))
    assert "150 patients on placebo (600 rows)" in found.summary()


def test_sites_randomised_whole_need_cluster(find, rng):
    site = np.arange(N) % 20
    table = plain_trial(rng, treated=site % 2, signal=rng.normal(size=20)[site])
    table = table.assign(site=site, beds=rng.normal(size=20)[site] + rng.normal(0, 0.1, N))
    with pytest.raises(lt.InputError, match="20 groups by 'site'"):
        find(table)
    found = find(table, cluster="site")
    means = table.groupby(["arm", "site"])["outcome"].mean()
    expected = ttest_ind(means["drug"], means["placebo"])
    assert ends(found)[1:] == pytest.approx(list(expected.confidence_interval()))
    assert list(found.counts["clusters"]) == [10, 10] and not found.balance["flag"].any()
    with pytest.raises(lt.InputError, match="only 2 clusters of 'site'"):
        find(table.assign(site=site % 4), cluster="site")


def test_unequal_allocation_is_refused_until_the_cohort_has_a_role(find, rng):
    later = np.arange(N) >= N / 2
    treated = np.where(later, np.arange(N) % 5 > 0, np.arange(N) % 2)
    table = plain_trial(rng, treated=treated, signal=2 * later).assign(cohort=later)
    with pytest.raises(lt.InputError, match=r"50% to 80%.*'cohort'.*strata=.*exclude=") as caught:
        find(table)
    assert "adjust" not in str(caught.value)
    assert ends(find(table, strata="cohort"))[1] < 0 < ends(find(table, exclude="cohort"))[1]
    with pytest.warns(lt.LatentiaWarning, match="differs between the arms: 'cohort'"):
        find(table.assign(outcome=table["outcome"] - 2 * later))


@pytest.mark.parametrize("column", ["a", "outcome"])
def test_missing_codes_are_refused_until_settled(find, rng, column):
    blank = plain_trial(rng)
    blank.loc[:20, column] = np.nan
    coded = blank.fillna(999)
    with pytest.raises(lt.InputError, match=rf"'{column}' has 999 in 21 rows.*missing=\[999\]"):
        find(coded)
    for missing in ([999], {column: 999}):
        pd.testing.assert_frame_equal(
            find(coded, missing=missing).prognostic, find(blank).prognostic
        )
    assert not find(coded, missing=[]).prognostic["n_missing"].any()


@pytest.fixture
def statuses(rng):
    table = plain_trial(rng, "survival")
    labels = np.where(table["event"], rng.choice(["Dead", "Died"], N), "Alive")
    unknown = np.arange(N) < 9
    return table.assign(event=np.where(unknown, "Unknown", labels)), table[~unknown]


def test_every_label_of_an_event_needs_a_meaning(find, statuses):
    table, clean = statuses
    for value, left in (("Dead", "'died', 'unknown'"), (["Dead", "Died"], "'unknown'")):
        with pytest.raises(lt.InputError, match=f"also holds {left}, which"):
            find(table, event_value=value)
    meanings = {"Dead": "event", "Died": 1, "Alive": "censored", "Unknown": None}
    for options in (
        {"event_value": ["Dead", "Died"], "missing": "Unknown"},
        {"event_value": meanings},
    ):
        assert ends(find(table, **options)) == pytest.approx(ends(find(clean)))
    deaths = table.assign(outcome=table.pop("event"))
    assert list(find(deaths, event_value=meanings).counts["events"]) == list(
        find(clean).counts["events"]
    )


def test_the_command_takes_lists_meanings_and_codes(cli, find, statuses, tmp_path, monkeypatch):
    monkeypatch.setattr("latentia.api.base.Result.report", lambda _, path: path.touch())
    table, clean = statuses
    table["arm"] = table["arm"].replace("drug", "low").mask(table.index % 4 == 1, "high")
    table.assign(a=table["a"].mask(table.index < 20, -99)).to_csv(tmp_path / "t.csv", index=False)
    roles = "--arm", "arm", "--control", "placebo", "--outcome", "outcome", "--event", "event"
    options = "--treated", "low,high", "--missing=a=-99", "--horizon", 10, "--out", tmp_path
    meanings = "--event-value", "Dead=event,Died=event,Alive=censored,Unknown=missing"
    status, text, _ = cli("biomarkers", tmp_path / "t.csv", *roles, *options, *meanings)
    assert status == 0 and "patients on low + high" in text
    found = lt.load(tmp_path / "fit.latentia")
    pd.testing.assert_frame_equal(found.effects, find(clean, horizon=10).effects)


def test_adam_numbers_its_reasons_for_censoring(find, rng):
    table = plain_trial(rng, "survival")
    adam = table.assign(CNSR=(1 - table["event"]) * rng.integers(1, 3, N)).drop(columns="event")
    assert ends(find(adam, event="CNSR", event_value=0)) == ends(find(table))


def test_a_flag_that_is_y_or_blank_has_two_values(find, rng):
    flagged = rng.random(N) < 0.3
    table = plain_trial(rng, signal=flagged * 1.0).assign(DIABFL=np.where(flagged, "Y", None))
    row = find(table).prognostic.loc["DIABFL"]
    assert (row["selected"], row["unit"], row["n_missing"]) == (True, "Y vs N", 0)


@pytest.mark.parametrize("name", ["patient", "PATNO", "pidnum", "record"])
def test_a_numeric_id_is_no_marker(find, rng, name):
    ids = 1000 + np.sort(rng.choice(9000, N, replace=False))
    table = plain_trial(rng).assign(**{name: ids if name == "record" else rng.permutation(ids)})
    assert find(table).columns["role"][name] == "left out: IDs"


def test_an_event_column_is_no_marker(find, rng):
    table = plain_trial(rng, "survival").rename(columns={"outcome": "months", "event": "died"})
    with pytest.raises(
        lt.InputError, match="'months' looks like a time, and 'died' like its event"
    ):
        find(table, outcome="months")
    found = find(table, outcome="b", exclude="months")
    assert found.columns["role"]["died"] == "left out: named like an outcome"


def test_the_outcomes_baseline_value_needs_a_role(find, rng):
    table = plain_trial(rng)
    table["outcome"] = table["a"] + 2.8 * table["outcome"]
    with pytest.raises(lt.InputError, match=r"'a' is close to the outcome.*adjust=.*exclude="):
        find(table)
    adjusted, plain = (np.ptp(ends(find(table, **{role: "a"}))) for role in ("adjust", "exclude"))
    assert adjusted < plain / 3


@pytest.mark.parametrize(("size", "scale"), [(350, "mean difference"), (3, "rate ratio")])
def test_only_small_whole_numbers_are_counts_of_events(find, rng, size, scale):
    table = plain_trial(rng).assign(outcome=rng.poisson(rng.gamma(4, size / 4, N)))
    assert find(table).treatment_effect["scale"] == scale


def test_labels_in_order_are_an_ordinal_outcome(find, rng):
    table = plain_trial(rng, "ordinal", signal=np.arange(N) % 2)
    names = ["dead", "worse", "same", "better", "cured"]
    words = table.assign(outcome=table["outcome"].cat.rename_categories(names).astype(str))
    with pytest.raises(lt.InputError, match=r"5 labels\. Give their order"):
        find(words)
    expected = find(table)
    assert expected.treatment_effect["scale"] == "odds ratio" and ends(expected)[1] > 1
    assert ends(find(words, types={"outcome": names})) == ends(expected)
    assert ends(find(table.astype({"outcome": int}), model="ordinal")) == ends(expected)
