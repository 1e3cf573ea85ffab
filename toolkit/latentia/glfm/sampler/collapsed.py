"""The posterior of the features under Gaussian weights, with weights and noise integrated out.

Given the features, the model is a conjugate linear regression of the latent values on z.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri
from scipy.special import gammaln

from latentia.contracts import Array, FitError
from latentia.glfm.model import BIAS_VARIANCE, NOISE_RATE, NOISE_SHAPE, Model, State
from latentia.glfm.sampler.sums import sufficient_statistics


@dataclass(frozen=True)
class Regression:
    """The parts of that regression which do not depend on z."""

    squares: Array
    """Each column's sum of squares, after subtracting the features outside the regression."""
    n_rows: int
    n_customers: int
    free_noise: Array
    n_bias: int
    """1 if the bias is the regression's first feature, and otherwise 0."""
    weight_variance: float
    alpha: float

    def precision(self, gram: Array, counts: Array) -> Array:
        """Turn the C array Z'Z into the weights' posterior precision, in place."""
        gram.ravel()[:: len(gram) + 1] = counts + 1 / self.weight_variance
        if self.n_bias:
            gram[0, 0] += 1 / BIAS_VARIANCE - 1 / self.weight_variance
        return gram


def weight_posterior(model: Model, state: State, columns: Array | None = None) -> WeightPosterior:
    """Of all weights that are not frozen, or of some `columns` of z given the others' weights.

    With `columns`, only the mean and the covariance are valid, as other rows are skipped.
    """
    every_row = columns is None
    chosen = np.arange(len(model.frozen), state.z.shape[1]) if columns is None else columns
    gram, cross, squares = sufficient_statistics(
        state.z, state.latent, state.weights, chosen, every_row
    )
    regression = Regression(
        squares,
        n_rows=len(state.z),
        n_customers=len(model.customers),
        free_noise=model.rows.free_noise,
        n_bias=int(len(chosen) and chosen[0] == 0),
        weight_variance=state.weight_variance,
        alpha=state.alpha,
    )
    counts = gram.diagonal().copy()
    return WeightPosterior(regression, counts, regression.precision(gram, counts), cross)


def fit_of(model: Model, state: State) -> Fit:
    """The posterior of all weights that are not frozen, with the rows needed to edit features."""
    found, z, target = weight_posterior(model, state), state.z, state.latent
    if n_frozen := len(model.frozen):
        target = (target - z[:, :n_frozen] @ model.frozen)[model.eligible]
        z = z[model.eligible, n_frozen:]
    return Fit(
        found.regression, found.counts, found.precision, found.cross, z.astype(float), target
    )


def set_open_columns(model: Model, state: State, columns: Array) -> None:
    """Replace the part of `state.z` that a `Fit` covers."""
    n_frozen = len(model.frozen)
    z = np.zeros((len(state.z), n_frozen + columns.shape[1]), dtype=np.uint8)
    z[:, :n_frozen], z[model.eligible, n_frozen:] = state.z[:, :n_frozen], columns
    state.z = z


@dataclass(frozen=True)
class WeightPosterior:
    """The normal–inverse-gamma posterior of weights and noise, from sufficient statistics."""

    regression: Regression
    counts: Array
    """How many rows hold each feature."""
    precision: Array
    """Z'Z plus the weights' prior precision."""
    cross: Array
    """Z'Y"""

    @cached_property
    def root(self) -> Array:
        """The inverse Cholesky factor of `precision`: root'·root is the covariance over σ²."""
        if not len(self.precision):
            return self.precision
        factor, failed = dpotrf(self.precision, lower=True)
        if failed:
            raise FitError("The sampler broke down. Look for extreme values in the table.")
        return dtrtri(factor, lower=True)[0]

    @cached_property
    def projected(self) -> Array:
        return self.root @ self.cross

    @property
    def mean(self) -> Array:
        return self.root.T @ self.projected

    @cached_property
    def rss(self) -> Array:
        """Each column's residual sum of squares, with the prior's penalty on the weights."""
        explained = np.einsum("kd,kd->d", self.projected, self.projected)
        return np.maximum(self.regression.squares - explained, 0)

    @property
    def noise_shape(self) -> float:
        return NOISE_SHAPE + self.regression.n_rows / 2

    @property
    def noise_rate(self) -> Array:
        return NOISE_RATE + self.rss / 2

    @cached_property
    def log_prior(self) -> float:
        """The features' log prior under the buffet process, plus their weights' Occam factor."""
        given, n = self.regression, self.regression.n_customers
        counts = self.counts[given.n_bias :]
        buffet = (gammaln(counts) + gammaln(n - counts + 1)).sum()
        buffet += len(counts) * (np.log(given.alpha) - gammaln(n + 1))
        occam = np.log(self.root.diagonal()).sum() - len(counts) * np.log(given.weight_variance) / 2
        return float(buffet + len(self.rss) * occam)

    @cached_property
    def log_posterior(self) -> float:
        """Of the features, up to a constant."""
        free = self.regression.free_noise
        loss = np.where(free, self.noise_shape * np.log(self.noise_rate), self.rss / 2)
        return self.log_prior - float(loss.sum())

    def only(self, kept: list[int]) -> WeightPosterior:
        precision = self.precision.take(kept, 0).take(kept, 1)
        return WeightPosterior(self.regression, self.counts[kept], precision, self.cross[kept])


@dataclass(frozen=True)
class Fit(WeightPosterior):
    """A posterior that keeps the rows of the buffet's customers, so that z can be changed."""

    z: Array
    """Floats. The bias comes first, if the regression has it."""
    target: Array
    """The latent values, minus what the frozen features explain."""

    @cached_property
    def entropy(self) -> Array:
        """Of each column. NumPy's logarithm is several times quicker than SciPy's `entr`."""
        on, off = (np.einsum("nk,nk->k", p, np.log(p + 1e-300)) for p in (self.z, 1 - self.z))
        return -on - off

    def with_features(self, z: Array, cross: Array | None = None, soft: bool = False) -> Fit:
        """The same regression on another z. A `soft` one holds probabilities."""
        gram = z.T @ z
        counts = z.sum(axis=0) if soft else gram.diagonal().copy()
        cross = z.T @ self.target if cross is None else cross
        precision = self.regression.precision(gram, counts)
        return Fit(self.regression, counts, precision, cross, z, self.target)

    def edited(self, dropped: list[int], added: list[Array], soft: bool = False) -> Fit:
        """With some columns dropped and others put at the end."""
        kept = [k for k in range(self.z.shape[1]) if k not in dropped]
        z = np.vstack([self.z.T[kept], *added])
        cross = np.vstack([self.cross[kept], z[len(kept) :] @ self.target])
        return self.with_features(z.T, cross, soft)
