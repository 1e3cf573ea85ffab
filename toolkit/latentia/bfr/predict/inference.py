"""What a fitted factor regression says about samples: their scores, and their density."""

from dataclasses import dataclass

import numpy as np

from latentia.bfr.methods.scores import score_posterior
from latentia.bfr.predict.model import FactorModel
from latentia.contracts import Array
from latentia.encoding.design import Design
from latentia.encoding.rows import Rows
from latentia.numerics.chunks import chunks, tiles

_MOST_STEPS = 100


@dataclass(frozen=True)
class Inferred:
    scores: Array
    log_density: Array
    """Of each row's observed cells. Only a predictive inference has it."""
    covariance: Array
    """Of the scores, summed over the rows."""


def infer(
    model: FactorModel, x: Array, typed: Rows | None, design: Design, predictive: bool = False
) -> Inferred:
    """Exact for plain numbers, with or without gaps. Likelihoods use Laplace's approximation.

    In a `predictive` one, what is uncertain about loadings and batch means adds to the noise.
    """
    count, plain = len(model.loadings), slice(x.shape[1])
    result = Inferred(np.empty((len(x), count)), np.zeros(len(x)), np.zeros((count, count)))
    used, loadings = model.scale[plain] > 0, model.loadings[:, plain]
    unit = np.where(used, model.scale[plain], np.inf)
    doubt = model.loading_variance[:, plain] * (not predictive)
    for index in np.unique(design.batch):
        noise = _noise(model, index, typed, predictive)
        precision = np.divide(1, noise[plain], out=np.zeros(len(used)), where=used)
        weights, shared, log_det = score_posterior(loadings, doubt, precision)
        means, coef = model.means[index, plain], model.coef[:, plain]
        size = np.zeros(len(used))
        size[used] = np.log(2 * np.pi / precision[used]) + 2 * np.log(unit[used])
        members = np.flatnonzero(design.batch == index)
        for part in chunks(len(members), len(noise) // 4 + count * count // 8):
            rows = members[part]
            own = design.subset(rows)
            covariates = own.covariates - model.covariate_centre
            gaps, pull = np.empty((len(rows), len(used)), bool), np.zeros((len(rows), count))
            distance = np.zeros(len(rows))
            for some, columns in tiles(*gaps.shape):
                standard = x[rows[some], columns]
                standard -= means[columns]
                standard -= covariates[some].dot(coef[:, columns])
                standard /= unit[columns]
                np.copyto(standard, 0, where=np.isnan(standard, out=gaps[some, columns]))
                pull[some] += standard @ weights[:, columns].T
                distance[some] += standard**2 @ precision[columns] if predictive else 0
            if typed is None and not (gaps.any(axis=0) & used).any():
                scores, log_volume = pull @ shared, log_det
                peak = np.einsum("ik,ik->i", pull, scores) / 2
                result.covariance[:] += len(rows) * shared
            else:
                information = _information(~gaps * precision, loadings, doubt) + np.eye(count)
                scores = _solve(information, pull)
                peak = np.einsum("ik,ik->i", pull, scores) / 2
                if typed is not None:
                    latent = _Latent.of(model, typed.subset(rows), model.offset(own), noise)
                    scores, information, peak = latent.climb(scores, information, pull)
                log_volume = -np.linalg.slogdet(information)[1]
                result.covariance[:] += np.linalg.inv(information).sum(axis=0)
            result.scores[rows] = scores
            if predictive:
                distance += np.einsum("ij,j->i", ~gaps, size)
                result.log_density[rows] = peak + (log_volume - distance) / 2
    return result


def _noise(model: FactorModel, batch: int, typed: Rows | None, predictive: bool) -> Array:
    noise = model.noise_variance[batch]
    if not predictive:
        return noise
    wider = (noise + model.loading_variance.sum(axis=0)) * (1 + 1 / model.batch_sizes[batch])
    if typed is not None:
        fixed = np.flatnonzero(~typed.free_noise) - len(typed.free_noise)
        wider[fixed] = noise[fixed]
    return wider


def _information(weights: Array, loadings: Array, doubt: Array) -> Array:
    """(m, q, q): what each row's cells, with these precisions, say about its scores."""
    count, p = loadings.shape
    first, second = np.triu_indices(count)
    upper = np.zeros((len(weights), len(first)))
    for part in chunks(p, len(first)):
        upper += weights[:, part] @ (loadings[first, part] * loadings[second, part]).T
    upper[:, first == second] += weights @ doubt.T
    result = np.empty((len(weights), count, count))
    result[:, first, second] = result[:, second, first] = upper
    return result


def _solve(matrices: Array, vectors: Array) -> Array:
    return np.linalg.solve(matrices, vectors[:, :, None])[:, :, 0]


@dataclass(frozen=True)
class _Latent:
    """Some rows' latent columns: N(offset + scores · loadings, sd²)."""

    rows: Rows
    offset: Array
    loadings: Array
    sd: Array

    @classmethod
    def of(cls, model: FactorModel, rows: Rows, offset: Array, noise: Array) -> _Latent:
        last = slice(-rows.observed.shape[1], None)
        loadings, sd = model.loadings * model.scale, np.sqrt(noise) * model.scale
        return cls(rows, offset[:, last], loadings[:, last], sd[last])

    def climb(self, scores: Array, given: Array, pull: Array) -> tuple[Array, Array, Array]:
        """The mode, the information and the log height, with the plain columns' `given` and `pull`.

        Newton's method, in which each row halves its own step while that step goes downhill.
        """
        information, best = given.copy(), np.full(len(scores), -np.inf)
        step, moving = np.zeros_like(scores), np.arange(len(scores))

        def plain_terms(f: Array, rows: Array | slice) -> tuple[Array, Array]:
            slope = pull[rows] - np.einsum("ikl,il->ik", given[rows], f)
            return np.einsum("ik,ik->i", pull[rows] + slope, f) / 2, slope

        for _ in range(_MOST_STEPS):
            trial = scores[moving] + step[moving]
            mean = self.offset[moving] + trial @ self.loadings
            latent = self.rows.subset(moving).moments(self.rows.parameters, mean, self.sd)
            height, slope = plain_terms(trial, moving)
            height += latent.log_mass
            slope += (latent.mean - mean) / self.sd**2 @ self.loadings.T
            up = height >= best[moving]
            rows = moving[up]
            weights = np.clip(1 - latent.variance[up] / self.sd**2, 0, 1) / self.sd**2
            information[rows] = given[rows]
            information[rows] += _information(weights, self.loadings, 0 * self.loadings)
            scores[rows], best[rows] = trial[up], height[up]
            step[moving] /= 2
            step[rows] = _solve(information[rows], slope[up])
            if not len(moving := moving[np.abs(step[moving]).max(axis=1, initial=0) >= 1e-7]):
                break
        mean = self.offset + scores @ self.loadings
        height = self.rows.log_likelihood(self.rows.parameters, mean, self.sd)
        return scores, information, height + plain_terms(scores, slice(None))[0]
