"""The report on factors and survival."""

import pandas as pd

from latentia.bfr.analysis.risk import RiskFit
from latentia.contracts.errors import counted
from latentia.report import survival_plots
from latentia.report.drawing import intervals
from latentia.report.page import Report, Section, p_cells


def survival_report(fit: RiskFit) -> Report:
    known, factors = pd.notna(fit.times), fit.factors.sort_values("p_value")
    counts = pd.DataFrame(
        {
            "Batch": fit.batch.map(str),
            "Samples": known,
            "Events": known & ~fit.censored,
            "Left out, with no outcome": ~known,
        }
    )
    read = Section(
        "",
        f"{counted(len(factors), 'factor')}, learned without the outcome, and the survival of "
        f"{counted(int(known.sum()), 'sample')}. Each batch has its own baseline hazard.",
        table=counts.groupby("Batch").sum().reset_index(),
    )
    groups = Section(
        "Survival by risk group",
        "Each batch is split in thirds by a risk score whose weights never saw that sample's "
        "outcome. A tick marks a censored time.",
        survival_plots.risk_groups(fit),
    )
    table = pd.DataFrame(
        {
            "Factor": factors.index,
            "Hazard ratio (95% CI)": intervals(factors[survival_plots.ENDS]),
            "p": p_cells(factors["p_value"]),
            "q": p_cells(factors["q_value"]),
            "Weight in the risk score": factors["weight"],
        }
    )
    text = "Each factor on its own, strongest first. q allows for the number of factors."
    each = Section("Factors", text, survival_plots.factors(fit), table)
    check = Section(
        "Cross-validation",
        "The concordance under each random split into folds: "
        f"{', '.join(f'{value:.3f}' for value in fit.concordances)}. Its standard error over "
        f"patients is {fit.standard_error:.3f}. Proportional hazards are assumed, and not tested.",
    )
    return Report("Factors and survival", fit.finding(), [read], [groups, each], [check])
