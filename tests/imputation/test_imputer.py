import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import latentia as lt
from latentia_plugins.likelihoods.real import Real

pytestmark = pytest.mark.filterwarnings("ignore:Left out of the fit")


def hidden(table, share=0.15, seed=0):
    return table.mask(np.random.default_rng(seed).random(table.shape) < share)


def fitted(table, **options):
    return lt.Imputer(random_state=0, **options).fit(table)


def both_ways(imputer):
    return [imputer.impute(), *imputer.sample_imputations(3)]


def mixed(n, rng):
    z = rng.standard_normal(n)
    noisy = z[:, None] + 0.5 * rng.standard_normal((n, 9))
    return pd.DataFrame(
        {
            "real": noisy[:, 0] * 10.0 ** rng.integers(-200, 200),
            "crp": np.exp(noisy[:, 1]).round(2),
            "visits": pd.array(rng.poisson(np.exp(noisy[:, 2] / 2)), "Int64"),
            "score": (70 + 30 * noisy[:, 3]).clip(0, 100).round(),
            "stage": (2.5 + noisy[:, 4]).clip(1, 4).round(),
            "site": np.array([101.0, 205, 340])[np.digitize(noisy[:, 5], [-0.5, 0.5])],
            "smoker": pd.array(noisy[:, 6] > 0, "boolean"),
            "town": np.array(["007", "010", "120"])[np.digitize(noisy[:, 7], [-0.5, 0.5])],
            "grade": pd.cut(noisy[:, 8], [-99, -0.5, 0.5, 99], labels=["low", "mid", "high"]),
        }
    )


@settings(max_examples=20, deadline=None)
@given(st.integers(0, 10**6), st.integers(30, 150), st.floats(0.05, 0.5))
def test_observed_cells_stay_and_fills_are_values_that_the_column_can_hold(seed, n, share):
    table = hidden(mixed(n, np.random.default_rng(seed)), share, seed)
    imputer = fitted(table, structural=[], missing=[])
    modelled = list(imputer.types_)
    for filled in both_ways(imputer):
        pd.testing.assert_frame_equal(filled.mask(table.isna()), table, check_exact=True)
        assert filled[modelled].notna().all(axis=None)
        for name in ("stage", "site", "town", "smoker", "grade"):
            assert set(filled[name].dropna()) == set(table[name].dropna())
        assert (filled[["crp", "visits", "score"]].min() >= 0).all()
        assert filled["score"].max() <= 100
        assert (filled["score"] % 1 == 0).all()
        assert filled["crp"].round(2).equals(filled["crp"])


def test_local_structure_beats_any_one_regression():
    rng = np.random.default_rng(1)
    x = rng.uniform(-3, 3, 1500)
    whole = pd.DataFrame({"x": x, "y": np.sin(2 * x) + 0.1 * rng.standard_normal(1500)})
    table = whole.assign(y=whole["y"].mask(rng.random(1500) < 0.2))
    imputer = fitted(table)
    error = np.sqrt(((imputer.impute() - whole)["y"][table["y"].isna()] ** 2).mean())
    assert error < 0.2
    own = imputer.errors_.loc["y"]
    assert own["baseline_error"] == pytest.approx(whole["y"].std(), rel=0.15)
    assert own["gaps"] == table["y"].isna().sum()


def test_the_held_out_error_is_that_of_real_gaps():
    rng = np.random.default_rng(3)
    whole = pd.DataFrame(rng.standard_normal((3000, 1)) + rng.standard_normal((3000, 8)))
    whole["noise"] = np.random.default_rng(2).standard_normal(3000)
    imputer = fitted(table := hidden(whole, 0.1))
    actual = ((imputer.impute() - whole)[table.isna()] ** 2).mean() ** 0.5
    assert (imputer.errors_["error"] / actual).median() == pytest.approx(1, abs=0.1)
    assert "say little about 'noise'" in imputer.summary()


def test_a_wide_table_is_filled_from_its_factors():
    whole = lt.simulate_studies(80, 600, 3, n_batches=0, random_state=3).X
    imputer = fitted(table := hidden(whole[:60], 0.1))
    for truth, gappy in ((whole[:60], table), (whole[60:], hidden(whole[60:], 0.1))):
        ours, mean = (
            (f - truth) ** 2 for f in (imputer.transform(gappy), gappy.fillna(table.mean()))
        )
        assert ours.sum().sum() < 0.85 * mean.sum().sum()
    first, second = imputer.sample_imputations(2)
    assert ((first != second) == table.isna()).mean(axis=None) > 0.999


def test_new_rows_are_filled_one_by_one_and_after_saving(tmp_path):
    table = hidden(mixed(300, np.random.default_rng(4)))
    imputer, new = fitted(table[:250]), table[250:]
    filled = imputer.transform(new)
    pd.testing.assert_frame_equal(imputer.transform(new[3:4]), filled[3:4])
    pd.testing.assert_frame_equal(imputer.transform(table[:250]), imputer.impute())
    imputer.save(tmp_path / "fit.latentia")
    loaded = lt.load(tmp_path / "fit.latentia")
    pd.testing.assert_frame_equal(loaded.transform(new), filled, check_exact=True)
    assert loaded.sample_imputations(1, new)[0].equals(imputer.sample_imputations(1, new)[0])
    assert imputer.transform(new.mask(new.notna())).notna().all(axis=None)


def test_a_constant_column_is_filled_unless_it_may_be_a_tick_box(tmp_path):
    table = hidden(mixed(100, np.random.default_rng(5)).assign(dose=5.0, unit="mg", flag="Y"))
    fitted(table.assign(ticked=hidden(table["dose"], 0.8))).save(tmp_path / "fit.latentia")
    filled = lt.load(tmp_path / "fit.latentia").impute()
    assert (set(filled["dose"]), set(filled["unit"])) == ({5}, {"mg"})
    assert filled["flag"].equals(table["flag"])
    assert filled["ticked"].isna().mean() > 0.5


def test_it_is_a_step_in_a_pipeline():
    x = np.random.default_rng(5).standard_normal((300, 3)) @ np.triu(np.ones((3, 3)))
    gappy = hidden(pd.DataFrame(x)).to_numpy()
    pipeline = make_pipeline(lt.Imputer(random_state=0), LinearRegression()).fit(gappy, x[:, 1])
    assert pipeline.score(gappy, x[:, 1]) > 0.9


@parametrize_with_checks([lt.Imputer(random_state=0, missing=[])])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


class Even(Real):
    name, support = "even", "even numbers"

    def accepts(self, values):
        return values % 2 == 0

    def decode(self, latent, parameters):
        return 2 * (super().decode(latent, parameters) / 2).round()


def test_a_third_partys_type_gets_values_that_it_accepts():
    rng = np.random.default_rng(6)
    x = rng.standard_normal(300)
    whole = pd.DataFrame({"x": x, "even": 2 * (20 * x + rng.standard_normal(300)).round()})
    table = whole.assign(even=hidden(whole["even"]))
    for filled in both_ways(fitted(table, types={"even": Even()})):
        assert (filled["even"] % 2 == 0).all()
        assert (filled - whole)["even"][table["even"].isna()].abs().mean() < 6


def test_bounds_hold_and_are_checked():
    rng = np.random.default_rng(7)
    x = rng.uniform(-1, 1, 300)
    table = pd.DataFrame({"x": x, "y": (x + rng.normal(0, 0.3, 300))}).query("y.abs() < 1")
    table = table.assign(y=hidden(table["y"], 0.4))
    free, held = (
        pd.concat(fitted(table, bounds=b).sample_imputations(10)) for b in ({}, {"y": (-1, 1)})
    )
    assert held["y"].abs().max() <= 1 < free["y"].abs().max()
    for bounds, words in (((0, None), "outside its bounds"), ((1, 0), "lowest"), ("a", "lowest")):
        with pytest.raises(lt.InputError, match=words):
            fitted(table, bounds={"y": bounds})


@pytest.mark.parametrize(("name", "group"), [("subject_id", None), ("who", "who")])
def test_a_patients_visits_agree_and_borrow_from_each_other(name, group):
    rng, who = np.random.default_rng(8), np.arange(100).repeat(4)
    whole = pd.DataFrame(
        {
            "sex": rng.choice(["f", "m"], 100)[who],
            "sbp": rng.normal(130, 15, 100)[who] + rng.normal(0, 3, 400),
            "noise": rng.standard_normal(400),
        }
    )
    table = hidden(whole, 0.2).assign(**{name: [f"P{k}" for k in who]})
    table.loc[who < 5, "sex"] = None
    for filled in both_ways(fitted(table, group=group)):
        assert (filled.groupby(name)["sex"].nunique() == 1).all()
        assert (filled["sbp"] - whole["sbp"])[table["sbp"].isna()].abs().median() < 5


@pytest.mark.parametrize("count", [50, 200])
def test_many_labels_are_given_away_by_another_column(count):
    rng = np.random.default_rng(9)
    code = rng.integers(count, size=8 * count)
    whole = pd.DataFrame({"diagnosis": [f"d{k}" for k in code], "bill": [f"b{k}" for k in code]})
    whole.loc[::20, "bill"] = "b0"
    table = whole.assign(diagnosis=hidden(whole["diagnosis"]), age=rng.normal(60, 9, len(code)))
    right = (fitted(table).impute()["diagnosis"] == whole["diagnosis"])[table["diagnosis"].isna()]
    assert right.mean() > 0.85


def skipping(rng):
    age, smoker = rng.uniform(10, 80, 400).round(), rng.choice(["yes", "no"], 400)
    table = pd.DataFrame({"age": age, "smoker": smoker, "x": rng.standard_normal(400)})
    table["cigarettes"] = hidden(pd.Series(rng.poisson(15, 400)).where(smoker == "yes"))
    table["income"] = hidden(pd.Series(rng.lognormal(3, 0.5, 400)).where(age >= 18), 0.1)
    return table


def test_blanks_by_design_are_refused_until_settled():
    whole = skipping(np.random.default_rng(10))
    table = whole.assign(smoker=hidden(whole["smoker"], 0.1, 1))
    with pytest.raises(lt.InputError, match=r"'cigarettes' is blank wherever 'smoker' is 'no'"):
        fitted(table.drop(columns="income"))
    with pytest.raises(lt.InputError, match=r"'age' is at most 17.*structural=\['income'\]"):
        fitted(table.drop(columns="cigarettes"))
    assert fitted(table, structural=[]).impute().notna().all(axis=None)
    for filled in both_ways(fitted(table, structural=["cigarettes", "income"])):
        assert filled["cigarettes"].isna().equals(filled["smoker"] == "no")
        assert filled["income"].isna().equals(filled["age"] < 18)
    with pytest.raises(lt.InputError, match="no other column says"):
        fitted(table.assign(x=hidden(table["x"])), structural="x")


def test_gaps_that_only_grow_likelier_are_no_design():
    for seed in range(30):
        rng = np.random.default_rng(seed)
        table = pd.DataFrame(rng.standard_normal((300, 2)), columns=["x", "y"])
        table["level"] = table["x"].round()
        table["y"] = table["y"].mask(rng.logistic(size=300) < 2 * table["x"] - 1.3)
        assert fitted(table).impute().notna().all(axis=None)


def test_the_report_shows_the_gaps_the_fills_and_what_failed(tmp_path):
    rng = np.random.default_rng(11)
    fitted(hidden(mixed(600, rng).assign(luck=rng.random(600)))).report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert page.count("<img") == 4
    assert "could not be predicted: &#39;luck&#39;" in page
