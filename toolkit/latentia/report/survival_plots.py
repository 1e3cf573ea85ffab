"""Plots of factors against survival."""

import numpy as np

from latentia.bfr.analysis.risk import RiskFit
from latentia.report.charts import forest, survival_curves
from latentia.report.drawing import Picture, panels

ENDS = ["hazard_ratio", "ci_low", "ci_high"]
_SHOWN = 20
_THIRDS = "Low risk", "Middle risk", "High risk"


def factors(fit: RiskFit) -> Picture:
    top = fit.factors.sort_values("p_value").head(_SHOWN)
    scale = "hazard ratio for one standard deviation"
    return forest(top[ENDS], top["q_value"] <= 0.05, scale, True, ("q ≤ 0.05", "q > 0.05"))


def risk_groups(fit: RiskFit) -> Picture:
    """Thirds are taken within each batch, or a batch's own survival could pass for a signal."""
    by_batch = fit.risk.groupby(fit.batch.to_numpy())
    third = np.floor(3 * (by_batch.rank() - 0.5) / by_batch.transform("count")).to_numpy()
    groups = {name: third == k for k, name in enumerate(_THIRDS) if (third == k).any()}
    figure, (axis,) = panels(height=4.2)
    survival_curves(axis, fit.times, fit.censored, groups)
    axis.set(xlabel="Time", ylabel="Without an event, with 95% band")
    return figure


PLOTS = {"risk": risk_groups, "factors": factors}
