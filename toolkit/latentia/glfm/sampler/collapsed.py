"""The posterior of the features under Gaussian weights, with weights and noise integrated out."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri
from scipy.special import gammaln

from latentia.contracts import Array, FitError
from latentia.glfm.model import BIAS_VARIANCE, NOISE_RATE, NOISE_SHAPE, Model, State
from latentia.glfm.sampler.sums import sums_of


@dataclass(frozen=True)
class Setting:
    """All that the evidence for some features depends on, apart from sums over their holders."""

    squares: Array
    """Of the latent values, less what other features explain, over all rows."""
    n_rows: int
    n_customers: int
    free_noise: Array
    n_bias: int
    """1, or 0 if the bias is not among these features."""
    spread: float
    alpha: float

    @classmethod
    def of(cls, model: Model, state: State, squares: Array, n_bias: int, *more: Array) -> Self:
        sizes, free = (len(state.z), len(model.customers)), model.rows.free_noise
        return cls(squares, *sizes, free, n_bias, state.spread, state.alpha, *more)

    def with_prior(self, gram: Array, counts: Array) -> Array:
        """A C array Z'Z plus the weights' prior precision, in place."""
        gram.ravel()[:: len(gram) + 1] = counts + 1 / self.spread
        if self.n_bias:
            gram[0, 0] += 1 / BIAS_VARIANCE - 1 / self.spread
        return gram


@dataclass(frozen=True)
class Regression(Setting):
    target: Array
    """The latent values, less what frozen features explain, of the buffet's customers."""

    def fit(self, z: Array, cross: Array | None = None, soft: bool = False) -> Fit:
        """For float columns z, the bias first if there is one. `soft` ones hold probabilities."""
        gram = z.T @ z
        counts = z.sum(axis=0) if soft else gram.diagonal().copy()
        cross = z.T @ self.target if cross is None else cross
        return Fit(self, counts, self.with_prior(gram, counts), cross, z)


def regression_of(model: Model, state: State) -> Regression:
    target, frozen = state.latent, len(model.frozen)
    if frozen:
        target = target - state.z[:, :frozen] @ model.frozen
    own = target[model.eligible] if frozen else target
    return Regression.of(model, state, _squares(target), int(not frozen), own)


def fit_of(model: Model, state: State) -> Fit:
    """The posterior of all weights that are not frozen, in a form whose features can be edited."""
    frozen = len(model.frozen)
    z = state.z[model.eligible, frozen:] if frozen else state.z
    return regression_of(model, state).fit(z.astype(float))


def evidence_of(model: Model, state: State, columns: Array | None = None) -> Evidence:
    """The same posterior, more quickly. Or the mean and root of some columns', given the rest."""
    whole = columns is None
    chosen = np.arange(len(model.frozen), state.z.shape[1]) if columns is None else columns
    gram, cross, squares = sums_of(state.z, state.latent, state.weights, chosen, whole)
    setting = Setting.of(model, state, squares, int(len(chosen) and chosen[0] == 0))
    counts = gram.diagonal().copy()
    return Evidence(setting, counts, setting.with_prior(gram, counts), cross)


def _squares(values: Array) -> Array:
    return np.einsum("nd,nd->d", values, values)


def set_open_columns(model: Model, state: State, columns: Array) -> None:
    """Put back the part of z that `fit_of` took."""
    frozen = len(model.frozen)
    z = np.zeros((len(state.z), frozen + columns.shape[1]), dtype=np.uint8)
    z[:, :frozen], z[model.eligible, frozen:] = state.z[:, :frozen], columns
    state.z = z


@dataclass(frozen=True)
class Evidence:
    """What the sums over rows say about some features."""

    regression: Setting
    counts: Array
    gram: Array
    """With the weights' prior precision added."""
    cross: Array

    @cached_property
    def root(self) -> Array:
        """root'·root is the weights' posterior covariance over σ²."""
        if not len(self.gram):
            return self.gram
        factor, failed = dpotrf(self.gram, lower=True)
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
    def misfit(self) -> Array:
        return np.maximum(self.regression.squares - _squares(self.projected), 0)

    @property
    def noise_shape(self) -> float:
        return NOISE_SHAPE + self.regression.n_rows / 2

    @property
    def noise_rate(self) -> Array:
        return NOISE_RATE + self.misfit / 2

    @cached_property
    def log_prior(self) -> float:
        """The buffet's weight for these features, with the Occam factor of their weights."""
        given, n = self.regression, self.regression.n_customers
        counts = self.counts[given.n_bias :]
        buffet = (gammaln(counts) + gammaln(n - counts + 1)).sum()
        buffet += len(counts) * (np.log(given.alpha) - gammaln(n + 1))
        occam = np.log(self.root.diagonal()).sum() - len(counts) * np.log(given.spread) / 2
        return float(buffet + len(self.misfit) * occam)

    @cached_property
    def log_posterior(self) -> float:
        """Up to a constant."""
        free = self.regression.free_noise
        loss = np.where(free, self.noise_shape * np.log(self.noise_rate), self.misfit / 2)
        return self.log_prior - float(loss.sum())

    def only(self, kept: list[int]) -> Evidence:
        gram = self.gram.take(kept, 0).take(kept, 1)
        return Evidence(self.regression, self.counts[kept], gram, self.cross[kept])


@dataclass(frozen=True)
class Fit(Evidence):
    regression: Regression
    z: Array

    @cached_property
    def entropy(self) -> Array:
        """Of each column. NumPy's logarithm is several times quicker than SciPy's `entr`."""
        on, off = (np.einsum("nk,nk->k", p, np.log(p + 1e-300)) for p in (self.z, 1 - self.z))
        return -on - off

    def edited(self, dropped: list[int], added: list[Array], soft: bool = False) -> Fit:
        """With some columns dropped and others put at the end."""
        kept = [k for k in range(self.z.shape[1]) if k not in dropped]
        z = np.vstack([self.z.T[kept], *added])
        cross = np.vstack([self.cross[kept], z[len(kept) :] @ self.regression.target])
        return self.regression.fit(z.T, cross, soft)
