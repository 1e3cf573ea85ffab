"""The treatment effect in subgroups that were named in advance: the trial's forest plot."""

from typing import Any

import numpy as np
import pandas as pd

from latentia.contracts import Array
from latentia.encoding.subgroups import Partition
from latentia.numerics.groups import indicators
from latentia.numerics.survival import Z
from latentia.trials.effects import ABSOLUTE_ENDS, ENDS, Effect, EffectEstimator, reported
from latentia.trials.marker_tests import MarkerTests
from latentia.trials.markers import Marker

SHRUNKEN_ENDS = "shrunken", "shrunken_low", "shrunken_high"
_COLUMNS = ["source", "subgroup", "patients", "events", *ENDS, *SHRUNKEN_ENDS, "interaction_p"]
_COLUMNS += ["scale", *ABSOLUTE_ENDS, "absolute_scale"]
_SPREADS = np.geomspace(0.01, 100, 80)  # in units of the prior's scale


def prespecified_table(
    estimator: EffectEstimator, overall: Effect, partitions: list[Partition]
) -> pd.DataFrame:
    rows = [row for each in partitions for row in _subgroups(estimator, overall, each)]
    return pd.DataFrame(rows, columns=_COLUMNS).astype({"events": "Int64"})


def _subgroups(
    estimator: EffectEstimator, overall: Effect, partition: Partition
) -> list[dict[str, Any]]:
    members = partition.codes == np.arange(len(partition.names))[:, None]
    effects = [estimator.within(rows) for rows in members]
    shrunken = shrink([each.main for each in effects], overall, _prior_scale(estimator, overall))
    shared = {"source": partition.source, "interaction_p": _interaction_p(estimator, partition)}
    return [
        shared
        | {"subgroup": name, "patients": estimator.patients(rows), "events": estimator.events(rows)}
        | estimator.described(own.main, own.absolute)
        | dict(zip(SHRUNKEN_ENDS, reported(ends, overall.ratio), strict=True))
        for name, rows, own, ends in zip(partition.names, members, effects, shrunken, strict=True)
    ]


def _interaction_p(estimator: EffectEstimator, partition: Partition) -> float:
    """For the effect being the same in all of the subgroups, on the model's scale."""
    seen = partition.codes >= 0
    design, codes = estimator.design.subset(seen), partition.codes[seen]
    columns = indicators(codes, len(partition.names), first=1)
    marker = Marker(partition.column, columns, codes * 1.0, partition.names, ordered=False)
    tests = MarkerTests(estimator.model, design, design.with_arm, interaction=True)
    return float(tests.p_values([marker])[0])


def _prior_scale(estimator: EffectEstimator, overall: Effect) -> float:
    """An eighth of the error that one patient or event alone would give.

    That is about 0.25 for a log hazard ratio, and 0.25 deviations for a mean difference.
    """
    outcome = estimator.design.outcome
    units = (~outcome.censored).sum() if outcome.cluster is None else outcome.cluster.max() + 1
    return float(overall.error * np.sqrt(units) / 8)


def shrink(effects: list[Effect], overall: Effect, scale: float) -> Array:
    """(subgroups, 3): each one's posterior mean and 95% interval, drawn toward the overall effect.

    True effects are normal around the overall one, with a deviation τ that is half-Cauchy with
    this scale, so that a large difference survives. τ is integrated out on a grid of logarithms.
    """
    gap = np.array([effect.coefficient for effect in effects]) - overall.coefficient
    variance = np.array([effect.error for effect in effects]) ** 2
    known, result = np.isfinite(gap + variance), np.full((len(effects), 3), np.nan)
    if not known.any() or np.isnan(scale):
        return result
    gap, variance, between = gap[known], variance[known], (scale * _SPREADS[:, None]) ** 2
    precision = 1 / (variance + between)
    total = precision.sum(axis=1, keepdims=True)
    departure = gap - (precision * gap).sum(axis=1, keepdims=True) / total
    log_posterior = (np.log(precision) - precision * departure**2).sum(axis=1) / 2
    log_posterior += np.log(_SPREADS / (1 + _SPREADS**2)) - np.log(total[:, 0]) / 2
    weights = np.exp(log_posterior - log_posterior.max())
    kept = between * precision  # the share of its own departure that a subgroup keeps
    mean = np.average(kept * gap, axis=0, weights=weights)
    spread = kept * variance + (1 - kept) / total + (kept * gap - mean) ** 2
    margin = Z * np.sqrt(np.average(spread, axis=0, weights=weights))
    result[known] = overall.coefficient + mean[:, None] + np.outer(margin, [0, -1, 1])
    return result
