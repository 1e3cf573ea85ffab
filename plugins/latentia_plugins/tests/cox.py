"""Cox regression with Efron's handling of ties, for a censored time."""

import numpy as np
from scipy.special import ndtr

from latentia.contracts import Array, Outcome
from latentia.numerics.sandwich import gram
from latentia_plugins.tests.regression import Family, Local, Regression


class _RiskSets:
    """Rows sorted by stratum, falling time, then events last, so that every set is a range."""

    def __init__(self, outcome: Outcome) -> None:
        self.order = np.lexsort((~outcome.censored, -outcome.values, outcome.stratum))
        ordered = outcome.subset(self.order)
        time, censored, stratum = ordered.values, ordered.censored, ordered.stratum
        _, self.stratum = np.unique(outcome.stratum, return_inverse=True)
        self.starts = np.unique(stratum, return_index=True)[1]
        self.ended, self.events = ~outcome.censored, np.flatnonzero(~censored)
        tie = np.cumsum(np.append(0, (np.diff(time) != 0) | (np.diff(stratum) != 0)))
        event_tie = tie[self.events]
        self.event_starts = np.unique(stratum[self.events], return_index=True)[1]
        self.stop = np.searchsorted(tie, event_tie, side="right")
        self.tied_from = self.events[np.searchsorted(event_tie, event_tie)]
        self.fraction = (self.events - self.tied_from) / (self.stop - self.tied_from)
        # For each row, the range of events at which it is at risk, and of those it is tied with.
        self.since = np.searchsorted(event_tie, tie)
        self.until = np.searchsorted(stratum[self.events], stratum, side="right")
        self.tied_until = np.where(
            censored, self.since, np.searchsorted(event_tie, tie, side="right")
        )

    def sums(self, ordered: Array) -> Array:
        """Over the rows at risk: (m, n, c) in the sets' order, overwritten → (m, events, c)."""
        tied = np.flatnonzero(self.fraction)
        own = ordered.take(self.tied_from[tied], axis=1)
        for part in np.split(ordered, self.starts[1:], axis=1):
            part.cumsum(axis=1, out=part)
        result = ordered.take(self.stop - 1, axis=1)
        of_ties = result[:, tied] - ordered.take(self.tied_from[tied], axis=1) + own
        result[:, tied] -= self.fraction[tied, None] * of_ties
        return result

    def onward(self, values: Array, first: Array) -> Array:
        """(m, events) → (m, n), from each row's event `first` to the end of its stratum.

        Risks can differ by many powers of ten, so no sum is taken as a difference of longer ones.
        """
        parts = np.split(values, self.event_starts[1:], axis=1)
        total = [part[:, ::-1].cumsum(axis=1)[:, ::-1] for part in parts]
        return np.hstack([*total, np.zeros((len(values), 1))])[
            :, np.where(first < self.until, first, -1)
        ]

    def averages(self, x: Array, eta: Array) -> tuple[Array, Array, Array]:
        """Each row's risk, and at each event the total risk and the risk-weighted mean of x."""
        highest = np.maximum.reduceat(eta[:, self.order], self.starts, axis=1)
        risk = np.exp(eta - highest[:, self.stratum])[..., None]
        ordered, weighted = risk.take(self.order, axis=1), x.take(self.order, axis=1)
        weighted *= ordered
        means, total = self.sums(weighted), np.maximum(self.sums(ordered), 1e-300)
        means /= total
        return risk[..., 0], total[..., 0], means

    def while_at_risk(self, values: Array) -> Array:
        """(m, events) → (m, n), summed over the events at which each row is at risk."""
        result = np.empty((len(values), len(self.order)))
        result[:, self.order] = self.onward((1 - self.fraction) * values, self.since)
        result[:, self.order] += self.onward(self.fraction * values, self.tied_until)
        return result

    def score_residuals(self, x: Array, eta: Array) -> Array:
        """Lin and Wei's: ∫ (x − the risk set's mean of x) dM, for each row's martingale M."""
        risk, total, means = self.averages(x, eta)
        result = -x * self.while_at_risk(1 / total)[..., None]
        for t in range(x.shape[2]):
            result[..., t] += self.while_at_risk(means[..., t] / total)
        result *= risk[..., None]
        # Tied events share the average of their risk sets' means.
        _, first, tie, count = np.unique(self.tied_from, True, True, True)
        shared = np.add.reduceat(means, first, axis=1) / count[:, None]
        rows = self.order[self.events]
        result[:, rows] += x[:, rows] - shared[:, tie]
        return result

    def local(self, x: Array, eta: Array) -> Local:
        # A column that is constant in strata must hold no information, not some rounding error.
        information = np.zeros((len(x), x.shape[2], x.shape[2]))
        first = self.order[self.starts]
        x = x - (x[:, first] if len(first) == 1 else x[:, first[self.stratum]])
        varying = np.flatnonzero(np.einsum("mnc,mnc->c", x, x))
        x = x.take(varying, axis=2)
        risk, total, means = self.averages(x, eta)
        expected = risk * self.while_at_risk(1 / total)
        value = np.log(risk[:, self.ended]).sum(axis=1) - np.log(total).sum(axis=1)
        information[:, varying[:, None], varying] = gram(x, expected) - means.mT @ means
        return Local(value, self.ended - expected, expected, information)


class Cox(Regression):
    """Each stratum has its own baseline hazard. The residuals are the martingale ones."""

    name = "cox"
    summary = "Censored time to an event"
    outcome = "survival"
    scale = "hazard ratio"
    ratio = True
    # Martingale residuals have so long a tail that their squares often fall short by chance.
    least_dispersion = 1.0

    def family(self, outcome: Outcome, shared: Array) -> Family:
        return _RiskSets(outcome).local

    def scores(self, outcome: Outcome, x: Array, eta: Array, local: Local) -> Array:
        return _RiskSets(outcome).score_residuals(x, eta)

    def check_assumption(self, outcome: Outcome, design: Array) -> tuple[str, float] | None:
        """A trend in the Schoenfeld residuals, against the rank of the time."""
        sets = _RiskSets(outcome)
        coef, _ = self.maximise(sets.local, design[None])
        arm, rows = design[:, -1], sets.order[sets.events]
        _, _, moments = sets.averages(np.column_stack([arm, arm**2])[None], coef @ design.T)
        mean, square = moments[0].T
        variance = np.maximum(square - mean**2, 1e-12)
        trend = np.searchsorted(np.sort(outcome.values[rows]), outcome.values[rows])
        trend = trend - np.average(trend, weights=variance)
        z = trend @ (arm[rows] - mean) / np.sqrt(max(variance @ trend**2, 1e-12))
        return "proportional hazards", float(2 * ndtr(-abs(z)))
