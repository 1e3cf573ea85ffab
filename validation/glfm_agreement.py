"""The feature model against GLFM's own code."""

from pathlib import Path

import numpy as np
import pandas as pd

import latentia as lt
from latentia.contracts import Array, Cells, Parameters
from latentia.contracts.registry import resolve
from validation import glfm_cases as cases
from validation import glfm_r
from validation.checks import Sheet, seeds

Record = dict[str, Array]
_POINTS, _SWEEPS = 24, 1000
_IMAGE_SCORES = ("Correlation with the true features", "Spurious features", "Held-out error")


def _formula_inputs(seed: int) -> Record:
    rng, each = np.random.default_rng(seed), np.arange(_POINTS)
    inputs = {
        "mu": rng.normal(size=1),
        "w": rng.uniform(0.4, 0.8, 1),
        "sd": rng.uniform(0.6, 1.5, 1),
        "cuts": rng.uniform(0.4, 1.2, 3).cumsum() - 1.5,
        "mean": rng.normal(0.5, 1.5, _POINTS),
        "utility": rng.normal(size=(_POINTS, 3)),
        "real": rng.normal(0, 2, _POINTS),
        "positive": rng.uniform(0.05, 5, _POINTS),
        "count": each % 6,
        "binary": each % 2,
        "ordinal": each % 4,
        "categorical": each % 4,
    }
    return {name: values.round(4) * 1.0 for name, values in inputs.items()}


def _formulas(folder: Path, seed: int) -> dict[str, Record]:
    code, inputs = Path(__file__).with_name("glfm_formulas.R"), _formula_inputs(seed)
    return {"inputs": inputs} | glfm_r.evaluate(folder, code.read_text("utf-8"), inputs=inputs)


def _parameters(given: Record) -> dict[str, Parameters]:
    """GLFM's parameters, in our terms."""
    zero = np.zeros(1)
    softplus = {"bend": 1 / given["w"], "shift": zero, "scale": zero + 1}
    return {
        "real": {"shift": given["mu"], "scale": 1 / given["w"]},
        "positive": softplus | {"floor": zero, "limit": zero},
        "count": softplus,
        "binary": {"cut": given["cuts"][:1]},
        "ordinal": {"cuts": np.array([[-np.inf, *given["cuts"], np.inf]])},
        "categorical": {"width": np.array([3])},
    }


def _density(kind: str, given: Record, mean: Array) -> Array:
    likelihood, values = resolve("likelihood", kind), given[kind][:, None]
    sd = np.ones(mean.shape[1]) if likelihood.fixed_noise else given["sd"]
    cells, parameters = Cells(values, np.zeros(values.shape, bool)), _parameters(given)[kind]
    return np.exp(likelihood.log_probability(cells, parameters, mean, sd))[:, 0]


def compare_formulas(sheet: Sheet, found: dict[str, Record]) -> None:
    given, mapping_gaps = found["inputs"], []
    for kind, parameters in _parameters(given).items():
        mean = given["utility"] if kind == "categorical" else given["mean"][:, None]
        decoded = resolve("likelihood", kind).decode(mean, parameters)[:, 0]
        mapping_gaps.append(np.abs(decoded - found["mappings"][kind]).max())
        ours = _density(kind, given, mean)
        if kind in found["shipped"]:
            gap = np.abs(ours - found["shipped"][kind]).max()
            sheet.check(f"Density, {kind}, as shipped", gap, least=1e-3)
        if kind == "categorical":  # GLFM's pinned label has noise too: average ours over it
            noise, weights = np.polynomial.hermite_e.hermegauss(60)
            ours = np.average([_density(kind, given, mean - e) for e in noise], 0, weights)
        sheet.check(f"Density, {kind}", np.abs(ours - found["densities"][kind]).max(), most=1e-8)
    sheet.check("All six mappings", np.max(mapping_gaps), most=1e-8)


def formulas(sheet: Sheet) -> None:
    """The largest absolute difference, at 24 points with the same parameters."""
    if sheet.has("glfm", "GLFM"):
        compare_formulas(sheet, _formulas(sheet.options.glfm, sheet.options.seed))


def _images(folder: Path, seed: int) -> Record:
    x, z = cases.toy_images(seed)
    x, gaps = x.round(2), cases.hide(pd.DataFrame(x), seed).isna().to_numpy()
    start = glfm_r.first_features(len(x), seed)
    fit = glfm_r.fit(folder, np.where(gaps, np.nan, x), "g" * x.shape[1], start, _SWEEPS)
    return {
        "x": x,
        "z": z,
        "gaps": np.flatnonzero(gaps),
        "membership": fit.membership.astype(int),
        "filled": fit.filled[gaps].round(3),
    }


def compare_images(sheet: Sheet, records: list[Record]) -> None:
    def scores(found: Record, membership: Array, filled: Array) -> tuple[float, int, float]:
        varying = membership[:, membership.std(axis=0) > 0]
        correlation, spurious = cases.recovery(varying, found["z"])
        error = np.sqrt(np.mean((filled - found["x"].flat[found["gaps"]]) ** 2))
        return np.abs(correlation).mean(), spurious, error

    runs = []
    for found in records:
        hidden = found["x"].copy()
        hidden.flat[found["gaps"]] = np.nan
        model = lt.GLFM(n_sweeps=_SWEEPS, n_chains=1, random_state=0).fit(hidden)
        ours = scores(found, model.membership_, model._filled_from_features().flat[found["gaps"]])
        runs.append([ours, scores(found, found["membership"], found["filled"])])
    sides = "least", "most", "most"
    for name, side, ours, theirs in zip(_IMAGE_SCORES, sides, *np.mean(runs, axis=0), strict=True):
        sheet.check(name, ours, **{side: theirs})


def images(sheet: Sheet) -> None:
    """100 toy images with a tenth hidden. One chain of 1,000 sweeps each, averaged over 10 seeds.
    The target is GLFM's figure, and the error a root mean square."""
    if sheet.has("glfm", "GLFM"):
        compare_images(sheet, [_images(sheet.options.glfm, seed) for seed in seeds(sheet, 10)])


def real_tables(sheet: Sheet) -> None:
    """Held-out error on the same masks. One chain of 1,000 sweeps each (200 on wine), averaged
    over three seeds. The target is GLFM's figure."""
    if not (sheet.has("data", "real tables") and sheet.has("glfm", "GLFM")):
        return
    for name in ("prostate", *cases.TABLES):
        sweeps, errors, stopped = 200 if name == "wine" else _SWEEPS, [], 0
        for seed in seeds(sheet, 3):
            table, hidden, letters = cases.hidden_table(sheet.options.data, name, seed)
            start = glfm_r.first_features(len(table), seed)
            theirs = glfm_r.fit(sheet.options.glfm, hidden, letters, start, sweeps)
            ours = lt.GLFM(letters, n_sweeps=sweeps, n_chains=1, random_state=seed).fit(hidden)
            errors.append(
                [
                    cases.imputation_error(x, table, hidden)
                    for x in (ours._filled_from_features(), theirs.filled)
                ]
            )
            stopped += not theirs.finished
        note = f" (GLFM stopped early in {stopped} of {len(errors)} runs)" * bool(stopped)
        ours, theirs = np.mean(errors, axis=0)
        sheet.check(name + note, ours, most=theirs)


def record(folder: Path, seed: int) -> dict[str, Record]:
    """Our inputs, and what GLFM makes of them."""
    return _formulas(folder, seed) | {"images": _images(folder, seed)}
