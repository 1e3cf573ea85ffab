"""BFR on new batches, on survival, and on more data than memory holds."""

import contextlib
import io
import multiprocessing
import resource
import tempfile
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import latentia as lt
from latentia.biomarkers import risk
from latentia.contracts import Array, Outcome
from latentia.contracts.registry import resolve
from latentia.data.simulate import band_loadings
from validation import bfr_cases as cases
from validation.checks import Sheet, seeds, timed

_CAP = 1.5e9


def against_refit(
    seed: int, n_variables: int = 250, n_factors: int = 10, kinds: Sequence[str] | None = None
) -> float:
    """The least correlation, over factors, of 30 new samples' scores with a joint refit's."""
    truth = lt.simulate_studies(400, n_variables, n_factors, n_batches=3, random_state=seed)
    options = {}
    if kinds:
        truth, options = cases.with_types(truth, kinds)
    design, old = cases.design_of(truth), truth.X[truth.batch != "study3"]
    new = truth.X[truth.batch == "study3"].iloc[:30]
    adapted = lt.BFR(**options).fit(old, **design).adapt(new, **design)
    joint = lt.BFR(**options).fit(pd.concat([old, new]), **design).scores_.loc[new.index]
    count = adapted.n_factors_
    correlation = np.corrcoef(adapted.transform(new, **design), joint, rowvar=False)
    return float(np.abs(correlation[:count, count:]).max(axis=1).min())


def new_batch(sheet: Sheet) -> None:
    """The least correlation of a new batch's scores, from 30 samples, with a joint refit's."""
    for name, kinds in (("real columns", None), ("all types", cases.KINDS)):
        found = [against_refit(seed, kinds=kinds) for seed in seeds(sheet, 10)]
        sheet.check(f"{name}, worst factor of any run", min(found), least=0.95)


def _peer_scores(X: pd.DataFrame, batch: pd.Series) -> dict[str, tuple[Array, Array]]:
    """Scores of 30 factors, and their loadings."""
    from combatlearn import ComBat
    from mofapy2.run.entry_point import entry_point
    from sklearn.decomposition import FactorAnalysis

    corrected = ComBat(batch=batch).fit_transform(X)
    analysis = FactorAnalysis(30, random_state=0)
    scores = analysis.fit_transform((corrected - corrected.mean()) / corrected.std())
    with contextlib.redirect_stdout(io.StringIO()):
        mofa = entry_point()
        mofa.set_data_matrix(
            [[rows.to_numpy(copy=True) for _, rows in X.groupby(batch)]], ["gaussian"]
        )
        mofa.set_model_options(factors=30)
        mofa.set_train_options(convergence_mode="medium", seed=0)
        mofa.build()
        mofa.run()
    nodes = mofa.model.getExpectations()
    z = nodes["Z"]["E"][np.argsort(np.argsort(batch.to_numpy(), kind="stable"))]
    live = z.std(axis=0) > 1e-6
    return {
        "ComBat with factor analysis": (scores, analysis.components_),
        "mofapy2": (z[:, live], (nodes["W"][0]["E"] * z.std(axis=0)).T[live]),
    }


def _plain_cox(outcome: Outcome, scores: Array, folds: Array) -> Array:
    """Held-out risks from one unpenalised model of all the factors."""
    result, model = np.empty(len(scores)), resolve("test", "cox")
    for out in folds == np.unique(folds)[:, None]:
        term = scores[None, ~out]
        fit = model.fit(outcome.subset(~out), np.ones((term.shape[1], 1)), term[:, :, :0], term)
        result[out] = scores[out] @ fit.estimate[0]
    return result


def survival(sheet: Sheet) -> None:
    """Concordance on ovarian, within studies, over ten sets of three 5-fold cross-validations."""
    if not sheet.has("data", "ovarian"):
        return
    X, meta = cases.real_studies(sheet.options.data, "ovarian")
    model, time, event = lt.BFR().fit(X, batch=meta["batch"]), meta["time_days"], meta["event"]
    found = [model.survival(time, event, random_state=seed) for seed in seeds(sheet, 10)]
    ours = float(np.mean([each.concordance for each in found]))
    sheet.show(
        f"latentia, {model.n_factors_} factors",
        f"{ours:.3f} (standard error {found[0].standard_error:.3f})",
    )
    strata = pd.factorize(meta["batch"], sort=True)[0]
    known = (time.notna() & event.notna()).to_numpy()
    outcome = Outcome(time.to_numpy(float), event.to_numpy() == 0, 0 * strata, strata).subset(known)
    folds = [each for seed in seeds(sheet, 10) for each in risk.draw_folds(outcome, 5, 3, seed)]
    for name, (scores, loadings) in _peer_scores(X, meta["batch"]).items():
        scores = ((scores - scores.mean(axis=0)) / scores.std(axis=0))[known]
        overlap = loadings @ loadings.T
        for way, predict in (
            ("plain Cox", partial(_plain_cox, outcome, scores)),
            (
                "our ridge",
                partial(risk.held_out_risk, resolve("test", "cox"), outcome, scores, overlap),
            ),
        ):
            theirs = float(np.mean([risk.concordance_of(outcome, predict(f))[0] for f in folds]))
            sheet.check(f"lead over {name}, {way} ({theirs:.3f})", ours - theirs, least=-0.01)


def _fit_capped(path: Path, batch: Array) -> tuple[float, int, int, int]:
    import zarr
    from threadpoolctl import threadpool_limits

    resource.setrlimit(resource.RLIMIT_DATA, (int(_CAP), int(_CAP)))
    with threadpool_limits(1):
        seconds, model = timed(lambda: lt.BFR().fit(zarr.open_array(path, mode="r"), batch=batch))
    # Unlike getrusage, this does not inherit the peak of the process that started this one.
    peak = 1024 * int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
    return seconds, peak, model.n_factors_, model.n_iter_


def beyond_memory(sheet: Sheet) -> None:
    """A Zarr store of 2,000 variables in three batches, in a process that may allocate 1.5 GB."""
    import zarr

    rng, loadings, rates = np.random.default_rng(sheet.options.seed), band_loadings(2000), []
    for n in (50_000, 200_000):
        with tempfile.TemporaryDirectory() as folder:
            store = zarr.create_array(folder, shape=(n, 2000), chunks=(2000, 2000), dtype="f8")
            batch = rng.integers(3, size=n)
            for first in range(0, n, 2000):
                own = batch[first : first + 2000, None]
                noise = rng.standard_normal((2000, 2000)) * (1 + own / 4)
                store[first : first + 2000] = (
                    rng.standard_normal((2000, 10)) @ loadings.T + own + noise
                )
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                seconds, peak, factors, steps = pool.submit(
                    _fit_capped, Path(folder), batch
                ).result()
        name = f"{n:,} rows ({n * 16e-6:.1f} GB)"
        sheet.check(
            f"{name}: factors, after {steps} iterations and {seconds:.0f} s",
            factors,
            least=10,
            most=10,
        )
        sheet.check(f"{name}: peak memory in GB", peak / 1e9, most=_CAP / 1e9)
        rates.append(seconds / n)
    sheet.check("time for a row, in the larger over the smaller", rates[1] / rates[0], most=1.25)
