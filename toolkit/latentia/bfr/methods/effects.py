"""The regression on covariates and batch means."""

from dataclasses import dataclass

import numpy as np

from latentia.bfr.data.sums import Effects, Moments, Studies
from latentia.contracts import Array


@dataclass(frozen=True)
class EffectsPrior:
    """Independent normals with one precision, 1/ψ. Zero makes the prior flat."""

    precision: float
    centre: Effects

    def log_density(self, effects: Effects) -> float:
        if not self.precision:
            return 0.0
        gaps = np.concatenate([effects.coef - self.centre.coef, effects.means - self.centre.means])
        return (
            float(
                gaps.size * np.log(self.precision / (2 * np.pi))
                - self.precision * np.vdot(gaps, gaps)
            )
            / 2
        )


def update_effects(
    studies: Studies,
    moments: Moments,
    loadings: Array,
    precision: Array,
    prior: EffectsPrior,
    rng: np.random.Generator | None = None,
) -> Effects:
    """Weighted ridge regression for every variable or, given `rng`, a draw from its posterior.

    The batch means are eliminated first, so the system is c × c however many batches there are.
    """
    gram = np.stack([batch.design_gram for batch in studies.batches])
    target = np.stack([batch.design_cross for batch in studies.batches])
    target -= moments.design.transpose(0, 2, 1) @ loadings
    target *= precision[:, None]
    sums, sizes = gram[:, :-1, -1], gram[:, -1:, -1]
    weight = precision * sizes + prior.precision
    means = (target[:, -1] + prior.precision * prior.centre.means) / weight
    jitter = 0.0 if rng is None else rng.standard_normal(means.shape) / np.sqrt(weight)
    width = sums.shape[1]
    if not width:
        return Effects(prior.centre.coef, means + jitter)

    coupling = precision / weight
    system = (
        np.tensordot(precision, gram[:, :-1, :-1], (0, 0))
        - np.tensordot(precision * coupling, sums[:, :, None] * sums[:, None], (0, 0))
        + prior.precision * np.eye(width)
    )
    right = target[:, :-1].sum(axis=0) + prior.precision * prior.centre.coef
    right -= sums.T @ (precision * means)
    if rng is not None:
        right += np.einsum(
            "jab,bj->aj", np.linalg.cholesky(system), rng.standard_normal(right.shape)
        )
    coef = np.linalg.solve(system, right.T[:, :, None])[:, :, 0].T
    return Effects(coef, means - coupling * (sums @ coef) + jitter)
