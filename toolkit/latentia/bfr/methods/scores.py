"""The posterior of the factor scores, and the likelihood with the scores integrated out."""

import numpy as np

from latentia.bfr.data.sums import Effects, Scores, Studies
from latentia.contracts import Array


def score_posterior(
    loadings: Array, variance: Array, precision: Array
) -> tuple[Array, Array, float]:
    """For one batch: weights w (q, p), covariance V (q, q), and log det V.

    A row with residual r has posterior mean V·w·r. `variance` is that of each loading.
    """
    weights = loadings * precision
    if not len(loadings):
        return weights, np.empty((0, 0)), 0.0
    information = weights @ loadings.T + np.diag(1 + variance @ precision)
    # NumPy's LAPACK, not SciPy's: each has its own threads, and taking turns is five times slower.
    factor = np.linalg.cholesky(information)
    root = np.linalg.inv(factor)
    return weights, root.T @ root, -2 * np.log(factor.diagonal()).sum()


def update_scores(
    studies: Studies, loadings: Array, variance: Array, effects: Effects, precision: Array
) -> tuple[Scores, float]:
    """The second product with the data. Also the log likelihood, less the noise's normaliser."""
    means, covariances, log_likelihood = [], [], 0.0
    posteriors = [score_posterior(loadings, variance, row) for row in precision]
    products = studies.split(studies.project([weights for weights, _, _ in posteriors]))
    for index, batch in enumerate(studies.batches):
        shift, (weights, covariance, log_det) = effects.of_batch(index), posteriors[index]
        projected = products[index] - batch.design @ (shift @ weights.T)
        mean = projected @ covariance
        distance = precision[index] @ batch.squares_around(shift) - np.vdot(projected, mean)
        log_likelihood += (studies.counts[index] * log_det - distance) / 2
        means.append(mean)
        covariances.append(covariance)
    cells = studies.counts.sum() * studies.n_variables
    scores = Scores(np.concatenate(means), np.stack(covariances))
    return scores, float(log_likelihood - cells * np.log(2 * np.pi) / 2)
