"""Subgroups that are named in advance."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy.stats import chi2

import latentia as lt


@pytest.fixture(scope="module")
def trial():
    rng, n = np.random.default_rng(0), 600
    table = pd.DataFrame(
        {
            "arm": ["placebo", "drug"] * (n // 2),
            "age": pd.Series(rng.integers(40, 90, n)).mask(np.arange(n) < 10),
            "sex": rng.choice(["F", "M"], n),
            "stage": pd.Categorical(
                rng.choice(["low", "mid", "high"], n), ["low", "mid", "high"], True
            ),
            "crp > 5": rng.random(n) < 0.4,
        }
    )
    risk = 0.3 + (table["arm"] == "drug") * np.where(table["sex"] == "F", 0.45, 0)
    return table.assign(outcome=(rng.random(n) < risk) * 1)


@pytest.fixture(scope="module")
def found(find, trial):
    return find(trial, subgroups=["sex", "age >= 65", "stage", "stage<=mid", "crp > 5", "age"])


def test_each_is_named_as_it_was_written(trial, found):
    median = int(trial["age"].median())
    assert list(found.prespecified["subgroup"]) == [
        *("sex = F", "sex = M", "age >= 65", "age < 65"),
        *("stage = low", "stage = mid", "stage = high", "stage <= mid", "stage > mid"),
        *("crp > 5 = False", "crp > 5 = True", f"age > {median}", f"age <= {median}"),
    ]


def test_a_subgroup_is_analysed_as_a_trial_of_its_own_would_be(find, trial, found):
    older = trial[trial["age"] >= 65]
    row, alone = found.prespecified.iloc[2], find(older).treatment_effect
    assert (row["patients"], row["events"]) == (len(older), older["outcome"].sum())
    assert row[alone.index[:-1]].to_dict() == pytest.approx(alone[:-1].to_dict())
    assert found.prespecified["patients"][2:4].sum() == 590  # ten have no age


def test_the_interaction_test_is_near_the_likelihood_ratio(trial, found):
    table = found.prespecified.drop_duplicates("source").set_index("source")["interaction_p"]
    for name in ("sex", "stage"):
        without, full = (smf.logit(f"outcome ~ arm {s} {name}", trial).fit(disp=0) for s in "+*")
        expected = chi2.sf(2 * (full.llf - without.llf), full.df_model - without.df_model)
        assert np.log(table[name]) == pytest.approx(np.log(expected), rel=0.15)


def test_chance_differences_are_shrunk_more_than_real_ones(found):
    table, overall = found.prespecified, np.log(found.treatment_effect["estimate"])
    kept = (np.log(table["shrunken"]) - overall) / (np.log(table["estimate"]) - overall)
    assert kept.between(0, 1).all()
    assert kept[:2].min() > 0.8 > kept[2:].max()
    assert kept[2:].mean() < 0.6
    assert (table["shrunken_low"] < table["shrunken"]).all()


def test_the_command_writes_and_reports_them(cli, trial, found, tmp_path):
    trial.to_csv(tmp_path / "trial.csv", index=False)
    roles = "--arm", "arm", "--control", "placebo", "--outcome", "outcome"
    options = "--subgroups", "sex, age >= 65", "--out", tmp_path
    assert cli("biomarkers", tmp_path / "trial.csv", *roles, *options)[0] == 0
    written = lt.read_table(tmp_path / "prespecified.csv")
    assert_allclose(written["shrunken"], found.prespecified["shrunken"][:4])
    effects = lt.read_table(tmp_path / "effects.csv", index=True)
    assert_allclose(effects["ci_low"], found.effects["ci_low"])
    page = (tmp_path / "report.html").read_text()
    assert "Prespecified subgroups" in page and "Risk difference" in page


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("agee > 65", "Did you mean 'age'"),
        ("age > 200", "must split the patients"),
        ("age > __import__('os').getpid()", "with one number"),
        ("age > 50 and sex = F", "with one number"),
        ("sex > F", "by = or != unless they are ordered"),
        ("outcome", "must be known at baseline"),
    ],
)
def test_what_is_no_subgroup_is_refused(find, trial, text, message):
    with pytest.raises(lt.InputError, match=message):
        find(trial, subgroups=text)
