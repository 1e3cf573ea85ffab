"""Algorithm 2: which variables set subpopulations apart, over posterior draws and resamples."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from latentia.contracts import Array, Cells, TwoSampleTest
from latentia.contracts.errors import counted
from latentia.encoding.columns import Column
from latentia.glfm.result import FeatureFit
from latentia.numerics.multiplicity import benjamini_hochberg
from latentia.trials.subpopulations import Pair, Partitions

_LEAST_IN_A_DRAW = 3
_CHUNK_CELLS = 100_000  # rows × resamples that stay in the processor's cache


@dataclass(frozen=True)
class Differences:
    """Comparisons × variables. NaN where a group is too small in most draws."""

    effect_size: pd.DataFrame
    effect_kind: pd.Series
    p_value: pd.DataFrame
    fdr: float
    sizes: Array | None = None
    """(comparisons, 2): the patients in each group, averaged over draws."""

    @property
    def q_value(self) -> pd.DataFrame:
        p = self.p_value
        return pd.DataFrame(benjamini_hochberg(p.to_numpy()), p.index, p.columns)

    def finding(self) -> str:
        if self.p_value.empty:
            return "There are not two subpopulations large enough to compare."
        count = int((self.q_value <= self.fdr).any().sum())
        return (
            f"{counted(count, 'variable')} of {self.p_value.shape[1]:,} set subpopulations "
            f"apart, in {counted(len(self.p_value), 'comparison')}. This describes the groups: "
            "it does not show that a variable is prognostic or predictive."
        )


def data_kind(column: Column) -> str:
    """Which sort of two-sample test suits it."""
    likelihood = column.likelihood
    return (
        "times"
        if likelihood.censoring
        else "labels"
        if likelihood.labels == "unordered"
        else "numbers"
    )


def compare(
    fit: FeatureFit,
    partitions: Partitions,
    copies: Array,
    pairs: dict[str, Pair],
    tests: dict[Any, TwoSampleTest],
    fdr: float,
    on_step: Callable[[], object],
) -> Differences:
    """`copies` is from `Partitions.resample`. A column not in `tests` gets no p-value."""
    schema, blocks = fit.schema, fit.schema.read(fit.table)
    places = [schema.find(name) for name in schema.names]
    cells = Cells(*(np.column_stack([blocks[b][part][:, j] for b, j in places]) for part in (0, 1)))
    effects = _Effects([schema.column(name) for name in schema.names], cells)
    by_test = defaultdict(list)
    for j, name in enumerate(schema.names):
        if name in tests:
            by_test[tests[name]].append(j)

    p_value = np.full((len(pairs), len(schema.names)), np.nan)
    sizes = np.full((len(pairs), 2, effects.totals.shape[1]), np.nan)
    patients = np.empty((len(pairs), 2))
    for index, pair in enumerate(pairs.values()):
        members = np.array([partitions.members(group) for group in pair])
        patients[index] = members.sum(axis=2).mean(axis=1)
        usable = np.flatnonzero(members.sum(axis=2).min(axis=0) >= _LEAST_IN_A_DRAW)
        if 2 * len(usable) >= len(partitions.labels):
            found, means = [], []
            step = max(
                _CHUNK_CELLS // (members[:, usable].any(axis=(0, 1)).sum() * copies.shape[2]), 1
            )
            for draws in np.split(usable, np.arange(step, len(usable), step)):
                rows = np.flatnonzero(members[:, draws].any(axis=(0, 1)))
                groups = copies[np.ix_(rows, draws)] * members[:, draws][:, :, rows].mT[..., None]
                groups = np.ascontiguousarray(groups.reshape(2, len(rows), -1), dtype=float)
                p = np.full((len(schema.names), groups.shape[2]), np.nan)
                for test, columns in by_test.items():
                    p[columns] = test.p_values(
                        Cells(*(part[rows][:, columns] for part in cells)), *groups
                    )
                found.append(p)
                means.append(effects.means(rows, groups))
            p_value[index] = np.median(np.hstack(found), axis=1)  # equation 4
            sizes[index] = effects.averaged(np.concatenate(means, axis=2))
        on_step()
    names = pd.Index(list(pairs), name="comparison", dtype=str)
    effect_size, kinds = effects.chosen(sizes)
    return Differences(
        pd.DataFrame(effect_size, names, schema.names),
        pd.Series(kinds, schema.names, name="effect_kind"),
        pd.DataFrame(p_value, names, schema.names),
        fdr,
        patients,
    )


class _Effects:
    """Equations 1 to 3. A column's mean is a weighted total over a weighted count."""

    def __init__(self, columns: list[Column], cells: Cells) -> None:
        self.columns, self.values = columns, cells.values
        totals, counts, owners = [], [], []
        for j, column in enumerate(columns):
            values, seen = np.nan_to_num(cells.values[:, j]), ~np.isnan(cells.values[:, j])
            many = data_kind(column) == "labels" and values.max() > 1
            parts = (
                [seen & (values == level) for level in range(int(values.max()) + 1)]
                if many
                else [values]
            )
            totals += parts
            counts += [seen & ~cells.censored[:, j]] * len(parts)  # for times: the time an event
            owners += [j] * len(parts)
        self.totals, self.counts = np.array(totals, float).T, np.array(counts, float).T
        self.owners = np.array(owners)

    def means(self, rows: Array, groups: Array) -> Array:
        counts = self.counts[rows].T @ groups
        return self.totals[rows].T @ groups / np.where(counts > 0, counts, np.nan)

    @staticmethod
    def averaged(means: Array) -> Array:
        """The mean difference and mean log₂ ratio, over resamples where both groups have data."""
        seen = ~np.isnan(means).any(axis=0)
        with np.errstate(all="ignore"):
            both = np.where(seen, [means[0] - means[1], np.log2(means[0] / means[1])], 0)
            return both.sum(axis=2) / seen.sum(axis=1)

    def chosen(self, sizes: Array) -> tuple[Array, list[str]]:
        result, kinds = np.empty((len(sizes), len(self.columns))), []
        for j, column in enumerate(self.columns):
            difference, log_ratio = sizes[:, :, self.owners == j].transpose(1, 0, 2)
            known, values = ~np.isnan(difference[:, 0]), self.values[:, j]
            if difference.shape[1] > 1:
                level = np.nansum(np.abs(difference), axis=0).argmax()
                result[:, j] = difference[:, level]
                kind = f"difference in the share of {column.label(level)}"
            elif data_kind(column) == "labels":
                result[:, j] = difference[:, 0]
                kind = f"difference in the share of {column.label(1)}"
            elif column.likelihood.discrete:
                result[:, j], kind = difference[:, 0], "mean difference"
            elif np.nanmin(values) >= 0 and np.isfinite(log_ratio[known]).all():
                what = "time per event" if column.likelihood.censoring else "means"
                result[:, j], kind = log_ratio[:, 0], f"log2 ratio of {what}"
            else:
                result[:, j] = difference[:, 0] / np.nanstd(values, ddof=1)
                kind = (
                    "standardised difference" + " in time per event" * column.likelihood.censoring
                )
            kinds.append(kind)
        return result, kinds
