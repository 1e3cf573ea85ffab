"""The treatment effect on either side of each finding, corrected for its having been chosen."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import log_ndtr, ndtri

from latentia.contracts import Array, Outcome, OutcomeModel
from latentia.numerics.survival import Z
from latentia.trials.markers import Marker

COLUMNS = [
    "source",
    "subgroup",
    "patients",
    "estimate",
    "ci_low",
    "ci_high",
    "uncorrected",
    "scale",
]
COLUMNS += ["absolute", "absolute_low", "absolute_high", "absolute_scale"]


@dataclass(frozen=True)
class Finding:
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


@dataclass(frozen=True)
class Effects:
    model: OutcomeModel
    outcome: Outcome
    base: Array
    """The intercept, strata and forced covariates."""

    def within(self, rows: Array) -> tuple[float, float, float]:
        """The arm's coefficient, standard error and p-value."""
        outcome = self.outcome.subset(rows)
        if min((outcome.arm == arm).sum() for arm in (0, 1)) < 2 or outcome.censored.all():
            return np.nan, np.nan, np.nan
        arm = outcome.arm[None, :, None] * 1.0
        fit = self.model.fit(outcome, self.base[rows], arm[..., :0], arm)
        return fit.estimate[0, 0], fit.standard_error[0, 0], fit.p_value[0]

    def described(self, rows: Array, coefficient: float, error: float) -> dict[str, Any]:
        ends = coefficient + Z * error * np.array([0, -1, 1])
        controls = self.outcome.subset(rows & (self.outcome.arm == 0))
        absolute, name = self.model.absolute(
            controls if len(controls.arm) else self.outcome, ends, self.outcome
        )
        return dict(
            zip(("estimate", "ci_low", "ci_high"), reported(self.model, ends), strict=True)
        ) | {
            "scale": self.model.scale,
            "absolute": absolute[0],
            "absolute_low": absolute[1:].min(),
            "absolute_high": absolute[1:].max(),
            "absolute_scale": name,
        }

    def subgroups(self, findings: list[Finding]) -> pd.DataFrame:
        rows = [row for finding in findings for row in self._both_sides(finding)]
        return pd.DataFrame(rows, columns=COLUMNS)

    def _both_sides(self, finding: Finding) -> list[dict[str, Any]]:
        marker, sides = finding.marker, finding.sides
        high = sides[0]
        (coefficients, errors, _) = np.transpose([self.within(side) for side in sides])
        # The two sides' gap is partly the chance excess that got the marker's test past its bar.
        overlap = abs(
            np.corrcoef(high[marker.seen], marker.design[marker.seen, finding.column])[0, 1]
        )
        excess, spread = selection_excess(finding.p_value, finding.threshold)
        shares = np.nan_to_num(overlap * errors**2 / np.hypot(*errors))
        pulls = np.nan_to_num(np.sign(coefficients - coefficients[::-1])) * shares * excess
        widened = np.sqrt(errors**2 + shares**2 * max(spread**2 - 1, 0))
        return [
            {"source": marker.name, "subgroup": words, "patients": int(side.sum())}
            | self.described(side, raw - pull, error)
            | {"uncorrected": reported(self.model, raw)}
            for side, words, raw, pull, error in zip(
                sides, finding.words, coefficients, pulls, widened, strict=True
            )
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


def reported(model: OutcomeModel, coefficients: Any) -> Any:
    return np.exp(coefficients) if model.ratio else coefficients
