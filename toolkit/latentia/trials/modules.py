"""Latent features of the baseline markers, learned blind to arm and outcome."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from latentia.contracts import Array, Cells, Prior
from latentia.contracts.registry import resolve
from latentia.encoding.columns import Column
from latentia.encoding.rows import Rows, mean_parameters
from latentia.encoding.schema import learn_blocks
from latentia.glfm.align import align
from latentia.glfm.chains import Draws, run_chains
from latentia.glfm.model import Model
from latentia.sampling.jobs import Schedule
from latentia.trials.markers import Marker
from latentia.trials.related import side_by_side

LEAST_LOADING = 5.0
"""The |t| at which a marker clearly belongs to a feature."""
_LEAST_SHARE = 0.05
_BINS = 8
_NAMED = 5


@dataclass(frozen=True)
class Module:
    """A feature, with the markers that clearly load on it."""

    marker: Marker
    """The membership, in the form that the tests take."""
    members: list[int]
    """Positions among the markers, strongest first."""
    columns: list[int]
    """For each, its design column that loads most."""
    signs: list[int]


def learn_modules(
    markers: list[Marker], related: Array, prior: Prior, schedule: Schedule, seed: int
) -> list[Module]:
    """From the `related` markers, given as positions. Any marker may then load on a feature."""
    if len(related) < 2:
        return []
    rows, order = _as_rows([markers[j] for j in related])
    model = Model.plain(rows, prior)
    chains = run_chains(model, schedule, np.random.SeedSequence(seed))
    membership = _steady_membership(model, chains)[np.argsort(order)]
    membership = membership[:, membership.mean(axis=0) >= _LEAST_SHARE]

    design, owner = side_by_side(markers)
    modules, starts = list[Module](), np.searchsorted(owner, np.arange(len(markers) + 1))
    for values, t in zip(membership.T, _loadings(design, membership), strict=True):
        strongest = np.maximum.reduceat(np.abs(t), starts[:-1])
        members = np.argsort(-strongest, kind="stable")[
            : (strongest > LEAST_LOADING).sum()
        ].tolist()
        if len(members) > 1:  # one marker alone is tested anyway
            best = [int(np.abs(t[starts[j] : starts[j + 1]]).argmax()) for j in members]
            signs = np.sign(t[starts[members] + best]).astype(int).tolist()
            name = f"feature{len(modules) + 1}"
            marker = Marker(name, values[:, None], (values > 0.5) * 1.0, ["off", "on"], False)
            modules.append(Module(marker, members, best, signs))
    return modules


def memberships(modules: list[Module], n_rows: int) -> Array:
    """Patients × features."""
    return np.hstack([np.empty((n_rows, 0)), *(module.marker.design for module in modules)])


def _steady_membership(model: Model, chains: list[Draws]) -> Array:
    """Each feature's probability given the posterior means of all else.

    The share of draws that hold it is noisy enough for the seed to move a p-value by a fifth.
    """
    features = align(chains, model.eligible, model.n_fixed)
    z, weights = features.membership, features.with_bias(chains)
    sd = np.mean([chain.sd for chain in chains], axis=(0, 1))
    parameters = mean_parameters([c.parameters_at(d) for c in chains for d in range(len(c))])
    mean, log_odds = weights[0] + z @ weights[1:], np.empty(z.shape)
    for k, weight in enumerate(weights[1:]):
        without = mean - np.outer(z[:, k], weight)
        gain = model.rows.log_likelihood(parameters, without + weight, sd)
        gain -= model.rows.log_likelihood(parameters, without, sd)
        log_odds[:, k] = logit(z[:, k].mean()) + gain
    return expit(log_odds)


def _as_rows(markers: list[Marker]) -> tuple[Rows, Array]:
    """In an order of their own, which is returned, so that the patients' cannot move a call."""
    columns, types = zip(*map(_for_the_model, markers), strict=True)
    order, groups, cells = np.lexsort(columns), [], []
    for name in dict.fromkeys(types):
        chosen = [j for j, kind in enumerate(types) if kind == name]
        groups.append([Column(j, resolve("likelihood", name), None) for j in chosen])
        values = np.column_stack([columns[j][order] for j in chosen])
        cells.append(Cells(values, np.zeros(values.shape, dtype=bool)))
    return Rows(learn_blocks(groups, cells), cells), order


def _for_the_model(marker: Marker) -> tuple[Array, str]:
    """Heavy ties are ordinal: as a normal column, they would pass for a feature of their own."""
    if not marker.ordered:
        # Of two labels the commoner comes first, as it does of more, however they are spelt.
        turned = np.nanmax(marker.values) == 1 and np.nanmean(marker.values) > 0.5
        return 1 - marker.values if turned else marker.values, "categorical"
    distinct, counts = np.unique(marker.values[marker.seen], return_counts=True)
    if len(distinct) > _BINS and counts.max() < 0.2 * counts.sum():
        return np.where(marker.seen, marker.design[:, 0], np.nan), "real"
    bins = (
        np.arange(len(counts))
        if len(counts) <= _BINS
        else (counts.cumsum() - counts / 2) * _BINS // counts.sum()
    )
    place = np.searchsorted(distinct, np.where(marker.seen, marker.values, distinct[0]))
    codes = np.unique(bins, return_inverse=True)[1][place]
    return np.where(marker.seen, codes, np.nan), "ordinal"


def _loadings(design: Array, membership: Array) -> Array:
    """(features, columns): t statistics from each column's regression on all features."""
    x, y = membership - membership.mean(axis=0), design - design.mean(axis=0)
    inverse = np.linalg.pinv(x.T @ x)
    coef = inverse @ x.T @ y
    noise = ((y - x @ coef) ** 2).sum(axis=0) / max(len(x) - x.shape[1] - 1, 1)
    return coef / np.sqrt(np.maximum(np.outer(inverse.diagonal(), noise), 1e-300))


def describe(module: Module, markers: list[Marker]) -> str:
    """Such as "high CRP, low albumin, smoker is yes"."""
    parts = [
        f"{'high' if sign > 0 else 'low'} {markers[j].name}"
        if markers[j].ordered
        else markers[j].split(column)[1][sign < 0]
        for j, column, sign in zip(module.members, module.columns, module.signs, strict=True)
    ]
    return ", ".join(parts[:_NAMED]) + f" and {len(parts) - _NAMED} more" * (len(parts) > _NAMED)
