"""Columns without weights on the features.

They are independent of the other columns, so they are sampled apart and the draws are then joined.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from latentia.contracts import Array, Parameters, Prior
from latentia.encoding.rows import Rows
from latentia.glfm.chains import Draws, chain_jobs, sample
from latentia.glfm.columns import by_block, only_columns, to_latent
from latentia.glfm.model import Model
from latentia.glfm.sampler.sweep import update_given_features
from latentia.glfm.start import initial_state
from latentia.sampling.jobs import KEPT, Schedule, Watch

_MOST_SWEEPS = 4 * KEPT  # a column's own mean and noise mix quickly


def with_unlinked(
    chains: list[Draws],
    rows: Rows,
    linked: Array,
    prior: Prior,
    schedule: Schedule,
    seed: np.random.SeedSequence,
) -> list[Draws]:
    """Draws for all of `rows`, from `chains` that were run on its `linked` columns."""
    if linked.all():
        return chains
    model = Model.plain(only_columns(rows, ~linked), prior)
    chain = partial(_chain, model, min(schedule.n_sweeps, _MOST_SWEEPS))
    others = chain_jobs(chain, model, schedule, seed)
    return [_joined(rows, linked, *pair) for pair in zip(chains, others, strict=True)]


def _chain(model: Model, n_sweeps: int, rng: np.random.Generator, watch: Watch) -> Draws:
    state = initial_state(model, rng)
    return sample(model, state, n_sweeps, rng, watch.check, step=update_given_features)


def _joined(rows: Rows, linked: Array, first: Draws, second: Draws) -> Draws:
    """The traces and the score stay those of the `first`, as they are about the features."""
    latent = to_latent(rows, linked)
    weights = np.zeros((*first.weights.shape[:2], len(latent)))
    weights[:, :, latent], weights[:, :1, ~latent] = first.weights, second.weights
    sd = np.empty((len(first), len(latent)))
    sd[:, latent], sd[:, ~latent] = first.sd, second.sd
    parameters: list[Parameters] = []
    sources = iter(first.parameters), iter(second.parameters)
    for own in by_block(rows, linked):
        parts = [next(each) for each, mask in zip(sources, (own, ~own), strict=True) if mask.any()]
        order = np.argsort(np.argsort(~own, kind="stable"))
        parameters.append(
            {key: np.concatenate([p[key] for p in parts], axis=1)[:, order] for key in parts[0]}
        )
    return replace(first, weights=weights, sd=sd, parameters=parameters)
