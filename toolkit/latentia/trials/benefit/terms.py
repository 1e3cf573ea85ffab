"""The terms of a prediction: lines, curves and steps in one column, and products of two."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from latentia.contracts import Array

ABSENT, LINE, SQUARE, ABOVE, BELOW = range(5)
"""The shapes of a part. Saved fits hold these numbers."""
_STEP_WIDTH = 0.1  # in normal scores. A step is never known to be sharper.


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
        return self.of_values(columns.terms(self.terms) - self.centre)

    def of_values(self, x: Array) -> tuple[Array, Array]:
        effects = x @ self.means.T
        return effects.sum(axis=1), np.maximum(x**2 @ self.squares - (effects**2).sum(axis=1), 0)

    @property
    def columns(self) -> Array:
        return np.unique(self.terms[..., 0]).astype(int)
