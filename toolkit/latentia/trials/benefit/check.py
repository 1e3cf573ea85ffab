"""Whether benefit predicted without a patient's own outcome ranks the benefit that is observed."""

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from latentia.contracts import Array
from latentia.trials.effects import EffectEstimator
from latentia.trials.marker_tests import MarkerTests
from latentia.trials.markers import Marker

LEVEL = 0.05
MODIFIED, FOLLOWS_RISK, UNCONFIRMED, NO_EVIDENCE = (
    "modified",
    "follows risk",
    "unconfirmed",
    "no evidence",
)
_SHARED_FOLDS = np.sqrt(2)
"""Two folds learn from each other, so each pair of patients can count twice. That at most doubles
the variance of a cross-fitted statistic."""
_MOST_GROUPS, _PATIENTS_A_GROUP = 4, 40
_GROUP_COLUMNS = ["patients", "predicted", "observed", "ci_low", "ci_high", "standard_error"]


def modification_p_value(tests: MarkerTests, modifier: Array) -> float:
    """One-sided, for the arm's interaction with the held-out modifier, on the model's own scale.

    Benefit that only follows risk makes no such interaction.
    """
    if not modifier.std() > 1e-12:
        return np.nan
    score = (modifier - modifier.mean()) / modifier.std()
    marker = [Marker("modifier", score[:, None], score, None, True)]
    z = -ndtri(np.maximum(tests.p_values(marker)[0], 1e-300) / 2) * tests.signs(marker)[0]
    return float(ndtr(-z / _SHARED_FOLDS))


def benefit_groups(estimator: EffectEstimator, predicted: Array, ranked_by: Array) -> pd.DataFrame:
    """The predicted and the observed absolute effect, in groups of about equal size."""
    count = np.clip(estimator.patients(slice(None)) // _PATIENTS_A_GROUP, 2, _MOST_GROUPS)
    rank = pd.Series(ranked_by / (np.abs(ranked_by).max() or 1)).round(9).rank(method="min") - 1
    group, rows = (rank.to_numpy() * count // len(rank)), []
    for own in group == np.unique(group)[:, None]:
        effect = estimator.absolute(own)
        rows.append([estimator.patients(own), predicted[own].mean(), *effect.ends(), effect.error])
    return pd.DataFrame(rows, pd.RangeIndex(1, len(rows) + 1, name="group"), _GROUP_COLUMNS)


def benefit_check(p_value: float, groups: pd.DataFrame, modified: bool, varies: bool) -> pd.Series:
    """The predictions are `modified` if they use a modifier. Following risk, they still vary."""
    slope, error = _slope(groups.dropna()) if varies else (np.nan, np.nan)
    ranking_p_value, margin = float(ndtr(-slope / error)), ndtri(0.975) * error
    if p_value <= LEVEL:
        verdict = MODIFIED
    elif modified:
        verdict = UNCONFIRMED
    else:
        verdict = FOLLOWS_RISK if ranking_p_value <= LEVEL else NO_EVIDENCE
    return pd.Series(
        {
            "verdict": verdict,
            "p_value": p_value,
            "ranking_p_value": ranking_p_value,
            "slope": slope,
            "slope_low": slope - margin,
            "slope_high": slope + margin,
        }
    )


def _slope(groups: pd.DataFrame) -> tuple[float, float]:
    """Of observed on predicted benefit, and its error."""
    centred = groups["predicted"] - groups["predicted"].mean()
    if not (spread := centred.abs().max()) > 0:
        return np.nan, np.nan
    weights = centred / spread / ((centred / spread) ** 2).sum()
    error = np.linalg.norm(weights * (groups["standard_error"] / spread))
    return float(weights @ (groups["observed"] / spread)), float(_SHARED_FOLDS * error)
