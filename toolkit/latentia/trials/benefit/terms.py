"""The terms of a prediction: lines, curves and steps in one column, and products of two."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from latentia.contracts import Array

ABSENT, LINE, SQUARE, ABOVE, BELOW = range(5)
"""The shapes of a part. Saved fits hold these numbers."""
_STEP_WIDTH = 0.1  # in normal scores. A step is never known to be sharper.
_QUANTILES = ndtri(np.arange(0.5, 8) / 8)
_NO_GAP = 1e-9


@dataclass(frozen=True)
class Columns:
    """The markers' design columns and then the factors' scores: (n, c)."""

    mean: Array
    variance: Array
    """What gaps leave unknown."""

    def parts(self, parts: Array) -> Array:
        """(n, t): the expected value of each part (t, 3), which is a column, shape and knot."""
        column, shape, knot = parts[:, 0].astype(int), parts[:, 1], parts[:, 2]
        values = self.mean[:, column]
        values[:, shape == ABSENT] = 1
        square, step = shape == SQUARE, shape >= ABOVE
        values[:, square] = values[:, square] ** 2 + self.variance[:, column[square]]
        width = np.sqrt(_STEP_WIDTH**2 + self.variance[:, column[step]])
        sign = np.where(shape[step] == ABOVE, 1, -1)
        values[:, step] = ndtr(sign * (values[:, step] - knot[step]) / width)
        return values

    def blurred(self, terms: Array, coefficients: Array) -> Array:
        """(n,): roughly the variance that gaps leave in this sum, taken one column at a time."""
        result, used = np.zeros(len(self.mean)), np.unique(terms[..., 0]).astype(int)
        for column in used[self.variance[:, used].max(axis=0, initial=0) > _NO_GAP]:
            rows, own = self.variance[:, column] > _NO_GAP, (terms[..., 0] == column).any(axis=1)
            mean, variance = self.mean[rows], self.variance[rows]
            values = mean[:, column] + np.sqrt(variance[:, column]) * _QUANTILES[:, None]
            variance[:, column], sums = 0, []
            for value in values:
                mean[:, column] = value
                sums.append(Columns(mean, variance).terms(terms[own]) @ coefficients[own])
            result[rows] += np.var(sums, axis=0)
        return result

    def terms(self, terms: Array) -> Array:
        """(n, t), for terms (t, 2, 3) that are each the product of two parts."""
        parts, place = np.unique(terms.reshape(-1, 3), axis=0, return_inverse=True)
        values = self.parts(parts)
        return values[:, place[::2]] * values[:, place[1::2]]


def alone(parts: Array) -> Array:
    """Each part as a term."""
    return np.stack([parts, parts * [1, 0, 0]], axis=1)


@dataclass(frozen=True)
class TermSum:
    """The posterior of a sum of effects, each of which is one unknown term or none."""

    terms: Array
    centre: Array
    means: Array
    """(effects, t): each coefficient's mean, which allows for the chance of its term."""
    squares: Array
    """(t,): its mean square, summed over the effects."""

    def at(self, columns: Columns) -> tuple[Array, Array]:
        """Each patient's mean and variance."""
        mean, variance = self.of_values(columns.terms(self.terms) - self.centre)
        return mean, variance + self.left_by_gaps(columns)

    def of_values(self, x: Array) -> tuple[Array, Array]:
        """From the centred terms, as if no gap had been filled."""
        effects = x @ self.means.T
        return effects.sum(axis=1), np.maximum(x**2 @ self.squares - (effects**2).sum(axis=1), 0)

    def left_by_gaps(self, columns: Columns) -> Array:
        coefficients = self.means.sum(axis=0)
        large = np.abs(coefficients) > np.abs(coefficients).max(initial=0) / 50
        return columns.blurred(self.terms[large], coefficients[large])

    @property
    def columns(self) -> Array:
        return np.unique(self.terms[..., 0]).astype(int)
