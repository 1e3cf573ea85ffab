"""Ordered labels: the number of cuts that the latent value passes."""

import numpy as np
from scipy.special import ndtri

from latentia.contracts import Array, Cells, IntervalLikelihood, Parameters
from latentia_plugins.likelihoods.labels import label_codes


class Ordinal(IntervalLikelihood):
    """The first cut is fixed, and the gaps after it have standard exponential priors."""

    name = "ordinal"
    summary = "Ordered labels, with learned thresholds"
    labels = "ordered"
    fixed_noise = discrete = True
    centre = "median"

    def learn(self, cells: Cells) -> Parameters:
        values = cells.values
        below = [(values <= level).sum(axis=0) for level in range(-1, int(np.nanmax(values)) + 1)]
        return {"cuts": np.ascontiguousarray(ndtri(below / below[-1]).T)}  # from −∞ to ∞, padded

    def interval(self, cells: Cells, parameters: Parameters) -> tuple[Array, Array]:
        codes = np.nan_to_num(cells.values).astype(int)
        cuts, columns = parameters["cuts"], np.arange(codes.shape[1])
        return cuts[columns, codes], cuts[columns, codes + 1]

    def encode(self, cells: Cells, parameters: Parameters) -> Array:
        return label_codes(cells)

    def ends(self, encoded: Array, parameters: Parameters) -> tuple[Array, Array]:
        from latentia_plugins.likelihoods.ordinal_kernels import ends_of

        return ends_of(encoded, parameters["cuts"])

    def refit(self, encoded: Array, parameters: Parameters, mean: Array, sd: Array) -> Parameters:
        """A Newton step on the cuts, shortened so that no gap between them halves."""
        from latentia_plugins.likelihoods.ordinal_kernels import cut_derivatives

        cuts = parameters["cuts"]
        slope, curve = cut_derivatives(encoded, cuts, np.ascontiguousarray(mean))
        step = np.linalg.solve(curve + np.eye(cuts.shape[1]), slope[:, :, None])[:, :, 0]
        with np.errstate(invalid="ignore"):  # the padding
            closing = np.nanmax(-np.diff(step) / np.diff(cuts), axis=1, keepdims=True)
        return {"cuts": cuts + step / np.maximum(2 * closing, 1)}

    def update(
        self,
        encoded: Array,
        parameters: Parameters,
        latent: Array,
        mean: Array,
        sd: Array,
        rng: np.random.Generator,
    ) -> tuple[Parameters, Array]:
        from latentia.numerics.uniforms import seed_from
        from latentia_plugins.likelihoods.ordinal_kernels import move_cuts

        latent, mean = np.ascontiguousarray(latent), np.ascontiguousarray(mean)
        cuts, latent = move_cuts(encoded, parameters["cuts"], latent, mean, seed_from(rng))
        return {"cuts": cuts}, latent

    def decode(self, latent: Array, parameters: Parameters) -> Array:
        return (latent[:, :, None] > parameters["cuts"][:, 1:]).sum(axis=2).astype(float)
