"""Unordered labels: the one with the largest latent value. The first label's is pinned at 0."""

import numpy as np

from latentia.contracts import Array, Cells, LatentMoments, Likelihood, Parameters
from latentia_plugins.likelihoods.labels import label_codes

_QUADRATURE = np.polynomial.legendre.leggauss(24)
_FINE_QUADRATURE = np.polynomial.legendre.leggauss(40)  # for probabilities that users see
_UNIT = np.ones((1, 1))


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
        return label_codes(cells)

    def draw_latent(
        self,
        encoded: Array,
        parameters: Parameters,
        latent: Array,
        mean: Array,
        sd: Array,
        rng: np.random.Generator,
    ) -> Array:
        """Draw the observed label's value above the others, and then the others below it."""
        from latentia.numerics.truncated_draws import draw_between
        from latentia_plugins.likelihoods.categorical_kernel import ends_below, winners

        widths, mean = parameters["width"], np.ascontiguousarray(mean)
        lower, upper, centre = winners(encoded, widths, np.ascontiguousarray(latent), mean)
        top = draw_between(lower, upper, centre, _UNIT, rng)
        lower, upper = ends_below(encoded, widths, top)
        return draw_between(lower, upper, mean, _UNIT, rng)

    def moments(
        self, encoded: Array, parameters: Parameters, mean: Array, sd: Array
    ) -> LatentMoments:
        from latentia_plugins.likelihoods.categorical_kernel import utility_moments

        mean = np.ascontiguousarray(mean)
        return LatentMoments(*utility_moments(encoded, parameters["width"], mean, *_QUADRATURE))

    def log_probability(
        self, cells: Cells, parameters: Parameters, mean: Array, sd: Array
    ) -> Array:
        from latentia_plugins.likelihoods.categorical_kernel import utility_moments

        codes, mean = self.encode(cells, parameters), np.ascontiguousarray(mean)
        return utility_moments(codes, parameters["width"], mean, *_FINE_QUADRATURE)[2]

    def decode(self, latent: Array, parameters: Parameters) -> Array:
        columns = np.split(latent, np.cumsum(parameters["width"])[:-1], axis=1)
        return np.column_stack([(y.argmax(axis=1) + 1.0) * (y.max(axis=1) > 0) for y in columns])
