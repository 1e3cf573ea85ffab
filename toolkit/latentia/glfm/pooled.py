"""What a fit to both arms of a wide trial tells the C-IBP's first stage.

It says which features to look for among the controls, and which columns each of them moves. Whether
a feature is there, and how far it moves them, is still learned from the controls.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from latentia.contracts import Array
from latentia.glfm.align import LEAST_CORRELATION, align, correlations
from latentia.glfm.chains import run_chains
from latentia.glfm.columns import named, to_latent
from latentia.glfm.model import Model
from latentia.glfm.posterior import Posterior
from latentia.sampling.jobs import Schedule

_MOST_SWEEPS = 200
_CLEAR = 3.0  # posterior standard deviations


@dataclass(frozen=True)
class Pooled:
    membership: Array
    """(controls, k)"""
    moved: Array
    """(k, w): the latent columns that each feature clearly moves, and the outcome's."""

    @classmethod
    def fit(
        cls,
        model: Model,
        treated: Array,
        outcome: Any,
        schedule: Schedule,
        seed: np.random.SeedSequence,
    ) -> Self:
        short = Schedule(min(schedule.n_sweeps, _MOST_SWEEPS), schedule.n_chains, schedule.n_jobs)
        chains = run_chains(model, short, seed)
        found = Posterior(chains, align(chains, model.eligible, model.n_fixed))
        is_outcome = to_latent(model.rows, named(model.rows, outcome))
        return cls(found.features.membership[~treated], _clear(found) | is_outcome)

    def sparse_weights(self, controls: Posterior) -> Array:
        """The controls' bias and mean weights, without the weights that neither fit shows clearly.

        Frozen from a small arm, such weights are mostly error, and would mix the features up.
        """
        weights, membership = (
            controls.features.with_bias(controls.chains),
            controls.features.membership,
        )
        alike = np.abs(correlations(membership, self.membership)) > LEAST_CORRELATION
        kept = _clear(controls) | (alike @ self.moved) | ~alike.any(axis=1, keepdims=True)
        weights[0] += membership.mean(axis=0) @ (weights[1:] * ~kept)
        weights[1:] *= kept
        return weights


def _clear(found: Posterior) -> Array:
    draws = found.features.weights(found.chains)
    return np.abs(np.nanmean(draws, axis=(0, 1))) > _CLEAR * np.nanstd(draws, axis=(0, 1))
