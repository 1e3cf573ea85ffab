"""The treatment effect on each scale that suits the outcome.

A marginal effect compares the whole trial under one arm with the whole trial under the other. A
conditional one compares patients who have the same strata and forced covariates.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logit, stdtr, stdtrit

from latentia.contracts import Array, Coefficient, OutcomeModel
from latentia.trials.design import TrialDesign
from latentia.trials.standardisation import (
    NO_MEANS,
    ArmMeans,
    standardised_means,
    standardised_survival,
)

ENDS = "estimate", "ci_low", "ci_high"
ABSOLUTE_ENDS = "absolute", "absolute_low", "absolute_high"
_SHARES = "risk difference", "survival difference"
_UNKNOWN = Coefficient(np.nan, np.nan, np.nan)


@dataclass(frozen=True)
class Effect:
    scale: str
    ratio: bool
    coefficient: float
    """Treated minus control, as a logarithm if it is a ratio."""
    error: float
    degrees_of_freedom: float
    marginal: bool = True
    arms: tuple[float, float] = (np.nan, np.nan)
    """The standardised outcome under control and under treatment."""

    def ends(self) -> Array:
        """The estimate and its 95% interval, on the reported scale."""
        margin = stdtrit(self.degrees_of_freedom, 0.975) * self.error
        ends = self.coefficient + margin * np.array([0, -1, 1])
        ends[0] = self.coefficient
        return reported(ends.clip(-1, 1) if self.scale in _SHARES else ends, self.ratio)

    @property
    def p_value(self) -> float:
        return float(2 * stdtr(self.degrees_of_freedom, -abs(self.coefficient) / self.error))

    def moved(self, errors: float, widened: float = 1.0) -> Effect:
        """By this many standard errors, and with its error multiplied by `widened`."""
        shift = errors * self.error if errors else 0.0
        return replace(self, coefficient=self.coefficient + shift, error=self.error * widened)


@dataclass(frozen=True)
class Effects:
    """All of one trial or subgroup."""

    main: Effect
    """On the outcome model's own scale."""
    absolute: Effect
    every: list[Effect]


@dataclass(frozen=True)
class EffectEstimator:
    model: OutcomeModel
    design: TrialDesign
    horizon: float | None
    patient: Array
    """Each row's patient, as a code. A patient may have several rows."""

    def patients(self, rows: Any) -> int:
        return len(np.unique(self.patient[rows]))

    def events(self, rows: Any) -> int | None:
        """None for an outcome that does not count any."""
        outcome = self.design.outcome.subset(rows)
        if self.model.outcome == "survival":
            return int((~outcome.censored).sum())
        return int(outcome.values.sum()) if self.model.outcome in ("binary", "count") else None

    def within(self, rows: Any = slice(None)) -> Effects:
        design = self.design.subset(rows)
        outcome, estimable = design.outcome, _is_estimable(design)
        found = self.model.effect(outcome, design.with_arm) if estimable else _UNKNOWN
        adjusted = self.design.base.shape[1] > 1
        main = Effect(self.model.scale, self.model.ratio, *found, marginal=not adjusted)
        marginal = self._marginal(design, estimable)
        twin = next((effect for effect in marginal if effect.scale == main.scale), None)
        others = [effect for effect in marginal if effect is not twin]
        if twin is not None and not main.ratio:
            main = twin  # a difference needs no conditional version
        elif twin is not None and adjusted:
            others.append(replace(twin, scale=f"marginal {twin.scale}"))
        return Effects(main, marginal[0], [main, *others])

    def absolute(self, rows: Any) -> Effect:
        design = self.design.subset(rows)
        return self._marginal(design, _is_estimable(design))[0]

    def _marginal(self, design: TrialDesign, estimable: bool) -> list[Effect]:
        """The absolute effect comes first."""
        if self.horizon is not None:
            both = standardised_survival(design, self.horizon) if estimable else [NO_MEANS] * 2
            scales = "survival difference", "restricted mean difference"
            return [_difference(*pair) for pair in zip(scales, both, strict=True)]
        arms = standardised_means(self.model, design) if estimable else NO_MEANS
        match self.model.outcome:
            case "binary":
                ratios = _ratio("risk ratio", arms), _ratio("odds ratio", arms, odds=True)
                return [_difference("risk difference", arms), *ratios]
            case "count":
                return [_difference("rate difference", arms), _ratio("rate ratio", arms)]
        return [_difference("mean difference", arms)]

    def table(self, effects: Effects) -> pd.DataFrame:
        """A row a scale, for the whole trial."""
        rows = [
            dict(zip(ENDS, effect.ends(), strict=True))
            | {
                "p_value": effect.p_value,
                "standard_error": effect.error,
                "estimand": "marginal" if effect.marginal else "conditional",
                "control": effect.arms[0],
                "treated": effect.arms[1],
            }
            for effect in effects.every
        ]
        table = pd.DataFrame(rows, pd.Index([e.scale for e in effects.every], name="scale"))
        if effects.main.ratio:  # the model's own test holds with few events, or none in an arm
            outcome, arm = self.design.outcome, self.design.with_arm[None, :, -1:]
            p_value = self.model.p_values(outcome, self.design.base, arm[..., :0], arm)
            table.loc[effects.main.scale, "p_value"] = p_value[0]
        if self.horizon is not None:
            table["horizon"] = np.where(table.index == effects.main.scale, np.nan, self.horizon)
        return table

    def described(self, main: Effect, absolute: Effect) -> dict[str, Any]:
        """The two effects as they stand in `treatment_effect` and the tables of subgroups."""
        name = absolute.scale
        if self.horizon is not None:
            name = f"difference in the share event-free at {self.horizon:g}"
        elif self.model.outcome == "count" and self.design.outcome.exposure is None:
            name = "difference in mean count"
        return {
            **dict(zip(ENDS, main.ends(), strict=True)),
            "scale": main.scale,
            **dict(zip(ABSOLUTE_ENDS, absolute.ends(), strict=True)),
            "absolute_scale": name,
        }


def reported(coefficients: Any, ratio: bool) -> Any:
    with np.errstate(over="ignore"):
        return np.exp(coefficients) if ratio else coefficients


def _is_estimable(design: TrialDesign) -> bool:
    """Whether the outcome varies, and strata and covariates leave the arms to be compared."""
    outcome, arm = design.outcome, design.outcome.arm
    if not len(arm) or design.units_by_stratum().sum(axis=0).min() < 2:
        return False
    unexplained = arm - design.base @ np.linalg.lstsq(design.base, arm)[0]
    spare = len(arm) - np.linalg.matrix_rank(design.with_arm)
    varies = np.ptp(outcome.values) > 0 and not outcome.censored.all()
    return bool(varies and spare > 0 and unexplained @ unexplained > 1e-6)


def _contrast(scale: str, ratio: bool, arms: ArmMeans, values: Array, slopes: Array) -> Effect:
    """By the delta method. `values` are a function of the arms' means, with these slopes."""
    error = float(np.linalg.norm(arms.influence @ (slopes * [-1, 1])))
    error = error if error > 1e-9 * np.abs(values).max() else np.nan
    means = float(arms.means[0]), float(arms.means[1])
    return Effect(scale, ratio, values[1] - values[0], error, arms.degrees_of_freedom, arms=means)


def _difference(scale: str, arms: ArmMeans) -> Effect:
    return _contrast(scale, False, arms, arms.means, np.ones(2))


def _ratio(scale: str, arms: ArmMeans, odds: bool = False) -> Effect:
    """NaN if an arm has no events or, for odds, only events."""
    means = arms.means
    inside = (means > 1e-6 * means.max()) & ((means < 1 - 1e-6) | (not odds))
    means = np.where(inside, means, np.nan)
    if odds:
        return _contrast(scale, True, arms, logit(means), 1 / (means * (1 - means)))
    return _contrast(scale, True, arms, np.log(means), 1 / means)
