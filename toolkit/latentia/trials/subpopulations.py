"""Patients grouped by their pattern of features, in each of several posterior draws."""

from collections import Counter
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from latentia.contracts import Array, InputError
from latentia.contracts.errors import listing
from latentia.glfm.result import FeatureFit, pattern_name

Pair = tuple[list[str], list[str]]


@dataclass(frozen=True)
class Partitions:
    patterns: list[str]
    """Largest first."""
    labels: Array
    """(draws, patients): an index into `patterns`."""

    @classmethod
    def of(cls, fit: FeatureFit, n_draws: int) -> Partitions:
        """In a draw that lacks a feature, nobody holds it."""
        draws = [
            fit.features.aligned(fit.chains[chain].z(draw, len(fit.table)), chain, draw) == 1
            for chain, draw in fit.posterior.thinned(n_draws)
        ]
        unique, labels, counts = np.unique(
            np.concatenate(draws), axis=0, return_inverse=True, return_counts=True
        )
        order = np.argsort(-counts, kind="stable")
        return cls(
            list(map(pattern_name, unique[order])), np.argsort(order)[labels].reshape(n_draws, -1)
        )

    def sizes(self, rows: Any = slice(None)) -> pd.Series:
        """Averaged over draws."""
        counts = np.bincount(self.labels[:, rows].ravel(), minlength=len(self.patterns))
        return pd.Series(counts / len(self.labels), pd.Index(self.patterns, name="pattern"))

    def members(self, patterns: list[str]) -> Array:
        return np.isin(self.patterns, patterns)[self.labels]

    def pairs(self, scheme: Any, min_size: float) -> dict[str, Pair]:
        """The two groups of each comparison, by its name."""
        large = list(self.sizes().loc[lambda size: size >= min_size].index)
        if isinstance(scheme, str) and scheme == "pairs":
            return {f"{a} vs {b}": ([a], [b]) for a, b in combinations(large, 2)}
        if isinstance(scheme, str) and scheme == "rest":
            rests = {a: [b for b in self.patterns if b != a] for a in large}
            return {f"{a} vs rest": ([a], rest) for a, rest in rests.items() if rest}
        if not isinstance(scheme, list | tuple) or not all(
            isinstance(p, list | tuple) and len(p) == 2 for p in scheme
        ):
            raise InputError(
                'scheme must be "pairs", "rest", or a list of pairs of groups, such as '
                '[("10", "00"), ("11", ["00", "01"])].'
            )
        chosen = [tuple([g] if isinstance(g, str) else list(g) for g in pair) for pair in scheme]
        for first, second in chosen:
            if odd := [
                p
                for p, count in Counter(first + second).items()
                if count > 1 or p not in self.patterns
            ]:
                raise InputError(
                    f"The patterns {listing(odd)} are unknown, or on both sides of a comparison. "
                    f"The subpopulations are {listing(self.patterns, 12)}."
                )
        return {f"{'+'.join(a)} vs {'+'.join(b)}": (a, b) for a, b in chosen}

    def resample(self, count: int, rng: np.random.Generator) -> Array:
        """(patients, draws, count): copies of each patient, resampled within subpopulations."""
        n_draws, n = self.labels.shape
        copies = np.empty((n, n_draws, count), dtype=np.uint8)
        for draw, labels in enumerate(self.labels):
            order = np.argsort(labels, kind="stable")
            start, stop = (
                np.searchsorted(labels[order], labels, side) for side in ("left", "right")
            )
            picks = order[rng.integers(start, stop, (count, n))] + n * np.arange(count)[:, None]
            copies[:, draw] = np.bincount(picks.ravel(), minlength=n * count).reshape(count, n).T
        return copies
