"""The reports of a C-IBP and of a comparison of its subpopulations."""

import pandas as pd

from latentia.biomarkers.compare import Differences
from latentia.features.case_control import TrialFit
from latentia.output.feature_report import column_table, feature_sections
from latentia.output.page import Report, Section

_MOST_ROWS = 500


def trial_report(trial: TrialFit) -> Report:
    fit, arms = trial.fit, trial.arms
    text = f"The control is '{arms.control}' and the treatment '{arms.treated}'."
    sections = [Section("What was read", text, table=column_table(fit.table, fit.schema))]
    if len(fit.names):
        membership = fit.features.membership
        table = pd.DataFrame({"Feature": fit.names, "Kind": trial.kinds})
        for name, rows in (("Controls", ~trial.treated), ("Treated", trial.treated)):
            table[name] = [f"{share:.0%}" for share in membership[rows].mean(axis=0)]
        text = "Features describe the patients. Only find_biomarkers tests who benefits."
        sections.append(Section("Who holds each feature", text, table=table))
    return Report("Case-control feature model", trial.finding(), sections + feature_sections(fit))


def comparison_report(found: Differences) -> Report:
    cells = pd.DataFrame({"Effect": found.effect_size.stack(), "q": found.q_value.stack()})
    cells = cells[cells["q"] <= found.fdr].sort_values("q").head(_MOST_ROWS).map("{:.3g}".format)
    table = cells.rename_axis(["Comparison", "Variable"]).reset_index()
    table["Scale"] = table["Variable"].map(found.effect_kind)
    text = (
        f"At a false discovery rate of {100 * found.fdr:g}%, clearest first; at most {_MOST_ROWS}."
    )
    return Report(
        "Subpopulations compared", found.finding(), [Section("Differences", text, table=table)]
    )
