"""The case-control buffet process: global features from controls, then treatment features."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import betaln

from latentia.contracts import Array, Prior
from latentia.contracts.errors import counted
from latentia.encoding.rows import Rows
from latentia.encoding.schema import Schema
from latentia.encoding.trial import Arms
from latentia.glfm import new_rows
from latentia.glfm.align import align
from latentia.glfm.chains import run_chains
from latentia.glfm.collapsed import regression_of
from latentia.glfm.model import Model
from latentia.glfm.result import FeatureFit
from latentia.glfm.start import first_state, mean_field_bound, settle
from latentia.sampling.jobs import Schedule


@dataclass(frozen=True)
class TrialFit:
    fit: FeatureFit
    """Of all patients. The global features come first."""
    controls: FeatureFit
    """The first stage."""
    arms: Arms
    treated: Array
    outcome: Any
    excluded: list[Any] = field(default_factory=list)

    @property
    def kinds(self) -> pd.Series:
        is_global = np.arange(len(self.fit.names)) < len(self.controls.names)
        return pd.Series(np.where(is_global, "global", "treatment"), self.fit.names, name="kind")

    def finding(self) -> str:
        patients = f"{(~self.treated).sum():,} control and {self.treated.sum():,} treated patients"
        if not len(self.fit.names):
            return f"No latent features were found in {patients}: the columns look independent."
        shared, own = (int((self.kinds == kind).sum()) for kind in ("global", "treatment"))
        return (
            f"Found {counted(shared, 'global feature')} and "
            f"{counted(own, 'treatment-specific feature')} in {patients}."
        )


def fit_two_stages(
    table: pd.DataFrame,
    schema: Schema,
    rows: Rows,
    treated: Array,
    prior: Prior,
    schedule: Schedule,
    seed: int,
) -> tuple[FeatureFit, FeatureFit]:
    """The fit of all patients, and of the controls alone. Both arms share one encoding."""
    first, between, second, last = np.random.SeedSequence(seed).spawn(4)
    model = Model.plain(rows.subset(~treated), prior)
    chains = run_chains(model, schedule, first)
    controls = FeatureFit(
        table[~treated], True, schema, chains, align(chains, model.eligible, 1), seed
    )

    membership = np.ones((len(table), 1 + len(controls.names)))
    membership[~treated, 1:] = controls.features.membership
    membership[treated, 1:] = new_rows.membership(
        controls, rows.subset(treated), np.random.default_rng(between)
    )
    best = max(chains, key=lambda chain: chain.score).parameters_at(-1)
    blocks = [
        replace(block, parameters=own) for block, own in zip(schema.blocks, best, strict=True)
    ]
    model = Model(Rows(blocks, rows.cells), prior, treated, controls.features.with_bias(chains))
    chains = run_chains(model, schedule, second, membership > 0.5)
    features = align(chains, treated, model.lead)
    needed = _needed(model, features.membership, np.random.default_rng(last))
    return FeatureFit(table, True, schema, chains, features.select(needed), seed), controls


def _needed(model: Model, membership: Array, rng: np.random.Generator) -> Array:
    """The global features, and the treatment features that more than mend their weights.

    Weights fixed from a small control arm carry its errors, and stage two grows features to make
    up for them, even under a drug that does nothing. Such a feature stops paying its way in the
    mean-field bound once all weights are fitted to both arms.
    """
    free, z = Model.plain(model.rows, model.prior), np.insert(membership, 0, 1, axis=1)
    columns = np.flatnonzero(z.sum(axis=0) > 0.5)
    held = rng.random(z.shape) < z
    state = first_state(free, rng, held[:, held.any(axis=0)])
    settle(free, state, rng, 20)
    regression, n, n_treated = regression_of(free, state), len(z), model.eligible.sum()

    def bound(kept: Array) -> float:
        holders = z[:, kept[kept >= model.lead]].sum(axis=0)
        smaller_buffet = betaln(holders, n_treated - holders + 1) - betaln(holders, n - holders + 1)
        return mean_field_bound(regression.fit(z[:, kept], soft=True)) + smaller_buffet.sum()

    while trials := [columns[columns != k] for k in columns if k >= model.lead]:
        if bound(best := max(trials, key=bound)) < bound(columns):
            break
        columns = best
    return np.union1d(np.arange(1, model.lead), columns[1:]) - 1
