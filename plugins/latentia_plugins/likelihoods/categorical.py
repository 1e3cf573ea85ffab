"""Unordered labels: the one with the largest latent value. The first label's is pinned at 0."""

import numpy as np
from scipy.special import log_ndtr, logsumexp

from latentia.contracts import Array, Cells, Likelihood, Parameters

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(24)


class Categorical(Likelihood):
    name = "categorical"
    summary = "Unordered labels"
    labels = "unordered"
    fixed_noise = discrete = True
    centre = "mode"

    def learn(self, cells: Cells) -> Parameters:
        return {"width": np.nanmax(cells.values, axis=0).astype(np.int64)}

    def widths(self, parameters: Parameters) -> Array:
        return parameters["width"]

    def encode(self, cells: Cells, parameters: Parameters) -> Array:
        return np.ascontiguousarray(np.nan_to_num(cells.values, nan=-1), dtype=np.int32)

    def draw_latent(
        self,
        encoded: Array,
        parameters: Parameters,
        latent: Array,
        mean: Array,
        sd: Array,
        rng: np.random.Generator,
    ) -> Array:
        from latentia_plugins.likelihoods.categorical_kernel import draw_utilities

        latent = latent.copy()
        draw_utilities(encoded, parameters["width"], latent, np.ascontiguousarray(mean), rng)
        return latent

    def log_probability(
        self, cells: Cells, parameters: Parameters, mean: Array, sd: Array
    ) -> Array:
        result = np.zeros(cells.values.shape)
        for j, means in enumerate(_by_column(mean, parameters)):
            codes = cells.values[:, j]
            result[codes == 0, j] = log_ndtr(-means[codes == 0]).sum(axis=1)
            result[codes > 0, j] = _log_wins(means[codes > 0], codes[codes > 0].astype(int) - 1)
        return result

    def decode(self, latent: Array, parameters: Parameters) -> Array:
        columns = _by_column(latent, parameters)
        return np.column_stack([(y.argmax(axis=1) + 1.0) * (y.max(axis=1) > 0) for y in columns])


def _by_column(latent: Array, parameters: Parameters) -> list[Array]:
    return np.split(latent, np.cumsum(parameters["width"])[:-1], axis=1)


def _log_wins(means: Array, winner: Array) -> Array:
    """log ∫ φ(t − winner's mean) · Π Φ(t − rival's mean) dt over t > 0."""
    own = np.arange(means.shape[1]) == winner[:, None]
    mean, rivals = means[own][:, None], means[~own].reshape(len(means), means.shape[1] - 1)
    top = np.maximum(means.max(axis=1, keepdims=True), 0)
    low = np.maximum((mean + top) / 2 - 5, 0)
    half = (top + 5 - low) / 2
    t = low + half * (1 + _NODES)
    log_mass = np.log(half * _WEIGHTS) - ((t - mean) ** 2 + np.log(2 * np.pi)) / 2
    for rival in rivals.T:
        log_mass += log_ndtr(t - rival[:, None])
    return logsumexp(log_mass, axis=1) if len(means) else np.empty(0)
