import threading
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import latentia as lt
from latentia_plugins.likelihoods.real import Real

pytestmark = pytest.mark.filterwarnings("ignore:The chains disagree")
TRUTH = lt.simulate_table(400, 24, 2, density=0.8, random_state=41)


def quick(table, types=None, **settings):
    return lt.GLFM(types, **{"n_sweeps": 100, "n_chains": 2, "random_state": 0} | settings).fit(
        table
    )


@pytest.fixture(scope="module")
def model():
    return quick(TRUTH.table[:300], n_sweeps=300)


@pytest.mark.parametrize("rows", [None, TRUTH.table[300:].iloc[:, ::-1]])
def test_imputation_keeps_what_was_there_and_beats_the_mean(model, rows):
    table = TRUTH.table[:300] if rows is None else rows
    filled, gaps, truth = model.impute(rows), table.isna(), TRUTH.complete.loc[table.index]
    pd.testing.assert_frame_equal(filled.mask(gaps), table)
    assert filled.notna().all(axis=None)
    real = truth.filter(regex="^real")
    errors = [
        ((guess - real)[gaps] ** 2).mean(axis=None) for guess in (filled[real.columns], real.mean())
    ]
    assert errors[0] < 0.75 * errors[1]


def test_intervals_and_multiple_imputations_cover(model):
    names = list(TRUTH.table.filter(regex="^(real|positive)"))
    truth, gaps = TRUTH.complete[:300][names].to_numpy(), TRUTH.table[:300][names].isna().to_numpy()
    draws = [table[names] for table in model.sample_imputations(100)]
    by_quantile = [model.impute(quantile=q)[names].to_numpy() for q in (0.05, 0.95)]
    for low, high in (by_quantile, np.quantile(draws, [0.05, 0.95], axis=0)):
        assert 0.84 < ((low <= truth) & (truth <= high))[gaps].mean() < 0.96


def test_transform_places_new_and_empty_rows(model):
    rows = TRUTH.table[300:]
    correlation = np.corrcoef(model.transform(rows), TRUTH.membership[300:], rowvar=False)
    assert correlation[-2:, :-2].max(axis=1).min() > 0.9
    empty = model.transform(rows[:20].mask(np.ones((20, 24), bool)))
    assert empty.mean().to_numpy() == pytest.approx(model.membership_.mean(), abs=0.03)


def test_score_samples_sums_to_one_over_every_possible_row():
    kinds = ["binary", "ordinal", "categorical"]
    table = lt.simulate_table(300, 5, 1, kinds=kinds, density=1, strength=3, random_state=1).table
    every = pd.DataFrame(
        product(*(table[c].dropna().unique() for c in table)), columns=table.columns
    )
    assert np.exp(quick(table).score_samples(every)).sum() == pytest.approx(1, abs=0.02)


def test_predictive_matches_the_rows_with_that_pattern(model):
    pattern = model.patterns().index[1]
    rows = TRUTH.complete[:300][
        ((model.membership_ > 0.5) == [c == "1" for c in pattern]).all(axis=1)
    ]
    assert len(rows) == model.patterns()["count"].iloc[1]
    density = model.predictive("real1", pattern)
    assert np.trapezoid(density * density.index, density.index) == pytest.approx(
        rows["real1"].mean(), abs=0.3
    )
    shares = rows["ordinal5"].value_counts(normalize=True, sort=False).to_numpy()
    assert model.predictive("ordinal5", pattern).to_numpy() == pytest.approx(shares, abs=0.13)


def test_draws_open_in_arviz(model):
    posterior = model.to_arviz().posterior
    assert posterior["weights"].dims == ("chain", "draw", "feature", "column")
    np.testing.assert_allclose(posterior["weights"].mean(["chain", "draw"]), model.weights_)
    assert model.diagnostics().loc["variance_explained", "r_hat"] < 1.2


def test_chains_that_agree_are_not_reported():
    table = lt.simulate_table(180, 72, 4, density=1, random_state=42).table
    model = lt.GLFM(random_state=0).fit(table)
    assert model.notes_ == []
    assert (model.diagnostics()["r_hat"] < 1.2).all()


def test_chains_that_disagree_are_reported():
    rng = np.random.default_rng(0)
    smooth = rng.normal(size=(500, 4)) @ rng.normal(size=(4, 20)) + 0.2 * rng.normal(size=(500, 20))
    with pytest.warns(lt.LatentiaWarning, match="The chains disagree"):
        quick(smooth)


def test_threads_and_saving_change_nothing(model, tmp_path):
    assert quick(TRUTH.table[:300], n_sweeps=300, n_jobs=2).membership_.equals(model.membership_)
    model.save(tmp_path / "fit")
    loaded, rows = lt.load(tmp_path / "fit"), TRUTH.table[300:310]
    assert loaded.impute().equals(model.impute())
    assert loaded.score_samples(rows).equals(model.score_samples(rows))
    loaded.report(tmp_path / "report.html")
    assert model.summary() in (tmp_path / "report.html").read_text()


def test_a_plugin_that_is_not_thread_safe_stays_on_the_calling_thread():
    threads = set()

    class Shy(Real):
        thread_safe = False

        def draw_latent(self, *arguments):
            threads.add(threading.current_thread())
            return super().draw_latent(*arguments)

    quick(TRUTH.table, {"real1": Shy()}, n_sweeps=4, n_jobs=2)
    assert threads == {threading.current_thread()}


def test_an_interruption_stops_the_other_chains():
    calls = []

    class Interrupted(Real):
        def update(self, *arguments):
            calls.append(threading.current_thread())
            if len(calls) == 200:
                raise RuntimeError("stop")
            return super().update(*arguments)

    with pytest.raises(RuntimeError, match="stop"):
        quick(TRUTH.table, {"real1": Interrupted()}, n_sweeps=20_000, n_jobs=2)
    for thread in set(calls):
        thread.join()
    assert len(calls) < 20_000


def test_awkward_columns_are_kept_named_and_untouched():
    n, rng = 60, np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "id": np.arange(n),
            "name": [f"p{i}" for i in range(n)],
            "seen": pd.date_range("2020", periods=n),
            "typed_date": ["03/01/2020", "04/01/2020", "05/01/2020"] * 20,
            "same": 1,
            "nothing": np.nan,
            "text_number": ["1.5", "n/a", "2.25", ".", "3"] * 12,
            "change": rng.choice([-1, 0, 1, np.nan], n),
            "stage": rng.choice(["IV", "II", "III", None], n),
            "severity": rng.choice(["None", "high", "low", None], n),
            "small": pd.array(rng.choice([120, 125, 127, None], n), "Int8"),
            "single": rng.normal(size=n).astype("float32"),
        }
    ).set_axis([7] * n)
    with pytest.warns(lt.LatentiaWarning) as caught:
        model = quick(table, {"stage": "o", "severity": ["None", "low", "high"]})
    notes = " ".join(str(note.message) for note in caught)
    assert all(f"'{name}'" in notes for name in table.columns[:6])
    assert list(model.types_.values()) == [
        "positive",
        "real",
        "ordinal",
        "ordinal",
        "count",
        "real",
    ]
    assert list(model.predictive("stage", []).index) == ["II", "III", "IV"]
    filled = model.impute()
    assert filled.dtypes.equals(table.dtypes)
    assert filled.iloc[:, :6].equals(table.iloc[:, :6])
    assert filled["text_number"].astype(float).notna().all()
    assert (filled["change"] == -1)[table["change"] == -1].all()


@pytest.mark.parametrize(
    ("column", "settings", "message"),
    [
        (["1", "2", "<0.5", "4"], {}, "'<0.5' in the rows '2'"),
        (["<0.5"] * 12 + ["1.5", "2", "3"] * 2 + ["4", "5"], {}, "'<0.5' in the rows"),
        (["Placebo", "placebo ", "drug", "drug"], {}, "'Placebo', 'placebo '"),
        ([1, 2, np.inf, 4], {}, "'inf'"),
        ([1, 2, -3, 4], {"types": {"x": "count"}}, "whole numbers from 0 up.*'-3'"),
        ([1, 2, 3, 4], {"types": {"x": "binary"}}, "two different values"),
        (["low", "mid", "high", "low"], {"types": {"x": "ordinal"}}, "order of.*is not known"),
        ([1, 2, 3, 4], {"types": {"z": "real"}}, "no column 'z'"),
        ([1, 2, 3, 4], {"types": "ggg"}, "each of the 2 columns"),
        ([1, 2, 3, 4], {"types": {"x": "censored"}}, "event column"),
        ([1, 2, 1, 2], {"events": {"y": "x"}}, "not certain which"),
        ([1, 2, 3, 4], {"prior": "flat"}, "'flat' is improper"),
    ],
)
def test_bad_input_is_refused_by_name(column, settings, message):
    with pytest.raises(lt.InputError, match=message):
        quick(pd.DataFrame({"x": (column * 5)[:20], "y": np.arange(20) / 3}), **settings)


@pytest.mark.filterwarnings("ignore::latentia.LatentiaWarning")
@settings(max_examples=25)
@given(st.integers(3, 60), st.integers(0, 10**6), st.sampled_from(["gaussian", "laplace_mom"]))
def test_extreme_values_never_give_nan(n, seed, prior):
    rng = np.random.default_rng(seed)
    wild = rng.standard_t(0.7, (4, n))
    table = pd.DataFrame(
        {
            "heavy": wild[0] * 1e150,
            "tiny": np.abs(wild[1]) ** 3 * 1e-150,
            "huge": np.floor(np.abs(wild[2]) * 1e17),
            "rare": np.floor(np.abs(wild[3]) / 5),
        }
    ).mask(rng.random((n, 4)) < 0.15)
    table.iloc[:2] = [[1.0, 1e-150, 0, 0], [-1.0, 2e-150, 1e17, 3]]
    model = quick(table, "gpnn", n_sweeps=20, prior=prior)
    assert np.isfinite(model.impute()).all(axis=None)
    assert np.isfinite(model.score_samples(table[:5])).all()


def test_reconstruct_gives_each_cell_without_its_noise():
    table = lt.simulate_table(300, 30, 3, strength=2.5, density=1, missing=0, random_state=0).table
    model = lt.GLFM(n_sweeps=200, n_chains=1, random_state=0).fit(table)
    fitted, new = model.reconstruct(), model.reconstruct(table.iloc[:100])
    assert fitted.dtypes.equals(table.dtypes)
    assert (fitted.filter(like="real") - table.filter(like="real")).std().between(0.85, 1.15).all()
    assert (fitted == table).filter(regex="binary|categorical").mean(axis=None) > 0.75
    assert new.filter(like="real").corrwith(fitted.filter(like="real")).min() > 0.98


@pytest.mark.parametrize("column", ["real1", "positive2", "count3"])
def test_a_number_s_predictive_is_a_distribution_around_its_holders(model, column):
    found = model.predictive(column, ["feature1"])
    mass = found * (1 if found.name == "probability" else np.gradient(found.index))
    held = model.membership_ > 0.5
    rows = held.index[held["feature1"] & (held.sum(axis=1) == 1)]
    own = TRUTH.complete.loc[rows, column].astype(float)
    assert mass.sum() == pytest.approx(1, abs=0.02)
    assert mass @ found.index == pytest.approx(own.mean(), abs=own.std() / 2)
    with pytest.raises(lt.InputError, match="A pattern is a 0 or 1"):
        model.predictive(column, "2")


def test_numbers_held_as_text_are_filled_with_text():
    text = TRUTH.table["count3"].astype("string").fillna("n/a").astype(object)
    filled = quick(TRUTH.table.assign(count3=text), n_sweeps=10).impute()["count3"]
    assert filled.str.isdigit().eq(True).all()


@pytest.mark.parametrize("kind", ["Float32", "double[pyarrow]", "Sparse[float]"])
def test_a_column_is_filled_in_its_own_dtype(kind):
    table = TRUTH.table.astype({"real1": kind})
    filled = quick(table, n_sweeps=10).impute()["real1"]
    assert filled.dtype == table["real1"].dtype
    assert filled.notna().all()
