"""Each column's regression on the others, for multiple imputation."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from latentia.contracts import Array, Cells, Likelihood, Parameters
from latentia.contracts.likelihood import numerical_moments
from latentia.contracts.registry import resolve
from latentia.imputation.variables import Variable

RIDGE = 0.5
_HEAP, _FEW_VALUES = 0.03, 20
_ROWS_A_TERM, _MOST_TERMS, _MOST_PARENTS = 25, 12, 24
_FAR = 5.0  # deviations, beyond which a feature stops growing in a product
_MOST_ROWS = 5000  # that choose terms
NO_PAIRS = np.empty((0, 2), dtype=int)


@dataclass(frozen=True)
class Scale:
    """The latent scale on which a smooth number is normal, given its predictors."""

    likelihood: Likelihood
    parameters: Parameters

    @classmethod
    def of(cls, likelihood: Likelihood, values: Array) -> Self:
        return cls(likelihood, likelihood.learn(_cells(values)))

    def latent(self, values: Array) -> Array:
        cells, normal = _cells(values), (np.zeros((len(values), 1)), np.ones(1))
        encoded = self.likelihood.encode(cells, self.parameters)
        found = self.likelihood.moments(encoded, self.parameters, *normal)
        return (found or numerical_moments(self.likelihood, cells, self.parameters, *normal)).mean

    def values(self, latent: Array) -> Array:
        return self.likelihood.decode(latent[:, None], self.parameters)[:, 0]

    def log_likelihood(self, values: Array, design: Array) -> float:
        mean = design @ ridge(design, latent := self.latent(values))
        normal = mean, np.maximum((latent - mean).std(axis=0), 1e-6)
        return float(
            self.likelihood.log_probability(_cells(values), self.parameters, *normal).sum()
        )


def _cells(values: Array) -> Cells:
    return Cells(values[:, None], np.zeros((len(values), 1), dtype=bool))


def scale_for(variable: Variable, values: Array, design: Array) -> Scale | None:
    """Its likelihood's or the plain one, whichever fits better. None unless it is smooth.

    Labels, few values, and a heap at either end have no scale on which noise can be added.
    """
    heap = max((values == values.min()).sum(), (values == values.max()).sum())
    if variable.likelihood.labels != "none" or heap > max(_HEAP * len(values), 2):
        return None
    own = Scale.of(variable.likelihood, values)
    if len(np.unique(values)) <= _FEW_VALUES or own.likelihood.widths(own.parameters)[0] != 1:
        return None
    plain, step = Scale.of(resolve("likelihood", "real"), values), len(values) // _MOST_ROWS + 1
    # A count's probability is its density, as its cells are one apart.
    fits = [each.log_likelihood(values[::step], design[::step]) for each in (plain, own)]
    return own if fits[1] > fits[0] + 2 else plain


def ridge(design: Array, targets: Array) -> Array:
    """The first column is the intercept."""
    gram = design.T @ design
    gram.flat[len(gram) + 1 :: len(gram) + 1] += RIDGE
    return np.linalg.solve(gram, design.T @ targets)


@dataclass(frozen=True)
class Regression:
    column: int
    donors: Array
    """The rows where it was measured."""
    targets: Array
    """(donors, t): its latent values, or its features."""
    scale: Scale | None
    predictors: Array
    """Positions among the features."""
    pairs: Array
    """Of features, whose products are predictors too. A feature paired with itself is a curve."""

    def design(self, x: Array, rows: Array | slice) -> Array:
        """For these rows of the features."""
        if x.shape[1] > 2 * len(self.predictors) and not len(self.pairs):
            linear = x[:, self.predictors][rows]  # whole rows of a wide table are slow to copy
            return np.column_stack([np.ones(len(linear)), linear])
        x = x[rows]
        return np.column_stack([np.ones(len(x)), x[:, self.predictors], _products(x, self.pairs)])

    def with_terms(self, x: Array, parents: Array, only_clear: bool) -> tuple[Regression, float]:
        """With products of `parents`, and the rise in twice the log likelihood from the clear ones.

        If products are few it takes all, as one that is left out would be weakened in every copy.
        """
        step, linear = len(self.donors) // _MOST_ROWS + 1, replace(self, pairs=NO_PAIRS)
        x, targets = x[self.donors[::step]], self.targets[::step]
        design = linear.design(x, slice(None))
        coefficients = ridge(design, targets)
        if len(parents) > _MOST_PARENTS:
            strength = np.abs(coefficients[1:]).sum(axis=1)[np.isin(self.predictors, parents)]
            parents = parents[np.argsort(-strength, kind="stable")[: _MOST_PARENTS // 2]]
        pairs = parents[np.transpose(np.triu_indices(len(parents)))]
        terms = _products(x, pairs)
        left = terms - design @ ridge(design, terms)
        new = (left**2).mean(axis=0) > 0.01 * terms.var(axis=0) + 1e-3  # a label's square is not
        room = min(len(x) // _ROWS_A_TERM, _MOST_TERMS)
        chosen, gain = _forward(left[:, new], targets - design @ coefficients, room)
        everything = new.sum() <= room and not only_clear
        return replace(self, pairs=pairs[new] if everything else pairs[new][chosen]), gain


def _products(x: Array, pairs: Array) -> Array:
    return x[:, pairs[:, 0]].clip(-_FAR, _FAR) * x[:, pairs[:, 1]].clip(-_FAR, _FAR)


def _forward(terms: Array, residuals: Array, room: int) -> tuple[list[int], float]:
    """Adds the best term while its robust score test is beyond chance for so many."""
    chosen, start = list[int](), (residuals**2).sum()
    least = 2 * np.log(max(terms.shape[1], 1)) + 2
    for _ in range(min(room, terms.shape[1])):
        squares, scores = np.einsum("nt,nt->t", terms, terms) + 1e-6, (residuals.T @ terms) ** 2
        robust = (scores / ((residuals**2).T @ terms**2 + 1e-6)).max(axis=0)
        gains = np.where(robust > least + 2 * np.log(len(scores)), scores.sum(axis=0) / squares, 0)
        if not gains.any():
            break
        chosen.append(best := int(gains.argmax()))
        direction = terms[:, [best]] / np.sqrt(squares[best])
        terms, residuals = (each - direction @ (direction.T @ each) for each in (terms, residuals))
    return chosen, float(len(terms) * np.log((start + 1e-9) / ((residuals**2).sum() + 1e-9)))
