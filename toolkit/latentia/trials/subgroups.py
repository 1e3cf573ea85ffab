"""The treatment effect on either side of each finding, corrected for its having been chosen."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import log_ndtr, ndtri

from latentia.contracts import Array
from latentia.trials.calls import Calls
from latentia.trials.effects import ABSOLUTE_ENDS, ENDS, EffectEstimator, reported
from latentia.trials.markers import Marker
from latentia.trials.modules import Module, describe

_COLUMNS = ["source", "subgroup", "patients", *ENDS, "uncorrected", "scale"]
_COLUMNS += [*ABSOLUTE_ENDS, "absolute_scale"]
_MOST_SPLITS = 6


@dataclass(frozen=True)
class Split:
    """The patients on either side of a predictive call."""

    marker: Marker
    column: int
    p_value: float
    threshold: float
    """The p-value that it had to pass."""
    words: tuple[str, str]
    """For the high and the low side."""

    @property
    def sides(self) -> tuple[Array, Array]:
        high = self.marker.split(self.column)[0]
        return high, ~high & self.marker.seen


def choose_splits(
    calls: Calls, markers: list[Marker], modules: list[Module], fdr: float
) -> list[Split]:
    """The selected features, then the selected markers that no such feature stands for."""

    def split(marker: Marker, column: int, p: float, q: float, words: tuple[str, str]) -> Split:
        return Split(marker, column, p, p * fdr / q if q else 0.0, words)

    found, covered, tests = [], set(), calls.markers
    for module, test in zip(modules, calls.features.itertuples(), strict=True):
        if test.q_value <= fdr:
            name = module.marker.name
            high, low = ("high", "low") if module.marker.ordered else ("with", "without")
            words = f"{high} {name} ({describe(module, markers)})", f"{low} {name}"
            found.append(split(module.marker, 0, test.p_value, test.q_value, words))
            if (tests["q_value"][module.members] <= fdr).sum() > 1:
                covered |= set(module.members)
    for test in tests[tests["own_q"] <= fdr].sort_values("p_value").itertuples():
        if test.Index not in covered:
            words = (marker := markers[test.Index]).split(test.column)[1]
            found.append(split(marker, test.column, test.p_value, test.own_q, words))
    return found[:_MOST_SPLITS]


def subgroup_table(estimator: EffectEstimator, splits: list[Split]) -> pd.DataFrame:
    rows = [row for split in splits for row in _both_sides(estimator, split)]
    return pd.DataFrame(rows, columns=_COLUMNS)


def _both_sides(estimator: EffectEstimator, split: Split) -> list[dict[str, Any]]:
    marker, sides = split.marker, split.sides
    overlap = np.corrcoef(sides[0][marker.seen], marker.design[marker.seen, split.column])[0, 1]
    effects = corrected_sides(estimator, sides, abs(overlap), split.p_value, split.threshold)
    return [
        {"source": marker.name, "subgroup": words, "patients": estimator.patients(side)} | effect
        for side, words, effect in zip(sides, split.words, effects, strict=True)
    ]


def corrected_sides(
    estimator: EffectEstimator,
    sides: tuple[Array, Array],
    overlap: float,
    p_value: float,
    threshold: float,
) -> list[dict[str, Any]]:
    """The effects in two groups that are shown because a test passed its threshold.

    Their gap is partly the chance excess that got it past. `overlap` is the correlation of the two.
    Each side gives back its share, in its own standard errors and on every scale alike.
    """
    effects = [estimator.within(side) for side in sides]
    coefficients, errors = np.transpose(
        [(each.main.coefficient, each.main.error) for each in effects]
    )
    excess, spread = selection_excess(p_value, threshold)
    shares = np.nan_to_num(overlap * errors / np.hypot(*errors))
    shifts = -np.nan_to_num(np.sign(coefficients - coefficients[::-1])) * shares * excess
    widened = np.sqrt(1 + shares**2 * max(spread**2 - 1, 0))
    direction = 1 if estimator.horizon is None else -1  # a higher hazard is lower survival
    return [
        estimator.described(
            own.main.moved(shift, wider), own.absolute.moved(direction * shift, wider)
        )
        | {"uncorrected": reported(own.main.coefficient, own.main.ratio)}
        for own, shift, wider in zip(effects, shifts, widened, strict=True)
    ]


def selection_excess(p_value: float, threshold: float) -> tuple[float, float]:
    """How far a z score that had to pass a bar lies above its true mean, and that mean's error.

    Both come from the likelihood conditional on passing (Ghosh, Zou and Wright, 2008).
    """
    z, bar = -ndtri(max(p_value, 1e-300) / 2), -ndtri(max(threshold, p_value, 1e-300) / 2)
    means = np.linspace(-bar, z + 6, 600)
    logs = -((z - means) ** 2) / 2 - np.logaddexp(log_ndtr(means - bar), log_ndtr(-means - bar))
    weights = np.exp(logs - logs.max())
    centre = np.average(means, weights=weights)
    return float(z - centre), float(np.sqrt(np.average((means - centre) ** 2, weights=weights)))
