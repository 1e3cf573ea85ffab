"""One column of a table with gaps: how it enters a model, and which values it can hold."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtri

from latentia.contracts import Array, Likelihood

MANY_LABELS = 60
_COMMON_LABELS = 20  # that stand for a column of many
_FEW_VALUES, _MOST_DECIMALS = 12, 8
_SKEWED = 1.0
_KNOTS = 100
_BEYOND = 0.5  # of the observed range: how far a draw may go past an end that is not a limit
_NONE = np.empty((2, 0))


@dataclass(frozen=True)
class Variable:
    """Its values are numbers, or codes with the commonest label first. NaN is a gap."""

    likelihood: Likelihood
    centre: Array
    """Of each of its features: the value or an indicator for each label, and then any curve."""
    scale: Array
    curve: Array
    """(2, knots): the normal score of a skewed number, or the cumulative hazard at a time."""
    seen: Array
    """The lowest and the highest value, or every value if those between are no use."""
    limits: Array
    """Of a draw."""
    decimals: int
    """−1 if its numbers are not rounded."""
    is_time: bool

    @classmethod
    def of(
        cls,
        values: Array,
        likelihood: Likelihood,
        bounds: Array | None = None,
        hazard: Array | None = None,
    ) -> Self:
        known = np.sort(values[~np.isnan(values)])
        distinct, curve = np.unique(known), _NONE
        few = likelihood.labels != "none" or len(distinct) <= min(_FEW_VALUES, len(known) / 3)
        if likelihood.labels == "unordered" and known[-1] > 1:
            count = len(distinct) if len(distinct) <= MANY_LABELS else _COMMON_LABELS
            centre = np.bincount(known.astype(int))[:count] / len(known)
            scale = np.full(count, np.sqrt(centre @ (1 - centre)))
        else:
            unit = np.abs(known).max()  # divided by first, so that no square overflows
            centre, scale = np.array([[(known / unit).mean()], [(known / unit).std()]]) * unit
            if hazard is not None:
                curve = hazard
            elif not few and abs(np.mean(((known - centre) / scale) ** 3)) > _SKEWED:
                curve = _normal_scores(known)
            if curve.size:
                own = np.interp(known, *curve)
                centre, scale = np.append(centre, own.mean()), np.append(scale, own.std() or 1)
        decimals = 0 if likelihood.discrete else _decimals(distinct)
        between = distinct[1:] / 2 + distinct[:-1] / 2
        is_range = likelihood.accepts(between if decimals < 0 else between.round(decimals)).all()
        seen = distinct[[0, -1]] if is_range and not few else distinct
        limits = _limits(known, bounds)
        return cls(likelihood, centre, scale, curve, seen, limits, decimals, hazard is not None)

    @property
    def is_nominal(self) -> bool:
        """Whether it has a feature for each label."""
        return len(self.centre) > 1 and not self.curve.size

    @property
    def n_targets(self) -> int:
        """How many of its first features stand for the value itself."""
        return len(self.centre) if self.is_nominal else 1

    def features(self, values: Array) -> Array:
        """(n, features), standardised."""
        x = values[:, None]
        if self.is_nominal:
            x = np.where(np.isnan(x), np.nan, x == np.arange(len(self.centre)))
        elif self.curve.size:
            x = np.column_stack([values, np.interp(values, *self.curve)])
        return (x - self.centre) / self.scale

    def best_guess(self, features: Array) -> Array:
        """The likeliest label or the mean, from the features' predicted means."""
        x = self.centre + self.scale * features
        return x.argmax(axis=1) if self.is_nominal else self.held(x[:, 0].clip(*self.seen[[0, -1]]))

    def held(self, values: Array) -> Array:
        """The nearest values that the column can hold."""
        values = values.clip(*self.limits)
        if len(self.seen) > 2 or self.likelihood.labels != "none":
            return self._nearest_seen(values)
        rounded = values if self.decimals < 0 else values.round(self.decimals)
        possible = self.likelihood.accepts(rounded) & (rounded == rounded.clip(*self.limits))
        return np.where(possible, rounded, self._nearest_seen(values))

    def _nearest_seen(self, values: Array) -> Array:
        return self.seen[np.searchsorted(self.seen[1:] / 2 + self.seen[:-1] / 2, values)]


def _normal_scores(known: Array) -> Array:
    knots = np.unique(known[np.linspace(0, len(known) - 1, _KNOTS).astype(int)])
    ranks = known.searchsorted(knots, "left") + known.searchsorted(knots, "right")
    return np.array([knots, ndtri(ranks / (2 * len(known)))])


def _decimals(distinct: Array) -> int:
    with np.errstate(over="ignore", invalid="ignore"):
        exact = (d for d in range(_MOST_DECIMALS) if (distinct.round(d) == distinct).all())
        return next(exact, -1)


def _limits(known: Array, bounds: Array | None) -> Array:
    """Beyond the observed range, but never past zero, nor past 1 or 100 for a share."""
    low, high = known[[0, -1]]
    margin = _BEYOND * high - _BEYOND * low
    top = min(
        [high + margin, *(end for end in (0, 1, 100) if high <= end and (low >= 0 or not end))]
    )
    limits = np.array([max(low - margin, 0) if low >= 0 else low - margin, top])
    return limits if bounds is None else np.where(np.isfinite(bounds), bounds, limits)


def nelson_aalen(times: Array, ended: Array) -> Array:
    """(2, knots): the cumulative hazard, from the rows that have both a time and its event."""
    known = ~np.isnan(times + ended)
    knots, place, counts = np.unique(times[known], return_inverse=True, return_counts=True)
    hazard = (np.bincount(place, ended[known]) / counts[::-1].cumsum()[::-1]).cumsum()
    kept = np.unique(np.linspace(0, len(knots) - 1, 10 * _KNOTS).astype(int))
    return np.array([knots, hazard])[:, kept]
