"""The test plugins and Algorithm 2 against R's own functions."""

from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import latentia as lt
import latentia_r
from latentia.contracts import Array, Cells, Outcome
from latentia.contracts.registry import resolve
from latentia.numerics.multiplicity import benjamini_hochberg, holm
from latentia.simulate.trials import allocate, trial_columns
from latentia.trials.subpopulations import Partitions
from validation.checks import Sheet

_TWO_SAMPLE = {
    "mann_whitney": "wilcox.test",
    "fisher": "fisher.test",
    "log_rank": "survdiff",
    "welch": "t.test",
}
_GROUP_SIZES = ((5, 7), (9, 14), (30, 49), (20, 70), (150, 90))


@cache
def _r() -> dict[str, Any]:
    return latentia_r.evaluate(Path(__file__).with_suffix(".R").read_text("utf-8"))


def _relative(ours: Any, theirs: Any) -> float:
    return float(np.abs(np.divide(ours, theirs) - 1).max())


def two_sample(sheet: Sheet) -> None:
    """The largest relative difference in a p-value, with R's default settings. Groups of 5 to 150,
    with and without ties and gaps, as they are and resampled."""
    if not sheet.has_r("R's tests"):
        return
    rng = np.random.default_rng(sheet.options.seed)
    for name, function in _TWO_SAMPLE.items():
        gaps = []
        for m, n in _GROUP_SIZES:
            first = np.arange(m + n) < m
            x = rng.normal(first[:, None] * [0, 0.5, 1, 1.5], 1)
            if name == "fisher":
                x = np.column_stack([x > 0.5, np.digitize(x, [-0.3, 0.8])]) * 1.0
            else:
                x = np.exp(np.column_stack([x, x.round()]))
            x[0, ::2], event = np.nan, (rng.random(x.shape) < 0.8) | (name != "log_rank")
            copies = np.column_stack([np.ones(m + n), rng.integers(1, 4, (m + n, 2))])
            groups = copies * first[:, None], copies * ~first[:, None]
            ours = resolve("test", name).p_values(Cells(x, ~event), *groups)
            for j, r in np.ndindex(ours.shape):
                theirs = _r()["p_value"](name, x[:, j], event[:, j], *(g[:, r] for g in groups))
                gaps.append(_relative(ours[j, r], theirs))
        sheet.check(f"`{name}` against `{function}`", np.max(gaps), most=1e-8)
    p = rng.choice([*rng.random(40) ** 4, np.nan, np.nan, 1], 100)
    for method, adjust in (("BH", benjamini_hochberg), ("holm", holm)):
        theirs = latentia_r.call("p.adjust", p, method)
        gap = _relative(*(np.nan_to_num(q, nan=2) for q in (adjust(p), theirs)))
        sheet.check(f"{method} against `p.adjust`", gap, most=1e-8)


def _regression_gaps(name: str, n_strata: int, width: int, rng: np.random.Generator) -> list:
    """Three markers of `width` columns, each tested for an interaction with the arm."""
    model, n = resolve("test", name), 240
    arm, stratum = allocate(n, 2, rng) * 1, rng.integers(n_strata, size=n)
    age, markers = rng.normal(size=n), rng.normal(size=(3, n, width))
    effect = 0.5 * age + 0.3 * stratum + 0.4 * arm * markers[0, :, 0]
    trial = trial_columns(arm, effect, model.outcome, rng)
    y, event = trial["outcome"].to_numpy(float), np.asarray(trial.get("event", np.ones(n)) == 1)
    y = np.ceil(20 * y / y.mean()) if name == "cox" else y  # with ties
    shared, terms = np.column_stack([np.eye(n_strata)[stratum], arm, age]), markers * arm[:, None]
    outcome, gaps = Outcome(y, ~event, arm, stratum), []
    ours = model.fit(outcome, shared, markers, terms)
    for j, (own, term) in enumerate(zip(markers, terms, strict=True)):
        theirs = _r()["regression"](name, y, event, arm, stratum, shared, own, term)
        ends = min(theirs["least_tail"], theirs["p_value"]), theirs["p_value"]
        gaps += [
            np.abs((ours.estimate[j] - theirs["estimate"]) / theirs["standard_error"]).max(),
            _relative(ours.standard_error[j], theirs["standard_error"]),
            _relative(ours.p_value[j], np.clip(ours.p_value[j], *ends)),
        ]
    return gaps


def regressions(sheet: Sheet) -> None:
    """The largest difference in an estimate (in standard errors), a standard error or a p-value
    (relative), with strata, tied times and terms of two columns. The p-value is our score test,
    written out in R on R's null fit. Far in the tail it may lie between that and R's likelihood
    ratio. Both sides iterate, so the bound is 10⁻⁴."""
    if not sheet.has_r("R's regressions"):
        return
    rng = np.random.default_rng(sheet.options.seed)
    for name in ("linear", "logistic", "negative_binomial", "cox"):
        gaps = [_regression_gaps(name, *shape, rng) for shape in product((1, 3), (1, 2))]
        function = "coxph" if name == "cox" else "glm"
        sheet.check(f"`{name}` against `{function}`", np.max(gaps), most=1e-4)


def _mixed_trial(rng: np.random.Generator) -> pd.DataFrame:
    """Two modules, and a column for each kind of effect size."""
    trial = lt.simulate_trial(160, 16, n_modules=2, module_size=8, random_state=rng)
    first, second = trial.modules.T
    return trial.table.drop(columns="outcome").assign(
        size=np.exp(rng.normal(first, 0.5)),
        shift=np.where(rng.random(160) < 0.1, np.nan, rng.normal(second)),
        flag=rng.random(160) < 0.3 + 0.4 * first,
        visits=rng.poisson(2 + 3 * second),
        time=rng.exponential(1 + first),
        died=rng.random(160) < 0.8,
    )


_COLUMNS = {
    "size": ("positive", "mann_whitney", "ratio"),
    "shift": ("real", "mann_whitney", "standardised"),
    "flag": ("binary", "fisher", "difference"),
    "visits": ("count", "mann_whitney", "difference"),
    "time": ("censored", "log_rank", "ratio"),
}


def _transcribed(trial: pd.DataFrame, name: str, copies: Array, groups: list[Array]) -> Array:
    event = trial["died"].to_numpy() | (name != "time")
    x = trial[name].to_numpy(float)
    return _r()["algorithm_2"](x, event, *_COLUMNS[name][1:], copies * 1.0, *groups)


def algorithm_2(sheet: Sheet) -> None:
    """`compare` against loops in R over the same 4 draws × 5 resamples: a column of each kind, in
    two comparisons."""
    if not sheet.has_r("Algorithm 2"):
        return
    seed = sheet.options.seed
    trial, types = _mixed_trial(np.random.default_rng(seed)), {n: c[0] for n, c in _COLUMNS.items()}
    model = lt.CIBP(types, events={"time": "died"}, n_sweeps=100, n_chains=1, random_state=seed)
    model.fit(trial, arm="arm", control="placebo")
    largest, *others = model.subpopulations(4).index
    pairs = [([largest], others[:1]), ([largest], others)]
    ours = model.compare(pairs, n_draws=4, n_bootstrap=5)
    parts = Partitions.of(model.fitted_.result.fit, 4)
    copies = parts.resample(5, np.random.default_rng(seed))
    theirs = [
        [_transcribed(trial, name, copies, list(map(parts.members, pair))) for name in _COLUMNS]
        for pair in pairs
    ]
    effect_size, p_value = np.moveaxis(theirs, 2, 0)
    gap = np.abs(ours.effect_size[list(_COLUMNS)].to_numpy() - effect_size).max()
    sheet.check("Effect size, absolute", gap, most=1e-8)
    gap = _relative(ours.p_value[list(_COLUMNS)].to_numpy(), p_value)
    sheet.check("Median p-value, relative", gap, most=1e-8)
    adjusted = latentia_r.call("p.adjust", ours.p_value.to_numpy().ravel(), "BH")
    sheet.check(
        "q-value, relative", _relative(ours.q_value.to_numpy().ravel(), adjusted), most=1e-8
    )


def concordance(sheet: Sheet) -> None:
    """`BFR.survival` against `survival::concordance` on the same held-out risks, and against
    `coxph` for each factor, with tied times and three batches."""
    if not sheet.has_r("concordance"):
        return
    truth = lt.simulate_studies(300, 60, 4, n_batches=3, random_state=sheet.options.seed)
    rng, model = np.random.default_rng(sheet.options.seed), lt.BFR().fit(truth.X, batch=truth.batch)
    time, event = np.ceil(rng.exponential(9 * np.exp(truth.scores[:, 0]))), rng.random(300) < 0.7
    found = model.survival(time, event, n_repeats=1, random_state=0)
    theirs = latentia_r.evaluate(
        """
        strata <- survival::strata
        y <- survival::Surv(time, event)
        agreement <- survival::concordance(y ~ risk + strata(batch), reverse = TRUE)
        cox <- apply(scores, 2, function(score) coef(survival::coxph(y ~ score + strata(batch))))
        unname(c(agreement$concordance, sqrt(agreement$var), exp(cox)))
        """,
        time=time,
        event=event,
        risk=found.risk.to_numpy(),
        batch=pd.factorize(truth.batch)[0],
        scores=model.scores_.to_numpy(),
    )
    theirs = np.asarray(theirs)
    sheet.check("Concordance", _relative(found.concordance, theirs[0]), most=1e-8)
    sheet.check("Its standard error", _relative(found.standard_error, theirs[1]), most=1e-8)
    sheet.check("Hazard ratios", _relative(found.factors["hazard_ratio"], theirs[2:]), most=1e-4)
