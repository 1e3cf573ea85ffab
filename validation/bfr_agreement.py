"""`method="em"` against BFR.BE, on the same small inputs."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from scipy import stats
from scipy.special import logit

import latentia as lt
from latentia.bfr.methods.em import slab_weights
from latentia.contracts import Array
from latentia.contracts.registry import resolve
from validation import bfr_be
from validation.checks import Sheet, seeds

Record = dict[str, Array]
_N, _P, _Q, _BATCHES = 45, 12, 3, 3
_TO_CONVERGE = 500
_UPDATES = ("scores", "inclusion", "loadings", "variances", "coefficients", "ζ")


def _inputs(seed: int) -> Record:
    """Factors of falling strength, so that a fit keeps the start's order and signs."""
    rng = np.random.default_rng(seed)
    loadings = np.repeat(np.diag([2.6, 1.6, 0.9]), _P // _Q, axis=0)
    batch, covariates = rng.permutation(_N) % _BATCHES, rng.normal(size=(_N, 2))
    scores = np.linalg.qr(rng.normal(size=(_N, _Q)))[0] * np.sqrt(_N)
    coef, means = rng.normal(0, 0.2, (_P, 2)), rng.normal(0, 0.2, (_P, _BATCHES))
    noise = rng.normal(size=(_N, _P)) * np.linspace(0.5, 0.9, _BATCHES)[batch, None]
    inputs = {
        "x": scores @ loadings.T + covariates @ coef.T + means.T[batch] + noise,
        "batch": batch,
        "covariates": covariates,
        "loadings": loadings + rng.normal(0, 0.15, loadings.shape),
        "noise_variance": rng.uniform(0.3, 2, (_P, _BATCHES)),
        "coef": coef,
        "batch_effects": means,
        "slab_weights": rng.uniform(0.2, 0.6, _Q),
    }
    return {name: values.round(3) for name, values in inputs.items()}


@dataclass(frozen=True)
class _Case:
    given: Record
    prior: str
    has_batches: bool
    has_covariates: bool

    def __str__(self) -> str:
        return self.prior + ", batches" * self.has_batches + ", covariates" * self.has_covariates

    @property
    def has_mean(self) -> bool:
        return self.has_batches or self.has_covariates

    @property
    def indicators(self) -> Array:
        """Of the batches. Without any, of one intercept."""
        return np.eye(_BATCHES)[self.given["batch"]] if self.has_batches else np.ones((_N, 1))

    @property
    def design(self) -> Array:
        """All zeros where the model has no mean."""
        covariates = self.given["covariates"][:, : 2 * self.has_covariates]
        return np.hstack([covariates, self.indicators * self.has_mean])

    @property
    def start(self) -> dict[str, Array]:
        given, width = self.given, self.indicators.shape[1]
        return {
            "loadings": given["loadings"],
            "noise_variance": given["noise_variance"][:, :width],
            "coef": given["coef"][:, : 2 * self.has_covariates],
            "batch_effects": given["batch_effects"][:, :width] * self.has_mean,
            "slab_weights": given["slab_weights"],
        }

    def fit(self, steps: int, **start: Array) -> lt.BFR:
        settings = {"method": "em", "scale": False, "max_iter": steps, "tol": 0}
        return lt.BFR(prior=self.prior, init=self.start | start, **settings).fit(
            self.given["x"],
            batch=self.given["batch"] if self.has_batches else None,
            covariates=self.given["covariates"] if self.has_covariates else None,
        )

    def fit_from_unit_noise(self, steps: int) -> lt.BFR:
        """BFR.BE starts its variances at 1, whatever it is given."""
        return self.fit(steps, noise_variance=np.ones(_P))

    def objective(self, loadings: Array, variance: Array, coef: Array, weights: Array) -> float:
        """The log posterior, written out, with the scores and the slab indicators summed out."""
        residual, prior = self.given["x"] - self.design @ coef.T, resolve("prior", self.prior)
        total = stats.gamma.logpdf(1 / variance, 0.5, scale=2).sum()
        total += stats.norm.logpdf(coef).sum() * self.has_mean
        for rows, noise in zip(self.indicators.T == 1, variance.T, strict=True):
            covariance = loadings @ loadings.T + np.diag(noise)
            total += stats.multivariate_normal.logpdf(residual[rows], cov=covariance).sum()
        for k, (column, weight) in enumerate(zip(loadings.T, weights, strict=True), 1):
            total += prior.log_density(column, prior.default_scales(), logit(weight)).sum()
            total += stats.beta.logpdf(weight, 1 / k, 2) if prior.sparse else 0
        return float(total)


def _cases(given: Record) -> list[_Case]:
    return [_Case(given, *case) for case in product(bfr_be.PRIORS, (False, True), (False, True))]


def _coef(model: lt.BFR) -> Array:
    return np.hstack([model.coef_, model.batch_effects_])


def _scales(case: _Case) -> tuple[float, float]:
    """Unrounded: BFR.BE's own defaults have six or seven digits."""
    scales = resolve("prior", "mom" if case.prior == "mom" else "spike_slab").default_scales()
    return scales["spike"], scales["slab"]


def _their_updates(r: dict[str, Any], case: _Case) -> Record:
    """Each update sees what ours saw, so that one difference does not spread to the next."""
    start, x, design, ours = case.start, case.given["x"], case.design, case.fit(1)
    groups, found = case.indicators.T == 1, {}

    def expectations(loadings: Array, variance: Array, residual: Array) -> tuple[Array, list]:
        scores, second = np.empty((_N, _Q)), []
        for rows, noise in zip(groups, variance.T, strict=True):
            moments = r["E.Z"](residual[rows], loadings, noise, np.eye(_Q))
            scores[rows] = moments["z"]
            second.append(np.asarray(moments["zz"]))
        return scores, second

    found["scores"], _ = expectations(
        ours.loadings_, ours.noise_variance_, x - design @ _coef(ours).T
    )
    old, variance = start["loadings"], start["noise_variance"]
    residual = x - design @ np.hstack([start["coef"], start["batch_effects"]]).T
    scores, second = expectations(old, variance, residual)
    b, sigma, zz = (
        (case.indicators, variance, tuple(second))
        if case.has_batches
        else (None, variance[:, 0], second[0])
    )
    if case.prior == "flat":
        found["loadings"] = r["M.new.NS.2"](residual, scores, zz, b, sigma)
    else:
        step = r["E.gamma.pMOM" if case.prior == "mom" else "E.gamma.2"]
        inclusion, penalty = map(
            np.array, step(old, *_scales(case), start["slab_weights"]).values()
        )
        found |= {"inclusion": inclusion, "ζ": r["theta.gamma.new.2"](inclusion, 1, 1)}

    def mom_step(loadings: Array) -> Array:
        return np.array(
            r["M.pMOM.cda.3"](residual, scores, zz, penalty, loadings, inclusion, sigma, b)
        )

    if case.prior == "spike_slab":
        found["loadings"] = r["M.new"](residual, scores, zz, penalty, b, sigma)
    elif case.prior == "mom" and case.has_batches:
        # It computes every factor from the old loadings. Fed back one at a time, they are fresh.
        found["loadings as shipped"], found["loadings"] = mom_step(old), old.copy()
        for k in range(_Q):
            found["loadings"][:, k] = mom_step(found["loadings"])[:, k]
    elif case.prior == "mom":
        found["loadings"] = mom_step(old)

    found["variances"] = np.column_stack([
        np.diag(r["sigma.new"](residual[rows], scores[rows], moment, ours.loadings_, 1, 1))
        for rows, moment in zip(groups, second, strict=True)
    ])  # fmt: skip

    def coefficient_step(b: Array | None) -> Array:
        step = r["Theta.new.prior"]
        return np.array(step(x, design, b, scores, ours.loadings_, ours.noise_variance_, 1)).T

    if case.has_mean:
        found["coefficients"] = coefficient_step(case.indicators)
    if case.has_mean and not case.has_batches:
        # It weighs the prior against unit noise, unless it is told that all rows are one batch.
        found["coefficients as shipped"] = coefficient_step(None)
    return found


def _our_updates(case: _Case) -> Record:
    model, prior, start = case.fit(1), resolve("prior", case.prior), case.start
    pairs = zip(start["loadings"].T, logit(start["slab_weights"]), strict=True)
    inclusion = np.array([prior.inclusion(m, prior.default_scales(), odds) for m, odds in pairs])
    found = model.scores_, inclusion.T, model.loadings_, model.noise_variance_, _coef(model)
    return dict(zip(_UPDATES, (*found, slab_weights(inclusion)), strict=True))


def _their_fit(folder: Path, case: _Case, steps: int) -> Record:
    start = case.start
    coef = np.hstack([start["coef"], start["batch_effects"]])
    hyper = dict.fromkeys(("aS", "bS", "at", "bt", "sigmaT"), 1) | {"MuT": 0}
    hyper["l0"], hyper["l1"] = _scales(case)
    covariates = case.given["covariates"] if case.has_batches else case.design
    found = bfr_be.fit(
        folder,
        case.given["x"],
        case.prior,
        case.given["batch"] if case.has_batches else None,
        covariates if case.has_covariates else None,
        **{"q": _Q, "it": steps + 1, "eps": -1, "epsM": -1, "scaling": False},
        init=bfr_be.start(start["loadings"], coef, start["slab_weights"]),
        hyper=hyper,
    )
    coef = found["Theta"] if case.has_mean else coef
    parts = "loadings", "variance", "coef", "weights"
    return dict(zip(parts, (found["M"], found["sigma"], coef, found["gTheta"]), strict=True))


def record(folder: Path, seed: int) -> dict[str, Record]:
    """Our inputs, and what BFR.BE makes of them."""
    found = {"inputs": _inputs(seed)}
    for case in _cases(found["inputs"]):
        found[f"{case}: updates"] = _their_updates(bfr_be.functions(folder), case)
        found[f"{case}: converged"] = _their_fit(folder, case, _TO_CONVERGE)
        if not case.has_mean:
            found[f"{case}: ten steps"] = _their_fit(folder, case, 10)
    return found


def _gap(ours: Array, theirs: Array) -> float:
    return float(np.abs(ours - np.asarray(theirs)).max())


def compare(sheet: Sheet, records: list[dict[str, Record]]) -> None:
    gaps = defaultdict(list)
    for found in records:
        for case in _cases(found["inputs"]):
            ours = _our_updates(case)
            for name, theirs in found[f"{case}: updates"].items():
                gaps[name].append(_gap(ours[name.split()[0]], theirs))
            if not case.has_mean:
                model, theirs = case.fit_from_unit_noise(10), found[f"{case}: ten steps"]
                gaps["ten"].append(_gap(model.loadings_, theirs["loadings"]))
                gaps["ten"].append(_gap(model.noise_variance_, theirs["variance"]))
            model, theirs = case.fit_from_unit_noise(_TO_CONVERGE), found[f"{case}: converged"]
            weights = slab_weights(model.inclusion_.T)
            objective = case.objective(
                model.loadings_, model.noise_variance_, _coef(model), weights
            )
            gaps["reported"].append(abs(objective - model.objective_[-1]))
            gaps["lead"].append(objective - case.objective(**theirs))
            common = [m @ m.T for m in (model.loadings_, theirs["loadings"])]
            gaps["fitted"].append(np.linalg.norm(common[0] - common[1]) / np.linalg.norm(common[0]))
    for name in _UPDATES:
        sheet.check(f"Update of the {name}", np.max(gaps[name]), most=1e-8)
    for what, name in (("Batch MoM", "loadings"), ("No-batch coefficient", "coefficients")):
        sheet.check(
            f"{what} step as shipped, least", np.min(gaps[f"{name} as shipped"]), least=1e-4
        )
    sheet.check("Ten whole steps, without a mean", np.max(gaps["ten"]), most=1e-6)
    sheet.check("`objective_` against its formula", np.max(gaps["reported"]), most=1e-6)
    sheet.check("Converged: ΦΦ', relative", np.max(gaps["fitted"]), most=0.05)
    sheet.check("Converged: our objective less BFR.BE's, least", np.min(gaps["lead"]), least=-1e-6)
    sheet.show("The same, most", np.max(gaps["lead"]))


def updates_and_fits(sheet: Sheet) -> None:
    """The largest absolute difference over flat, Normal and MoM priors, with and without batches
    and covariates, on three tables of 45 × 12. Converged fits take 500 steps from one start."""
    if sheet.has("bfr_be", "BFR.BE"):
        compare(sheet, [record(sheet.options.bfr_be, seed) for seed in seeds(sheet, 3)])
