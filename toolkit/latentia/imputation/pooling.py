"""Rubin's rules, with Barnard and Rubin's degrees of freedom."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from latentia.contracts import Array


class Pooled(NamedTuple):
    estimate: Array
    standard_error: Array
    ci_low: Array
    ci_high: Array
    p_value: Array
    degrees_of_freedom: Array
    missing_information: Array


def rubins_rules(estimates: Array, variances: Array, complete_df: float) -> Pooled:
    """Both are (copies, terms). `complete_df` is what an analysis would have without gaps."""
    m, mean = len(estimates), estimates.mean(axis=0)
    between = (1 + 1 / m) * estimates.var(axis=0, ddof=1)
    total = variances.mean(axis=0) + between
    with np.errstate(divide="ignore", invalid="ignore"):
        share, error = between / total, np.sqrt(total)
        observed = (1 - share) * complete_df * (1 - 2 / (complete_df + 3))
        df = 1 / (share**2 / (m - 1) + 1 / observed)
        p_value, margin = 2 * stdtr(df, -np.abs(mean) / error), stdtrit(df, 0.975) * error
    lost = share + (1 - share) * 2 / (df + 3)
    return Pooled(mean, error, mean - margin, mean + margin, p_value, df, lost)
