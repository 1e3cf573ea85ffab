"""The case-control buffet process: global features from controls, then treatment features."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import betaln

from latentia.contracts import Array, Prior
from latentia.encoding.rows import Rows, mean_parameters
from latentia.glfm.align import align
from latentia.glfm.chains import check_size, run_chains
from latentia.glfm.columns import only_columns
from latentia.glfm.model import Model
from latentia.glfm.pooled import Pooled
from latentia.glfm.posterior import Posterior
from latentia.glfm.predict import new_rows
from latentia.glfm.sampler.collapsed import fit_of
from latentia.glfm.screen import linked_columns
from latentia.glfm.start import burn_in, initial_state, mean_field_bound
from latentia.glfm.unlinked import with_unlinked
from latentia.sampling.jobs import Schedule

_CLEAR_EVIDENCE = 3.0  # a log likelihood ratio


def fit_two_stages(
    rows: Rows, treated: Array, prior: Prior, schedule: Schedule, seed: int, outcome: Any = None
) -> tuple[Posterior, Posterior]:
    """The posterior of all patients, and of the controls alone.

    Both arms share one encoding, and one choice of the columns that have weights.
    """
    check_size(rows.observed.shape, schedule)
    linked, streams = linked_columns(rows, treated, outcome), np.random.SeedSequence(seed)
    model = Model.plain(only_columns(rows, linked), prior)
    stages = streams.spawn(4)
    pooled = None if linked.all() else Pooled.fit(model, treated, outcome, schedule, streams)
    both, controls = _two_stages(model.rows, treated, prior, schedule, stages, pooled)

    def completed(found: Posterior, patients: Rows) -> Posterior:
        chains = with_unlinked(found.chains, patients, linked, prior, schedule, streams)
        return replace(found, chains=chains)

    return completed(both, rows), completed(controls, rows.subset(~treated))


def _two_stages(
    rows: Rows,
    treated: Array,
    prior: Prior,
    schedule: Schedule,
    seeds: list[np.random.SeedSequence],
    pooled: Pooled | None,
) -> tuple[Posterior, Posterior]:
    first, between, second, last = seeds
    model = Model.plain(rows.subset(~treated), prior)
    chains = run_chains(model, schedule, first)
    candidates = pooled.membership if pooled else None
    controls = Posterior(chains, align(chains, model.eligible, model.n_fixed, candidates))

    membership = np.ones((len(treated), 1 + controls.features.membership.shape[1]))
    membership[~treated, 1:] = controls.features.membership
    membership[treated, 1:] = new_rows.membership(
        controls, rows.subset(treated), np.random.default_rng(between)
    )
    best = max(chains, key=lambda chain: chain.score).parameters_at(-1)
    blocks = [replace(block, parameters=own) for block, own in zip(rows.blocks, best, strict=True)]
    frozen = pooled.sparse_weights(controls) if pooled else controls.features.with_bias(chains)
    model = Model(Rows(blocks, rows.cells), prior, treated, frozen)
    chains = run_chains(model, schedule, second, membership > 0.5)
    features = align(chains, treated, model.n_fixed)
    needed = _needed(model, features.membership, np.random.default_rng(last))
    return Posterior(chains, features.select(needed)), controls


def _needed(model: Model, membership: Array, rng: np.random.Generator) -> Array:
    """The global features, and those treatment features that are more than corrections to them.

    Weights frozen from a small control arm have errors, and the second stage adds features to make
    up for them, even if the drug does nothing. Once all weights are fitted to both arms, such a
    feature no longer raises the mean-field bound, so it is dropped.
    """
    free, z = Model.plain(model.rows, model.prior), np.insert(membership, 0, 1, axis=1)
    columns = np.flatnonzero(z.sum(axis=0) > 0.5)
    held = rng.random(z.shape) < z
    state = initial_state(free, rng, held[:, held.any(axis=0)])
    burn_in(free, state, rng, 20)
    fit, n, n_treated = fit_of(free, state), len(z), model.eligible.sum()

    def bound(kept: Array) -> float:
        holders = z[:, kept[kept >= model.n_fixed]].sum(axis=0)
        smaller_buffet = betaln(holders, n_treated - holders + 1) - betaln(holders, n - holders + 1)
        return mean_field_bound(fit.with_features(z[:, kept], soft=True)) + smaller_buffet.sum()

    while trials := [columns[columns != k] for k in columns if k >= model.n_fixed]:
        if bound(best := max(trials, key=bound)) < bound(columns):
            break
        columns = best
    return np.union1d(np.arange(1, model.n_fixed), columns[1:]) - 1


def seen_in_controls(both: Posterior, rows: Rows, treated: Array, n_global: int) -> Array:
    """The treatment features that the controls seem to hold as often as the treated patients do.

    A global feature that stage one missed comes back in stage two, as a treatment feature.
    """
    controls, membership = rows.subset(~treated), both.features.membership
    weights = both.features.with_bias(both.chains)
    mean = weights[0] + membership[~treated] @ weights[1:]
    sd = np.mean([chain.sd for chain in both.chains], axis=(0, 1))
    parameters = mean_parameters([both.chains[c].parameters_at(d) for c, d in both.thinned(20)])

    def evidence(k: int) -> float:
        share = membership[treated, k].mean().clip(1e-6, 1 - 1e-6)
        # The bias was fitted to the controls, so it would already hold the feature's average.
        on, off, absent = (
            controls.log_likelihood(parameters, mean + shift * weights[1 + k], sd)
            for shift in (1 - share, -share, 0)
        )
        return float(np.sum(np.logaddexp(on + np.log(share), off + np.log1p(-share)) - absent))

    own = range(n_global, membership.shape[1])
    return np.array([k for k in own if evidence(k) > _CLEAR_EVIDENCE], dtype=int)
