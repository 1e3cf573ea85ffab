"""Baseline markers as regression columns, coded without a look at arm or outcome."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from latentia.contracts import Array
from latentia.encoding.columns import learn_column
from latentia.numerics.groups import indicators, median_cut

_RARE_SHARE, _RARE_COUNT = 0.03, 5


@dataclass(frozen=True)
class Marker:
    """A number or an ordered label as normal scores, other labels as indicators, or a feature."""

    name: Any
    design: Array
    """(n, t), with gaps filled."""
    values: Array
    """Numbers or codes, NaN where missing."""
    labels: list[str] | None
    """What the codes stand for."""
    ordered: bool
    levels: pd.Index | None = None
    """The labels as the table has them, before rare ones are pooled."""

    @property
    def seen(self) -> Array:
        return ~np.isnan(self.values)

    @property
    def with_gaps(self) -> Array:
        """The design, with NaN where it was filled."""
        return np.where(self.seen[:, None], self.design, np.nan)

    def unit(self, column: int) -> str:
        if self.ordered or self.labels is None:
            return "per SD of normal scores"
        return f"{self.labels[column + 1]} vs {self.labels[0]}"

    def in_own_units(self) -> tuple[Marker, float]:
        """With its values in place of their normal scores, and how many units make one of those.

        A gap gets the value that its filled normal score predicts.
        """
        seen, scores = self.seen, self.design[:, 0]
        largest = np.abs(self.values[seen]).max()  # divided by first, so that no square overflows
        values = self.values / largest
        spread = values[seen].std()
        values = (values - values[seen].mean()) / spread
        values = np.where(seen, values, scores * np.mean(values[seen] * scores[seen]))
        return replace(self, design=values[:, None]), float(spread * largest)

    def split(self, column: int) -> tuple[Array, tuple[str, str]]:
        """The rows at the high end of a design column, and the high and low end in words."""
        if self.labels is not None and not self.ordered:
            level = self.labels[column + 1]
            others = " or ".join(label for label in self.labels if label != level)
            return self.values == column + 1, (
                f"{self.name} is {level}",
                f"{self.name} is {others}",
            )
        cut = median_cut(self.values)
        text = f"{cut:.4g}" if self.labels is None else self.labels[int(cut)]
        return self.values > cut, (f"{self.name} above {text}", f"{self.name} up to {text}")


def code_markers(table: pd.DataFrame, types: dict[Any, Any]) -> tuple[list[Marker], dict[Any, str]]:
    """The usable markers, and the reason for each other column."""
    markers, left_out = [], {}
    for name, cells in table.items():
        if isinstance(column := learn_column(cells, types.get(name)), str):
            left_out[name] = column
            continue
        values = column.code(cells)
        labels = (
            None if column.levels is None else list(map(column.label, range(len(column.levels))))
        )
        ordered = column.likelihood.labels != "unordered"
        if labels is not None and not ordered and len(labels) > 2:
            values, labels = _pooled(values, labels)
        if labels is not None and len(labels) < 2:
            left_out[name] = "having only rare labels"
            continue
        seen = ~np.isnan(values)
        if ordered or labels is None:
            known = normal_scores(values[seen])[:, None]
        else:
            known = indicators(values[seen], len(labels), first=1)
        design = np.tile(known.mean(axis=0), (len(values), 1))
        design[seen] = known
        markers.append(Marker(name, design, values, labels, ordered, column.levels))
    return markers, left_out


def normal_scores(values: Array) -> Array:
    ordered = np.sort(values)
    ends = ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right")
    scores = ndtri(ends / (2 * len(values)))
    scores -= scores.mean()
    return scores / np.sqrt(scores @ scores / len(scores))


def _pooled(codes: Array, labels: list[str]) -> tuple[Array, list[str]]:
    """The rare labels become one, with one more if it is still rare. Codes fall in frequency."""
    counts = np.bincount(codes[~np.isnan(codes)].astype(int))
    least = max(_RARE_COUNT, _RARE_SHARE * counts.sum())
    first = int((counts >= least).sum())
    if first == len(counts):
        return codes, labels
    first -= int(first > 1 and counts[first:].sum() < least)
    pooled = (
        "/".join(labels[first:])
        if len(labels) - first <= 3
        else f"one of {len(labels) - first} rare labels"
    )
    return np.minimum(codes, first), [*labels[:first], pooled]
