"""The report on factors and survival."""

import pandas as pd

from latentia.biomarkers.risk import RiskFit
from latentia.output.page import Report, Section


def survival_report(fit: RiskFit) -> Report:
    known = pd.notna(fit.times)
    counts = pd.DataFrame({"Batch": fit.batch, "Samples": known, "Events": known & ~fit.censored})
    factors = fit.factors.sort_values("p_value").map("{:.3g}".format).reset_index(names="factor")
    text = (
        "Each factor's own hazard ratio for one standard deviation of its score, with a 95% "
        "interval, and its weight in the risk score. The factors were learned without the outcome."
    )
    sections = [
        Section("What was read", table=counts.groupby("Batch").sum().reset_index()),
        Section("Factors", text, table=factors),
    ]
    return Report("Factors and survival", fit.finding(), sections)
