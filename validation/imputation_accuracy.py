"""The Imputer's fills on real tables, beside an iterated random forest, and how its cost grows."""

import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path
from time import process_time
from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer, load_diabetes

import latentia as lt
from validation import glfm_cases as cases
from validation import peers
from validation.checks import Sheet, seeds


def _lettered(table: pd.DataFrame) -> pd.DataFrame:
    """With each header ending in its type's letter."""

    def letter(cells: pd.Series) -> str:
        if cells.dtype.kind not in "iuf" or cells.nunique() == 2:
            return "c"
        return "n" if cells.min() >= 0 and (cells.dropna() % 1 == 0).all() else "g"

    table = table.rename(columns=lambda name: f"{name}_{letter(table[name])}")
    return cases.coded(table, cases.letters_of(table))


def _tables(folder: Path) -> dict[str, pd.DataFrame]:
    actg175 = lt.read_table(folder / "trials" / "actg175.csv").drop(
        columns=["pidnum", "zprior", "r"]
    )
    others = {
        "penguins": lt.read_table(folder / "penguins.csv"),
        "ACTG175": actg175,
        "breast cancer": load_breast_cancer(as_frame=True).frame,
        "diabetes": load_diabetes(as_frame=True, scaled=False).frame,
    }
    tables = {name: cases.real_table(folder, name) for name in (*cases.TABLES, "prostate")}
    return tables | {name: _lettered(table) for name, table in others.items()}


def _cpu_seconds(job: Callable[[], Any]) -> tuple[float, Any]:
    start, result = process_time(), job()
    return process_time() - start, result


def forest(sheet: Sheet) -> None:
    """Error and CPU seconds of `fit_transform`, averaged over three masks that each hide a tenth of
    the cells. The error is the mean over columns of RMSE/range, MAE/range if ordinal, or the error
    rate of labels. The forest has 50 trees and three rounds, and does not round its fills. The last
    three tables played no part in the design, and two of them come with scikit-learn."""
    if not sheet.has("data", "the real tables"):
        return
    lt.Imputer().fit(lt.simulate_table(100, 8).table)  # loads the kernel
    rows = {}
    for name, table in _tables(sheet.options.data).items():
        runs = []
        for seed in seeds(sheet, 3):
            hidden = cases.hide(table, seed)
            ours = lt.Imputer(cases.letters_of(table), random_state=seed).fit_transform
            found = [_cpu_seconds(partial(method, hidden)) for method in (ours, peers.forest)]
            errors = [cases.imputation_error(filled, table, hidden) for _, filled in found]
            runs.append([*errors, *(seconds for seconds, _ in found)])
        rows[name] = np.mean(runs, axis=0)
    lines = [
        [k, f"{a:.4f}", f"{b:.4f}", f"{s:.2f}", f"{t:.1f}"] for k, (a, b, s, t) in rows.items()
    ]
    sheet.table(["Table", "Error", "The forest's", "Seconds", "The forest's"], lines)
    ours_error, their_error, our_time, their_time = np.transpose(list(rows.values()))
    sheet.check("error over the forest's, at worst", (ours_error / their_error).max(), most=1.02)
    sheet.check("and on average", (ours_error / their_error).mean(), most=1)
    sheet.check("times as fast, at worst", (their_time / our_time).min(), least=5)
    sheet.check("and on average", (their_time / our_time).mean(), least=10)


def draws(sheet: Sheet) -> None:
    """How often a hidden number lies in the middle 90% of 39 draws, with ties split at random."""
    if not sheet.has("data", "the real tables"):
        return
    for name, table in _tables(sheet.options.data).items():
        hidden, letters = cases.hide(table, sheet.options.seed), cases.letters_of(table)
        cells = (hidden.isna() & table.notna() & [k in "gpn" for k in letters]).to_numpy()
        copies = lt.Imputer(letters, random_state=0).fit(hidden).sample_imputations(39)
        drawn, truth = np.array([c.to_numpy()[cells] for c in copies]), table.to_numpy()[cells]
        ties = np.random.default_rng(0).integers((drawn == truth).sum(axis=0) + 1)
        rank = (drawn < truth).sum(axis=0) + ties
        sheet.check(name, np.mean((rank >= 2) & (rank < 38)), least=0.85, most=0.95)


def size(sheet: Sheet) -> None:
    """CPU seconds and peak memory of `fit_transform`, on 12 mixed columns with a tenth missing, and
    on 300 × 5,000 numbers."""
    lt.Imputer().fit(lt.simulate_table(100, 8).table)
    found = {}
    for n in (10_000, 100_000, 1_000_000):
        table = lt.simulate_table(n, 12, random_state=sheet.options.seed).table
        tracemalloc.start()
        seconds, _ = _cpu_seconds(partial(lt.Imputer(random_state=0).fit_transform, table))
        found[n] = seconds, tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
    sheet.table(
        ["Rows", "Seconds", "MB"],
        [[f"{n:,}", f"{s:.1f}", f"{b:,.0f}"] for n, (s, b) in found.items()],
    )
    for what, growth in zip(("time", "memory"), np.divide(found[10**6], found[10**5]), strict=True):
        sheet.check(f"{what} for ten times the rows", growth, most=12)
    wide = cases.hide(lt.simulate_studies(300, 5000, n_batches=0, random_state=0).X, 0)
    sheet.show(
        "seconds for 300 × 5,000", _cpu_seconds(partial(lt.Imputer().fit_transform, wide))[0]
    )
