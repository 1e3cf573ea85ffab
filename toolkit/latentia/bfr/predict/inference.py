"""The scores of new rows under a fitted model, and the rows' density.

Given a row's observed plain cells, with standardised residuals r and noise precisions τ, the log
posterior of its scores f is, improved to a constant,

    h'f − f'Λf / 2        h = Σ_j τ_j r_j E[φ_j]        Λ = I + Σ_j τ_j E[φ_j φ_j']

In the code h is `linear` and Λ is `information`. The posterior is N(Λ⁻¹h, Λ⁻¹), and the row's
log density is the maximum of that quadratic − ½ (log det Λ + Σ_j [τ_j r_j² + log(2π/τ_j)]).
Other columns add their log likelihood to the quadratic, and Laplace's approximation is used.
"""

from dataclasses import dataclass

import numpy as np

from latentia.bfr.methods.conditionals import score_posterior
from latentia.bfr.predict.model import FactorModel
from latentia.contracts import Array
from latentia.encoding.design import Design
from latentia.encoding.rows import Rows
from latentia.numerics.chunks import chunks, tiles

_MOST_STEPS = 100


@dataclass(frozen=True)
class Inferred:
    scores: Array
    """(n, q)"""
    log_density: Array
    """(n,): of each row's observed cells. It is computed only if `predictive`."""
    covariance: Array
    """(q, q): of the scores, summed over the rows."""


def infer(
    model: FactorModel, x: Array, typed: Rows | None, design: Design, predictive: bool = False
) -> Inferred:
    """`x` holds the plain columns, with NaN for a gap, and `typed` the others.

    If `predictive`, the uncertainty of the loadings and batch means is added to the noise.
    """
    n_factors, plain = len(model.loadings), slice(x.shape[1])
    result = Inferred(
        np.empty((len(x), n_factors)), np.zeros(len(x)), np.zeros((n_factors, n_factors))
    )
    used, loadings = model.scale[plain] > 0, model.loadings[:, plain]
    unit = np.where(used, model.scale[plain], np.inf)
    loading_variance = model.loading_variance[:, plain] * (not predictive)
    for index in np.unique(design.batch):
        noise = _noise_variance(model, index, typed, predictive)
        precision = np.divide(1, noise[plain], out=np.zeros(len(used)), where=used)
        weights, shared, log_det = score_posterior(loadings, loading_variance, precision)
        means, coef = model.means[index, plain], model.coef[:, plain]
        log_normaliser = np.zeros(len(used))
        log_normaliser[used] = np.log(2 * np.pi / precision[used]) + 2 * np.log(unit[used])
        members = np.flatnonzero(design.batch == index)
        for part in chunks(len(members), len(noise) // 4 + n_factors * n_factors // 8):
            rows = members[part]
            own = design.subset(rows)
            covariates = own.covariates - model.covariate_centre
            # 1. h, and Σ τ r², in tiles that stay in the cache.
            gaps, linear = np.empty((len(rows), len(used)), bool), np.zeros((len(rows), n_factors))
            distance = np.zeros(len(rows))
            for some, columns in tiles(*gaps.shape):
                residual = x[rows[some], columns]
                residual -= means[columns]
                residual -= covariates[some].dot(coef[:, columns])
                residual /= unit[columns]
                np.copyto(residual, 0, where=np.isnan(residual, out=gaps[some, columns]))
                linear[some] += residual @ weights[:, columns].T
                distance[some] += residual**2 @ precision[columns] if predictive else 0
            # 2. The mode and Λ. Complete rows all share their batch's.
            if typed is None and not (gaps.any(axis=0) & used).any():
                scores, row_log_det = linear @ shared, log_det
                maximum = np.einsum("ik,ik->i", linear, scores) / 2
                result.covariance[:] += len(rows) * shared
            else:
                information = _information(~gaps * precision, loadings, loading_variance) + np.eye(
                    n_factors
                )
                scores = _solve(information, linear)
                maximum = np.einsum("ik,ik->i", linear, scores) / 2
                if typed is not None:
                    latent = _LatentColumns.of(model, typed.subset(rows), model.offset(own), noise)
                    scores, information, maximum = latent.find_mode(scores, information, linear)
                row_log_det = -np.linalg.slogdet(information)[1]
                result.covariance[:] += np.linalg.inv(information).sum(axis=0)
            result.scores[rows] = scores
            # 3. The density.
            if predictive:
                distance += np.einsum("ij,j->i", ~gaps, log_normaliser)
                result.log_density[rows] = maximum + (row_log_det - distance) / 2
    return result


def _noise_variance(model: FactorModel, batch: int, typed: Rows | None, predictive: bool) -> Array:
    noise = model.noise_variance[batch]
    if not predictive:
        return noise
    wider = (noise + model.loading_variance.sum(axis=0)) * (1 + 1 / model.batch_sizes[batch])
    if typed is not None:
        fixed = np.flatnonzero(~typed.free_noise) - len(typed.free_noise)
        wider[fixed] = noise[fixed]
    return wider


def _information(weights: Array, loadings: Array, loading_variance: Array) -> Array:
    """(m, q, q): Σ_j τ_j E[φ_j φ_j'] for each row, given its cells' precisions (m, p)."""
    n_factors, p = loadings.shape
    first, second = np.triu_indices(n_factors)
    upper = np.zeros((len(weights), len(first)))
    for part in chunks(p, len(first)):
        upper += weights[:, part] @ (loadings[first, part] * loadings[second, part]).T
    upper[:, first == second] += weights @ loading_variance.T
    result = np.empty((len(weights), n_factors, n_factors))
    result[:, first, second] = result[:, second, first] = upper
    return result


def _solve(matrices: Array, vectors: Array) -> Array:
    return np.linalg.solve(matrices, vectors[:, :, None])[:, :, 0]


@dataclass(frozen=True)
class _LatentColumns:
    """Some rows' latent columns: N(offset + scores · loadings, sd²)."""

    rows: Rows
    offset: Array
    loadings: Array
    sd: Array

    @classmethod
    def of(cls, model: FactorModel, rows: Rows, offset: Array, noise: Array) -> _LatentColumns:
        last = slice(-rows.observed.shape[1], None)
        loadings, sd = model.loadings * model.scale, np.sqrt(noise) * model.scale
        return cls(rows, offset[:, last], loadings[:, last], sd[last])

    def find_mode(
        self, scores: Array, plain_information: Array, linear: Array
    ) -> tuple[Array, Array, Array]:
        """Each row's mode (m, q), and the information and the log posterior there.

        This is Newton's method from `scores`, with step halving for each row. The plain columns
        contribute `plain_information` (m, q, q) to the information, and the term `linear` (m, q).
        """
        information, best = plain_information.copy(), np.full(len(scores), -np.inf)
        step, active = np.zeros_like(scores), np.arange(len(scores))

        def plain_terms(f: Array, rows: Array | slice) -> tuple[Array, Array]:
            gradient = linear[rows] - np.einsum("ikl,il->ik", plain_information[rows], f)
            return np.einsum("ik,ik->i", linear[rows] + gradient, f) / 2, gradient

        for _ in range(_MOST_STEPS):
            trial = scores[active] + step[active]
            mean = self.offset[active] + trial @ self.loadings
            latent = self.rows.subset(active).moments(self.rows.parameters, mean, self.sd)
            log_posterior, gradient = plain_terms(trial, active)
            log_posterior += latent.log_mass
            gradient += (latent.mean - mean) / self.sd**2 @ self.loadings.T
            improved = log_posterior >= best[active]
            rows = active[improved]
            weights = np.clip(1 - latent.variance[improved] / self.sd**2, 0, 1) / self.sd**2
            information[rows] = plain_information[rows]
            information[rows] += _information(weights, self.loadings, 0 * self.loadings)
            scores[rows], best[rows] = trial[improved], log_posterior[improved]
            step[active] /= 2
            step[rows] = _solve(information[rows], gradient[improved])
            if not len(active := active[np.abs(step[active]).max(axis=1, initial=0) >= 1e-7]):
                break
        mean = self.offset + scores @ self.loadings
        log_posterior = self.rows.log_likelihood(self.rows.parameters, mean, self.sd)
        return scores, information, log_posterior + plain_terms(scores, slice(None))[0]
