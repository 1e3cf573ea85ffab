"""Fit the general latent feature model."""

import numpy as np

from latentia.contracts import Prior
from latentia.encoding.rows import Rows
from latentia.glfm.align import align
from latentia.glfm.chains import check_size, run_chains
from latentia.glfm.columns import only_columns
from latentia.glfm.model import Model
from latentia.glfm.posterior import Posterior
from latentia.glfm.screen import linked_columns
from latentia.glfm.unlinked import with_unlinked
from latentia.sampling.jobs import Schedule


def fit_features(rows: Rows, prior: Prior, schedule: Schedule, seed: int) -> Posterior:
    check_size(rows.observed.shape, schedule)
    linked, streams = linked_columns(rows), np.random.SeedSequence(seed)
    model = Model.plain(only_columns(rows, linked), prior)
    chains = run_chains(model, schedule, streams)
    features = align(chains, model.eligible, model.n_fixed)
    return Posterior(with_unlinked(chains, rows, linked, prior, schedule, streams), features)
