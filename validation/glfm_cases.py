"""Data sets for the feature model, and measures of a fit against the truth."""

from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.optimize import linear_sum_assignment

import latentia as lt
from latentia.contracts import Array
from latentia.contracts.registry import resolve
from latentia.encoding.rows import Rows
from latentia.encoding.schema import learn_schema
from latentia.glfm.model import Model, State
from latentia.glfm.start import burn_in, initial_state
from latentia.simulate.tables import SimulatedTable

SIZES = ((180, 72, 5), (1000, 36, 6), (5000, 60, 8))
"""Rows, columns and features."""
TABLES = ("german", "wine", "biodeg")
_PROSTATE = {
    **dict.fromkeys(["dose", "cause", "stage", "activity", "ekg"], "c"),
    **dict.fromkeys(["cardiovascular_history", "bone_metastases"], "c"),
    **dict.fromkeys(["age", "weight_index", "systolic_bp", "diastolic_bp", "haemoglobin"], "g"),
    **dict.fromkeys(["months", "tumour_size"], "n"),
    "stage_grade_index": "o",
    "acid_phosphatase": "p",
}
_SHAPES = (
    (".#.", "###", ".#."),
    ("###", "#.#", "###"),
    ("#..", "##.", "###"),
    ("###", ".#.", ".#."),
)


def toy_images(seed: int, n_rows: int = 100, noise: float = 0.5) -> tuple[Array, Array]:
    """6 × 6 images with a shape in each corner half of the time, after Griffiths and Ghahramani."""
    rng, shapes = np.random.default_rng(seed), np.zeros((4, 2, 3, 2, 3))
    for k, rows in enumerate(_SHAPES):
        shapes[k, k // 2, :, k % 2] = [[mark == "#" for mark in row] for row in rows]
    z = rng.integers(2, size=(n_rows, 4))
    return z @ shapes.reshape(4, 36) + rng.normal(0, noise, (n_rows, 36)), z


def at_truth(truth: SimulatedTable) -> tuple[Model, State, np.random.Generator]:
    """A chain that starts from the planted features."""
    schema, cells = learn_schema(truth.table)
    model = Model.plain(Rows(schema.blocks, cells), resolve("prior", "gaussian"))
    rng = np.random.Generator(np.random.SFC64(0))
    state = initial_state(model, rng, np.insert(truth.membership, 0, 1, axis=1))
    burn_in(model, state, rng, 30)
    return model, state, rng


def recovery(membership: Array, truth: Array) -> tuple[Array, int]:
    """Each true feature's correlation with its match, and how many others hold over 3% of rows."""
    membership, count = np.asarray(membership), truth.shape[1]
    if not membership.size:
        return np.zeros(count), 0
    correlation = np.corrcoef(truth, membership, rowvar=False)[:count, count:]
    rows, columns = linear_sum_assignment(-np.abs(correlation))
    found = np.zeros(count)
    found[rows] = correlation[rows, columns]
    others = np.delete(membership, columns[np.abs(found[rows]) > 0.5], axis=1)
    return found, int((others.mean(axis=0) > 0.03).sum())


def real_table(folder: Path, name: str) -> pd.DataFrame:
    """Numbers, with labels counted from 1. Each header ends in its type's letter."""
    if name == "prostate":
        table = lt.read_table(folder / "prostate.csv")[list(_PROSTATE)]
        table = table.rename(columns=lambda column: f"{column}_{_PROSTATE[column]}")
    else:
        table = lt.read_table(folder / f"glfm_{name}.csv")
    return coded(table, letters_of(table))


def letters_of(table: pd.DataFrame) -> str:
    return "".join(column[-1] for column in table)


def coded(table: pd.DataFrame, letters: str) -> pd.DataFrame:
    columns = {
        name: pd.Categorical(table[name]).codes + 1 if letter in "oc" else table[name]
        for name, letter in zip(table, letters, strict=True)
    }
    return pd.DataFrame(columns, table.index).astype(float).mask(table.isna())


def hide(table: pd.DataFrame, seed: int) -> pd.DataFrame:
    """With a tenth of its cells hidden."""
    return table.mask(np.random.default_rng(seed).random(table.shape) < 0.1)


def hidden_table(folder: Path, name: str, seed: int) -> tuple[pd.DataFrame, pd.DataFrame, str]:
    """A real table whole, with cells hidden, and its letters."""
    table = real_table(folder, name)
    return table, hide(table, seed), letters_of(table)


def imputation_error(filled: ArrayLike, table: pd.DataFrame, hidden: pd.DataFrame) -> float:
    """The mean over columns of RMSE/range, MAE/range if ordinal, or the error rate of labels."""
    errors = []
    misses = (table - np.asarray(filled)) / (table.max() - table.min())
    for name, column in misses.items():
        miss = column[hidden[name].isna() & table[name].notna()].to_numpy()
        by_letter = {"c": (miss != 0).mean(), "o": np.abs(miss).mean()}
        errors.append(by_letter.get(name[-1], np.sqrt((miss**2).mean())))
    return float(np.mean(errors))
