"""Each patient's benefit: the outcome predicted under treatment, less that under control."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import brentq
from scipy.special import stdtrit

from latentia.contracts import Array
from latentia.trials.benefit.likelihood import Link
from latentia.trials.benefit.terms import Columns, TermSum
from latentia.trials.effects import Effect

_UNSEEN = 2.0
"""A search often misses a modifier that is worth up to four standard errors of the overall effect
for each of its deviations. Intervals allow for one of half that size."""
_FAR = 40.0  # on the linear scale


@dataclass(frozen=True)
class Predictors:
    """The means and variances of both sums for some patients, on the linear scale."""

    prognosis: tuple[Array, Array]
    modifier: tuple[Array, Array]


@dataclass(frozen=True)
class Calibration:
    """What ties the linear predictors to the trial's overall effect."""

    link: Link
    contrasts: Array
    """What multiplies the modifier under control and under treatment. 0 with no evidence."""
    intercepts: Array
    error: float
    """Of the overall effect, on the linear scale."""
    quantile: float

    @classmethod
    def of(cls, link: Link, contrasts: Array, found: Predictors, overall: Effect) -> Self:
        """Averaged over the trial, each arm's prediction is its standardised mean."""
        eta = found.prognosis[0] + contrasts[:, None] * found.modifier[0]
        intercepts = np.array([_intercept(link, eta[arm], overall.arms[arm]) for arm in (0, 1)])
        slope = np.abs(link.slope(eta + intercepts[:, None])).mean()
        quantile = float(stdtrit(overall.degrees_of_freedom, 0.975))
        return cls(link, contrasts, intercepts, float(overall.error / max(slope, 1e-300)), quantile)

    def benefit(self, found: Predictors) -> Array:
        """(n, 3): the estimate, and its 95% interval."""
        (prognosis, of_prognosis), (modifier, of_modifier) = found.prognosis, found.modifier
        eta = self.intercepts[:, None] + prognosis + self.contrasts[:, None] * modifier
        means, slopes = self.link.mean(eta), self.link.slope(eta)
        unseen, set_aside = (_UNSEEN * self.error) ** 2, modifier * (not self.contrasts.any())
        of_effect = self.error**2 + of_modifier + set_aside**2 + unseen
        variance = slopes.mean(axis=0) ** 2 * of_effect
        variance += (slopes[1] - slopes[0]) ** 2 * (of_prognosis + unseen)
        margin, estimate = self.quantile * np.sqrt(variance), means[1] - means[0]
        largest = self.link.largest_difference
        return np.column_stack([estimate, estimate - margin, estimate + margin]).clip(
            -largest, largest
        )


@dataclass(frozen=True)
class BenefitModel:
    prognosis: TermSum
    modifier: TermSum
    calibration: Calibration

    def benefit(self, columns: Columns) -> Array:
        found = Predictors(self.prognosis.at(columns), self.modifier.at(columns))
        return self.calibration.benefit(found)


def _intercept(link: Link, eta: Array, target: float) -> float:
    def excess(intercept: float) -> float:
        return float(link.mean(eta + intercept).mean() - target)

    low, high = excess(-_FAR), excess(_FAR)
    if np.isnan(low + high):
        return np.nan
    if low * high < 0:
        return brentq(excess, -_FAR, _FAR, xtol=1e-12)
    return -_FAR if abs(low) < abs(high) else _FAR  # an arm with no events, or only events
