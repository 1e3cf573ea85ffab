"""Whether estimates pooled over multiple imputations are unbiased, and their intervals cover."""

import warnings
from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy.special import expit

import latentia as lt
import latentia_r
from latentia.contracts import Array, Outcome
from latentia.contracts.registry import resolve
from validation.checks import Sheet
from validation.trial_cases import replicate

_ROWS, _COPIES, _MISSING = 400, 20, 0.3
type Analysis = Callable[[pd.DataFrame], tuple[float, float]]
"""An estimate and its variance."""


class Scenario(NamedTuple):
    draw: Callable[[np.random.Generator], pd.DataFrame]
    analyse: Analysis
    truth: float
    gaps: dict[str, str]
    """Each incomplete column, and the complete one on which its gaps may depend."""


def _normals(rng: np.random.Generator) -> pd.DataFrame:
    """Three columns that correlate by 0.4."""
    x = np.sqrt(0.4) * rng.standard_normal((_ROWS, 1)) + np.sqrt(0.6) * rng.standard_normal(
        (_ROWS, 3)
    )
    return pd.DataFrame(x, columns=["x", "z", "w"]).assign(arm=rng.integers(2, size=_ROWS))


def _linear(formula: str, skewed: bool = False) -> Callable[[np.random.Generator], pd.DataFrame]:
    def draw(rng: np.random.Generator) -> pd.DataFrame:
        table = _normals(rng)
        noise = rng.gamma(2, 0.5**0.5, _ROWS) - 2**0.5 if skewed else rng.standard_normal(_ROWS)
        return table.assign(y=table.eval(formula) + noise)

    return draw


def _binary(rng: np.random.Generator) -> pd.DataFrame:
    table = _normals(rng)
    return table.assign(y=(rng.random(_ROWS) < expit(table.eval("0.7 * x + 0.5 * z - 0.5"))) * 1)


def _survival(rng: np.random.Generator) -> pd.DataFrame:
    table, limit = _normals(rng), rng.uniform(0.5, 3, _ROWS)
    time = rng.weibull(1.5, _ROWS) * np.exp(-table.eval("0.5 * x + 0.5 * z") / 1.5)
    return table.assign(time=np.minimum(time, limit), event=(time < limit) * 1)


def _coefficient(model: Any, *terms: str) -> Analysis:
    """Of the first term."""

    def analyse(table: pd.DataFrame) -> tuple[float, float]:
        values = {name: column.to_numpy(float) for name, column in table.items()}
        x = np.column_stack([np.prod([values[f] for f in t.split("*")], axis=0) for t in terms])
        quiet = {} if model is sm.OLS else {"disp": 0}
        fit = model(values["y"], np.column_stack([x, np.ones(_ROWS)])).fit(**quiet)
        return fit.params[0], fit.bse[0] ** 2

    return analyse


def _log_hazard_ratio(table: pd.DataFrame) -> tuple[float, float]:
    time, event, x, z = table[["time", "event", "x", "z"]].to_numpy(float).T
    outcome, term = Outcome(time, event == 0, *np.zeros((2, _ROWS), int)), x[None, :, None]
    fit = resolve("test", "cox").fit(outcome, np.column_stack([0 * z + 1, z]), term[..., :0], term)
    return fit.estimate.item(), fit.standard_error.item() ** 2


def _fisher_z(table: pd.DataFrame) -> tuple[float, float]:
    return np.arctanh(table["x"].corr(table["z"])), 1 / (_ROWS - 3)


_EFFECT = _coefficient(sm.OLS, "arm", "z")
_PRODUCT = _coefficient(sm.OLS, "x*z", "x", "z")
_BY_ARM = _coefficient(sm.OLS, "x*arm", "x", "arm")
_LOGISTIC = _coefficient(sm.Logit, "x", "z")
SCENARIOS = {
    "treatment effect": Scenario(_linear("0.5 * arm + 0.7 * z"), _EFFECT, 0.5, {"y": "z"}),
    "treatment effect, skewed": Scenario(
        _linear("0.5 * arm + 0.7 * z + 9", skewed=True), _EFFECT, 0.5, {"y": "arm", "z": "w"}
    ),
    "correlation": Scenario(_normals, _fisher_z, np.arctanh(0.4), {"x": "w", "z": "w"}),
    "logistic, gaps in x": Scenario(_binary, _LOGISTIC, 0.7, {"x": "y"}),
    "logistic, gaps in x and y": Scenario(_binary, _LOGISTIC, 0.7, {"x": "z", "y": "z"}),
    "x × z, gaps in y": Scenario(_linear("(x + z + x * z) / 2"), _PRODUCT, 0.5, {"y": "z"}),
    "x × z, gaps in x": Scenario(_linear("(x + z + x * z) / 2"), _PRODUCT, 0.5, {"x": "y"}),
    "x × arm, gaps in x and y": Scenario(
        _linear("(x + arm + x * arm) / 2"), _BY_ARM, 0.5, {"x": "z", "y": "z"}
    ),
    "x², gaps in x": Scenario(
        _linear("(x + x * x) / 2"), _coefficient(sm.OLS, "x*x", "x"), 0.5, {"x": "z"}
    ),
    "hazard ratio": Scenario(_survival, _log_hazard_ratio, 0.5, {"x": "z"}),
}


@cache
def _mice() -> Any:
    """With its defaults, and for survival the cumulative hazard that its manual advises."""
    return latentia_r.evaluate(
        """function(x, names, copies, seed) {
          x <- stats::setNames(as.data.frame(x), names)
          if ("time" %in% names) x$hazard <- mice::nelsonaalen(x, "time", "event")
          fit <- mice::mice(x, copies, seed = seed, printFlag = FALSE)
          unname(as.matrix(mice::complete(fit, "long")[names]))
        }"""
    )


def one_table(name: str, at_random: bool, by_mice: bool, seed: int) -> dict[str, float]:
    warnings.simplefilter("ignore", lt.LatentiaWarning)
    rng, scenario = np.random.default_rng(seed), SCENARIOS[name]
    table = (whole := scenario.draw(rng)).astype(float)
    for column, cause in scenario.gaps.items():
        standard = (whole[cause] - whole[cause].mean()) / whole[cause].std()
        chance = expit(standard - 1) if at_random else _MISSING  # 30% either way
        table[column] = table[column].mask(rng.random(_ROWS) < chance)
    if by_mice:
        stacked: Array = _mice()(table.to_numpy(), np.array(table.columns, str), _COPIES, seed)
        copies = [pd.DataFrame(each, columns=table.columns) for each in np.split(stacked, _COPIES)]
    else:
        events = {"time": "event"} if "time" in table else None
        copies = lt.Imputer(events=events, random_state=seed).fit(table).sample_imputations(_COPIES)
    found = lt.pool([scenario.analyse(copy) for copy in copies], df=_ROWS - 4).iloc[0]
    return {
        "error": found["estimate"] - scenario.truth,
        "without gaps": scenario.analyse(whole)[0] - scenario.truth,
        "standard error": found["standard_error"],
        "covers": found["ci_low"] <= scenario.truth <= found["ci_high"],
    }


def _measured(sheet: Sheet, runs: int, by_mice: bool) -> pd.DataFrame:
    rows = {}
    for name in SCENARIOS:
        for at_random in (False, True):
            one = partial(one_table, name, at_random, by_mice)
            means = replicate(sheet, runs, one).astype(float).mean()
            biases = means[["error", "without gaps"]] / means["standard error"]
            rows[f"{name}, {'MAR' if at_random else 'MCAR'}"] = [*biases, means["covers"]]
    table = pd.DataFrame.from_dict(rows, "index", columns=["bias", "without gaps", "coverage"])
    lines = [[str(k), f"{a:+.2f}", f"{b:+.2f}", f"{c:.1%}"] for k, (a, b, c) in table.iterrows()]
    sheet.table(["Scenario", "Bias", "Bias without gaps", "Coverage"], lines)
    return table


def latentia(sheet: Sheet) -> None:
    """500 tables of 400 rows a scenario, with 20 copies each. Each incomplete column lacks 30%,
    completely at random (MCAR) or depending on another column (MAR). Bias is in standard errors."""
    table = _measured(sheet, 500, by_mice=False)
    sheet.check("largest bias", table["bias"].abs().max(), most=0.2)
    sheet.check("lowest coverage", table["coverage"].min(), least=0.93)
    sheet.check("highest coverage", table["coverage"].max(), most=0.98)


def mice(sheet: Sheet) -> None:
    """The first 100 of the same tables, imputed by mice with its defaults."""
    if sheet.has_r("mice", packages=["mice"]):
        _measured(sheet, 100, by_mice=True)
