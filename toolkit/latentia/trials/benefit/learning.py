"""Learn prognosis, and then what modifies the effect: from everyone, and without each fold."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from latentia.contracts import Array, Outcome, Prior
from latentia.trials.benefit.candidates import Candidates, products, single_columns
from latentia.trials.benefit.likelihood import Link, Local, WorkingLikelihood
from latentia.trials.benefit.model import Predictors
from latentia.trials.benefit.single_effects import NormalMeans, Solved, solve
from latentia.trials.benefit.terms import Columns, TermSum
from latentia.trials.design import TrialDesign

_FOLDS, _FEW_FOLDS, _MANY_PATIENTS = 10, 3, 5000  # a large trial can spare a third
# The prior odds that each further effect exists.
_PROGNOSTIC_ODDS, _MODIFIER_ODDS = np.full(15, 0.5), np.array([1, 0.4, 0.2, 0.1])
_FACTORS, _PROGNOSTIC, _MOST_FOR_ONE = 0.2, 0.6, 0.25  # shares of the prior on columns
_NEGLIGIBLE = 1e-3


@dataclass(frozen=True)
class FoldSums:
    """One sum of effects for each fold, and last for all patients."""

    terms: Array
    centre: Array
    x: Array
    """(n, t), centred."""
    solved: Solved
    """For those columns."""
    columns: Columns

    @cached_property
    def means(self) -> Array:
        return self.solved.means.sum(axis=0) @ self.x.T

    def at(self, fold: int) -> tuple[Array, Array]:
        mean, variance = self.of(fold, slice(None)).of_values(self.x)
        return mean, variance + self._left_by_gaps

    @cached_property
    def _left_by_gaps(self) -> Array:
        return self.final().left_by_gaps(self.columns)

    def of(self, fold: int, kept: Array | slice) -> TermSum:
        means, squares = self.solved.means[:, fold, kept], self.solved.squares[:, fold, kept]
        return TermSum(self.terms[kept], self.centre[kept], means, squares.sum(axis=0))

    def final(self) -> TermSum:
        return self.of(-1, self.solved.inclusion[:, -1].sum(axis=0) > _NEGLIGIBLE)


@dataclass(frozen=True)
class Learned:
    fold: Array
    """Of each row."""
    prognosis: FoldSums
    modifier: FoldSums
    contrasts: Array
    """The two arms, less the treated arm's share of the information."""
    scores: Local
    """Each patient's score and information for the treatment effect, with no modifier."""

    def predictors(self, fold: int) -> Predictors:
        """For all patients, learned without this fold."""
        return Predictors(self.prognosis.at(fold), self.modifier.at(fold))

    def held_out(self, by_fold: Array) -> Array:
        """From (folds, n, …), each row's entry from the fold that has not seen it."""
        return by_fold[self.fold, np.arange(len(self.fold))]


def learn(
    columns: Columns, n_factors: int, design: TrialDesign, link: Link, prior: Prior
) -> Learned:
    outcome, width = design.outcome, columns.mean.shape[1]
    fold = deal_folds(outcome, columns.mean)
    # Weighted so, the arm is independent of the strata.
    share = outcome.arm.mean()
    balance = np.where(outcome.arm, share, 1 - share)
    balance /= np.where(outcome.arm, design.propensity, 1 - design.propensity)
    weights = balance * (fold != np.arange(fold.max() + 2)[:, None])
    likelihood = WorkingLikelihood(link, outcome, weights)

    shares = np.full((len(weights), width), 1 / width)
    if n_factors:
        shares *= 1 - _FACTORS
        shares[:, -n_factors:] += _FACTORS / n_factors
    stage = _Stage(columns, likelihood, prior, np.zeros(weights.shape), np.ones(len(fold)))
    prognosis = stage.fit(np.log(shares), _PROGNOSTIC_ODDS)

    residual, weight = likelihood.at(prognosis.means)
    contrasts = np.arange(2) - np.average(outcome.arm, weights=weight[-1] + 1e-12).clip(0.05, 0.95)
    contrast = contrasts[outcome.arm]
    stage = _Stage(columns, likelihood, prior, prognosis.means, contrast)
    modifier = stage.fit(np.log(_favouring(prognosis, shares)), _MODIFIER_ODDS)
    scores = Local(residual * contrast, weight * contrast**2)
    return Learned(fold, prognosis, modifier, contrasts, scores)


def deal_folds(outcome: Outcome, x: Array) -> Array:
    """In turn, by arm and outcome, so that neither a seed nor the order of rows can matter.

    A cluster stays together.
    """
    unit = np.arange(len(x)) if outcome.cluster is None else outcome.cluster
    unit = np.unique(unit, return_inverse=True)[1]
    keys = np.abs(x - x.mean(axis=0)).sum(axis=1), outcome.values, outcome.censored, outcome.arm
    means = [np.bincount(unit, key) / np.bincount(unit) for key in keys]
    place = np.argsort(np.lexsort([means[0].round(6), *means[1:]]))
    return (place % (_FOLDS if len(place) <= _MANY_PATIENTS else _FEW_FOLDS))[unit]


def _favouring(prognosis: FoldSums, shares: Array) -> Array:
    """Most columns that modify an effect have a main effect too, so those get a larger share."""
    found = np.zeros(shares.shape[::-1])
    for part in prognosis.terms[..., 0].T.astype(int):
        np.add.at(found, part, prognosis.solved.inclusion.sum(axis=0).T)
    found = np.minimum(found.T / 2, 1)
    found *= np.minimum(_MOST_FOR_ONE, _PROGNOSTIC / np.maximum(found.sum(1, keepdims=True), 1e-9))
    return found + (1 - found.sum(axis=1, keepdims=True)) * shares


@dataclass(frozen=True)
class _Stage:
    columns: Columns
    likelihood: WorkingLikelihood
    prior: Prior
    offset: Array
    contrast: Array
    """Multiplies every term: 1 for prognosis, and the centred arm for modifiers."""

    @cached_property
    def _start(self) -> Local:
        return self.likelihood.at(self.offset)

    def _standardised(self, values: Array) -> Array:
        return (values - values.mean(axis=0)) / _sd(values) * self.contrast[:, None]

    def _evidence(self, values: Array) -> Array:
        x = self._standardised(values)
        problem = NormalMeans.at(x, self._start, self.likelihood, self.prior)
        return problem.evidence(self._start.residual @ x)

    def _candidates(self, log_shares: Array) -> Candidates:
        singles, promise = single_columns(self.columns, log_shares, self._evidence)
        return singles + products(self.columns, log_shares, promise, self._start, self.contrast)

    def fit(self, log_shares: Array, odds: Array) -> FoldSums:
        candidates = self._candidates(log_shares)
        values = self.columns.terms(candidates.terms)
        x, centre, sd = self._standardised(values), values.mean(axis=0), _sd(values)
        found = solve(x, candidates.log_prior, self.likelihood, self.offset, self.prior, odds)
        solved = Solved(found.inclusion, found.means / sd, found.squares / sd**2)
        return FoldSums(candidates.terms, centre, values - centre, solved, self.columns)


def _sd(values: Array) -> Array:
    """With a floor, so that a term that few patients have cannot get a huge coefficient."""
    return np.maximum(values.std(axis=0), 0.2)
