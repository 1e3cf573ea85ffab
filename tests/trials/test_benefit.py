import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, logit

import latentia as lt
from latentia.api.biomarkers import MODELS
from latentia.contracts import Outcome
from latentia.contracts.registry import resolve
from latentia.simulate.trials import allocate, trial_columns
from latentia.trials.benefit.learning import deal_folds
from latentia.trials.benefit.likelihood import Link, WorkingLikelihood
from latentia.trials.benefit.single_effects import solve
from validation.benefit_intervals import MEANS

pytestmark = pytest.mark.filterwarnings("ignore:The assumption of")


def patients(n, rng):
    return pd.DataFrame(
        {
            "age": rng.uniform(30, 90, n).round(),
            "crp": rng.lognormal(1, 1, n).round(2),
            "sex": rng.choice(["f", "m"], n),
            "site": rng.choice(["a", "b", "c", "rare"], n, p=[0.4, 0.3, 0.29, 0.01]),
            "noise": rng.standard_normal(n),
        }
    )


def signals(x, modified=True):
    control = 0.8 * (np.log(x["crp"]) - 1)
    gain = 2.5 * ((x["age"] <= 60) & (x["sex"] == "f")) - 0.5 if modified else 1.0
    return np.array([control, control + gain])


def trial_of(n, seed, kind="continuous", modified=True):
    rng = np.random.default_rng(seed)
    x, treated = patients(n, rng), allocate(n, 1, rng)
    signal = np.where(treated, *signals(x, modified)[::-1])
    return trial_columns(treated, signal, kind, rng).join(x)


NEW = patients(1000, np.random.default_rng(0))


@pytest.fixture(scope="module")
def found(find):
    return find(trial_of(600, 1), higher_is_better=True)


@pytest.mark.parametrize("kind", MODELS)
def test_benefit_is_on_the_absolute_scale_and_near_the_truth(find, kind):
    options = {"horizon": 12} if kind == "survival" else {}
    found = find(trial_of(1500, 2, kind), model=MODELS[kind], **options)
    truth, benefit = np.diff(MEANS[kind](signals(NEW)), axis=0)[0], found.predict(NEW)
    assert np.mean((benefit["estimate"] - truth) ** 2) < truth.var() / 3
    assert ((benefit["ci_low"] < truth) & (truth < benefit["ci_high"])).mean() > 0.9
    overall = found.treatment_effect["absolute"]
    assert found.benefit["estimate"].mean() == pytest.approx(overall, abs=0.05 * truth.std())
    assert found.benefit_check["verdict"] == "modified"
    assert found.benefit_check["slope_low"] < 1 < found.benefit_check["slope_high"]


def test_the_rule_is_in_own_units_with_the_true_effects(found):
    rule, truth = found.rule, (NEW["age"] <= 60) & (NEW["sex"] == "f")
    assert rule.index.tolist() == ["more benefit", "less benefit"]
    assert (found.apply_rule(NEW) == truth).mean() > 0.96
    stated = NEW.eval(rule["rule"].iloc[0].replace("= f", "== 'f'"))
    assert (stated == found.apply_rule(NEW)).all()
    assert (rule["absolute_low"] < [2, -0.5]).all()
    assert (rule["absolute_high"] > [2, -0.5]).all()
    assert f"More benefit where {rule['rule'].iloc[0]}" in found.summary()


def test_the_rule_turns_when_lower_is_better(find, found):
    turned = find(trial_of(600, 1), higher_is_better=False)
    assert turned.rule["rule"].tolist() == found.rule["rule"].tolist()[::-1]
    assert turned.benefit.equals(found.benefit)
    assert find(trial_of(600, 1)).rule.index[0] == "higher effect"


def test_without_heterogeneity_everyone_gets_the_overall_effect(find):
    found = find(trial_of(400, 3, modified=False))
    overall = found.treatment_effect["estimate"]
    np.testing.assert_allclose(found.benefit["estimate"], overall)
    np.testing.assert_allclose(found.predict(NEW)["estimate"], overall)
    assert found.rule["rule"].tolist() == ["all patients"]
    assert found.apply_rule(NEW).all()
    assert found.benefit_check["verdict"] == "no evidence"


def test_a_constant_odds_ratio_is_benefit_that_follows_risk(find):
    verdicts = []
    for rng in map(np.random.default_rng, range(6)):
        x, treated = patients(2000, rng), allocate(2000, 1, rng)
        risk = 2.5 * x["noise"].to_numpy()
        found = find(trial_columns(treated, risk + 1.5 * treated, "binary", rng).join(x))
        verdicts.append(found.benefit_check["verdict"])
        truth = expit(risk + 0.5) - expit(risk - 1)
        assert np.corrcoef(found.benefit["estimate"], truth)[0, 1] > 0.7
    assert verdicts.count("follows risk") >= 4
    assert "modified" not in verdicts


def test_a_patients_own_outcome_barely_moves_their_benefit(find):
    """In sample, noise that is fitted would show as agreement with each patient's own residual."""
    agreement = []
    for seed in range(10):
        table = trial_of(150, seed)
        table = table.join(pd.DataFrame(np.random.default_rng(seed).normal(size=(150, 40))))
        found, sign = find(table), np.where(table["arm"] == "drug", 1, -1)
        residual = sign * (table["outcome"] - np.where(sign > 0, *signals(table)[::-1]))
        both = found.benefit, found.predict(table)
        agreement.append([residual.cov(each["estimate"]) for each in both])
    held_out, in_sample = np.mean(agreement, axis=0)
    assert abs(held_out) < in_sample / 2


def test_a_gap_gives_the_average_and_a_wider_interval(found):
    new = pd.DataFrame({"age": [40, 80, None], "crp": 3.0, "sex": "f", "site": "a", "noise": 0.0})
    benefit = found.predict(new)
    young, old, unknown = benefit["estimate"]
    assert unknown == pytest.approx((young + old) / 2, abs=0.2)
    width = benefit["ci_high"] - benefit["ci_low"]
    assert width[2] > 2 * width[:2].max()
    assert found.apply_rule(new).tolist() == [True, False, pd.NA]
    assert found.apply_rule(new.assign(sex="m")).tolist() == [False] * 3


def test_new_patients_are_read_one_by_one_and_by_name(found):
    shuffled = NEW.iloc[[7], ::-1].assign(id="P1").rename(columns={"age": "AGE"})
    pd.testing.assert_frame_equal(found.predict(shuffled), found.predict(NEW).iloc[[7]])
    with pytest.raises(lt.InputError, match="lack the columns 'age'"):
        found.predict(NEW.drop(columns="age"))
    with pytest.raises(lt.InputError, match="'sex'"):
        found.predict(NEW.assign(sex="x"))
    with pytest.raises(lt.InputError, match="999"):
        found.predict(NEW.assign(age=NEW["age"].mask(NEW.index < 3, 999)))
    with pytest.warns(lt.LatentiaWarning, match="'age' lie far outside"):
        found.predict(NEW.assign(age=NEW["age"] * 365))


def test_the_order_of_rows_and_columns_and_the_units_do_not_matter(find, found):
    table = trial_of(600, 1).sample(frac=1, random_state=0).iloc[:, ::-1]
    other = find(table.assign(outcome=table["outcome"] * 1e6, crp=table["crp"] / 1e3))
    pd.testing.assert_frame_equal(other.benefit.sort_index() / 1e6, found.benefit, atol=1e-6)


def test_a_saved_result_predicts_from_python_and_the_command_line(cli, found, tmp_path):
    found.save(tmp_path / "fit.latentia")
    new = NEW.head(50).mask(np.random.default_rng(0).random((50, 5)) < 0.1)
    pd.testing.assert_frame_equal(
        lt.load(tmp_path / "fit.latentia").predict(new), found.predict(new)
    )
    new.assign(id="007").to_csv(tmp_path / "new.csv", index=False)
    out = tmp_path / "benefit.csv"
    assert cli("predict", tmp_path / "fit.latentia", tmp_path / "new.csv", "--out", out)[0] == 0
    written = pd.read_csv(out, dtype={"id": str})
    pd.testing.assert_frame_equal(written[["estimate", "ci_low", "ci_high"]], found.predict(new))
    assert set(written["id"]) == {"007"}
    favoured = found.apply_rule(new)
    assert written["group"].isna().equals(favoured.isna().rename("group"))
    assert (written["group"] == "more benefit").sum() == favoured.sum()


def test_the_report_leads_with_the_answer(found, tmp_path):
    found.report(tmp_path / "report.html")
    answer = (tmp_path / "report.html").read_text().split("What was read")[0]
    assert answer.index("Treatment effect") < answer.index("Who benefits") < answer.index("<img")


@settings(max_examples=25)
@given(st.lists(st.integers(0, 14), min_size=30, max_size=60), st.integers(0, 99))
def test_a_cluster_stays_in_one_fold(codes, seed):
    rng, cluster = np.random.default_rng(seed), np.array(codes)
    outcome = Outcome(rng.random(len(codes)), cluster < 0, cluster % 2, 0 * cluster, cluster)
    fold = pd.Series(deal_folds(outcome, rng.random((len(codes), 2))))
    assert (fold.groupby(cluster).nunique() == 1).all()
    assert fold.nunique() == min(len(set(codes)), 10)


@pytest.mark.parametrize("kind", ["binary", "survival"])
def test_one_strong_effect_is_the_regression_coefficient(kind):
    rng = np.random.default_rng(6)
    x, arm = rng.standard_normal((3000, 5)), allocate(3000, 1, rng).astype(int)
    table = trial_columns(arm, 0.7 * x[:, 2] + logit(0.6) * arm, kind, rng)
    y, ended = table["outcome"].to_numpy(float), np.asarray(table.get("event", 1 + arm) > 0)
    likelihood = WorkingLikelihood(
        Link.of(kind, y), Outcome(y, ~ended, arm, 0 * arm), np.ones((1, 3000))
    )
    prior, log_prior = resolve("prior", "gaussian"), np.log(np.full((1, 5), 0.2))
    solved = solve(x, log_prior, likelihood, np.zeros((1, 3000)), prior, np.ones(1))
    if kind == "survival":
        expected = sm.PHReg(y, x[:, 2], ended, strata=arm).fit().params[0]
    else:
        expected = sm.Logit(y, np.column_stack([x[:, 2], arm, 1 - arm])).fit(disp=0).params[0]
    assert solved.means[0, 0] == pytest.approx([0, 0, expected, 0, 0], abs=0.005)
