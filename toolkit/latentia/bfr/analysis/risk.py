"""A risk score from factors, and how well it orders patients whom it has not seen."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtri

from latentia.contracts import Array, Outcome, OutcomeModel, TermFit
from latentia.contracts.errors import counted
from latentia.numerics.multiplicity import benjamini_hochberg
from latentia.numerics.survival import Z, concordance
from latentia.sampling.folds import stratified_folds

_PRIOR_VARIANCES = np.geomspace(0.01, 1e4, 37)
_SIZE_POWERS = 0.0, 0.5, 1.0


@dataclass(frozen=True)
class RiskFit:
    factors: pd.DataFrame
    risk: pd.Series
    """Of each sample, from the folds that held it out. NaN without an outcome."""
    concordances: Array
    """One for each repeat."""
    standard_error: float
    times: Array
    censored: Array
    batch: pd.Series

    def finding(self) -> str:
        value, margin = self.concordances.mean(), Z * self.standard_error
        verdict = "order" if value - margin > 0.5 else "are not shown to order"
        events = counted(int((~self.censored & ~np.isnan(self.times)).sum()), "event")
        return (
            f"The factors {verdict} patients by survival: the cross-validated concordance within "
            f"batches is {value:.3f} ± {margin:.3f}, where 0.5 is chance, from {events}."
        )


def _strata(outcome: Outcome) -> Array:
    return (outcome.stratum[:, None] == np.unique(outcome.stratum)).astype(float)


def _univariate_fits(model: OutcomeModel, outcome: Outcome, scores: Array) -> TermFit:
    """The outcome on each factor alone, within strata."""
    term = np.ascontiguousarray(scores.T)[:, :, None]
    return model.fit(outcome, _strata(outcome), term[:, :, :0], term)


def _z_statistics(
    model: OutcomeModel, outcome: Outcome, scores: Array, fit: TermFit
) -> tuple[Array, Array]:
    """Each factor's z and standard error, from its univariate `fit`.

    A factor that orders the events perfectly has no finite estimate, so it gets the score test's.
    """
    z, error = (fit.estimate / fit.standard_error)[:, 0], fit.standard_error[:, 0].copy()
    if (infinite := np.isnan(error) & np.isfinite(fit.p_value)).any():
        slope = model.residuals(outcome, _strata(outcome)) @ scores[:, infinite]
        z[infinite] = np.copysign(ndtri(np.maximum(fit.p_value[infinite], 1e-300) / 2), slope)
        error[infinite] = 1 / (scores[:, infinite].std(axis=0) * np.sqrt((~outcome.censored).sum()))
    return z, error


def risk_weights(
    model: OutcomeModel, outcome: Outcome, scores: Array, overlap: Array, fit: TermFit
) -> Array:
    """Ridge weights (q,), from the factors' univariate `fit` and the scores' correlations.

    They stay stable with more factors than events. Their prior covariance is a multiple of a power
    of `overlap`, the loadings' Gram matrix (q, q). The marginal likelihood chooses both numbers.
    """
    (z, error), weights = _z_statistics(model, outcome, scores, fit), np.zeros(scores.shape[1])
    if not (usable := np.isfinite(error)).any():
        return weights
    z, error, correlation = z[usable], error[usable], np.atleast_2d(np.corrcoef(scores.T[usable]))
    best, (sizes, axes) = -np.inf, np.linalg.eigh(overlap[usable][:, usable])
    for power in _SIZE_POWERS:
        prior = np.maximum(sizes, 0) ** power
        root = axes * np.sqrt(prior / prior.sum())
        values, vectors = np.linalg.eigh(root.T @ correlation @ root)
        projected, variances = (
            z @ root @ vectors,
            1 + _PRIOR_VARIANCES[:, None] * np.maximum(values, 0),
        )
        evidence = (_PRIOR_VARIANCES[:, None] * projected**2 / variances - np.log(variances)).sum(
            axis=1
        )
        if evidence[k := evidence.argmax()] > best:
            best = evidence[k]
            weights[usable] = error * (
                root @ vectors @ (_PRIOR_VARIANCES[k] * projected / variances[k])
            )
    return weights


def held_out_risk(
    model: OutcomeModel, outcome: Outcome, scores: Array, overlap: Array, folds: Array
) -> Array:
    risk = np.empty(len(scores))
    for fold in np.unique(folds):
        out = folds == fold
        training = model, outcome.subset(~out), scores[~out]
        risk[out] = scores[out] @ risk_weights(*training, overlap, _univariate_fits(*training))
    return risk


def draw_folds(outcome: Outcome, n_folds: int, n_repeats: int, seed: int) -> list[Array]:
    rng, strata = np.random.default_rng(seed), 2 * outcome.stratum + outcome.censored
    return [stratified_folds(strata, n_folds, rng) for _ in range(n_repeats)]


def concordance_of(outcome: Outcome, risk: Array) -> tuple[float, float]:
    return concordance(outcome.values, outcome.censored, risk, outcome.stratum)


def factor_table(
    model: OutcomeModel, outcome: Outcome, scores: Array, overlap: Array, names: pd.Index
) -> pd.DataFrame:
    fit = _univariate_fits(model, outcome, scores)
    estimate, error = fit.estimate[:, 0], fit.standard_error[:, 0]
    return pd.DataFrame(
        {
            "hazard_ratio": np.exp(estimate),
            "ci_low": np.exp(estimate - Z * error),
            "ci_high": np.exp(estimate + Z * error),
            "p_value": fit.p_value,
            "q_value": benjamini_hochberg(fit.p_value),
            "weight": risk_weights(model, outcome, scores, overlap, fit),
        },
        names,
    )
