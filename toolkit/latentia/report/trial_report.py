"""The reports of a C-IBP and of a comparison of its subpopulations."""

import pandas as pd

from latentia.contracts.errors import counted, listing
from latentia.glfm.chains import traces
from latentia.glfm.result import TrialFit
from latentia.report.chains import convergence_section
from latentia.report.comparison_plots import effects
from latentia.report.feature_plots import as_sets
from latentia.report.feature_report import columns_read, feature_results
from latentia.report.page import Report, Section, p_cells
from latentia.trials.compare import Differences


def trial_report(trial: TrialFit) -> Report:
    fit, results = trial.fit, []
    if len(fit.names):
        membership = fit.features.membership
        table = pd.DataFrame({"Feature": fit.names, "Kind": trial.kinds})
        for name, rows in (("Controls", ~trial.treated), ("Treated", trial.treated)):
            table[name] = [f"{share:.0%}" for share in membership[rows].mean(axis=0)]
        text = (
            "Global features were learned from the controls. Only treated patients can hold a "
            "treatment feature. Features describe the patients: find_biomarkers tests who benefits."
        )
        results.append(Section("Who holds each feature", text, table=table))
    return Report(
        "Case-control feature model",
        trial.finding(),
        [_arms_read(trial), columns_read(fit, "Columns")],
        results + feature_results(fit),
        [
            convergence_section(traces(trial.controls.chains), "First stage: the controls"),
            convergence_section(traces(fit.chains), "Second stage: all patients"),
        ],
    )


def _arms_read(trial: TrialFit) -> Section:
    arms, schema, sides = trial.arms, trial.fit.schema, (~trial.treated, trial.treated)
    table = pd.DataFrame(
        {
            "Arm": [str(arms.control), str(arms.treated)],
            "Role": ["control", "treated"],
            "Patients": [rows.sum() for rows in sides],
        }
    )
    if trial.outcome in schema.events and trial.outcome in schema.names:
        block, j = schema.find(trial.outcome)
        values, censored = schema.read(trial.fit.table)[block]
        table["Events"] = [(pd.notna(values[rows, j]) & ~censored[rows, j]).sum() for rows in sides]
    text = f"The arms are in '{arms.column}'."
    text += f" The outcome is '{trial.outcome}'." * (trial.outcome is not None)
    text += f" Excluded: {listing(trial.excluded, 30)}." * bool(trial.excluded)
    return Section("Patients", text, table=table)


def comparison_report(found: Differences) -> Report:
    q, kinds = found.q_value, found.effect_kind
    groups = pd.DataFrame({"Comparison": q.index.map(as_sets), "As patterns": q.index})
    if found.sizes is not None:
        groups[["Patients in the first", "In the second"]] = found.sizes.round().astype(int)
    groups["Variables that differ"] = (q <= found.fdr).sum(axis=1).to_numpy()
    read = Section(
        "",
        f"{counted(len(kinds), 'variable')} in {counted(len(q), 'comparison')}. A group is named "
        "by the features that its patients hold, which the C-IBP's own report describes. Its size "
        "is an average over posterior draws.",
        table=groups,
    )
    rows, columns = (q <= found.fdr).to_numpy().nonzero()
    table = pd.DataFrame(
        {
            "Comparison": q.index[rows].map(as_sets),
            "Variable": q.columns[columns].map(str),
            "Effect": found.effect_size.to_numpy()[rows, columns],
            "Scale": kinds.to_numpy()[columns],
            "q": q.to_numpy()[rows, columns],
        }
    ).sort_values("q", kind="stable")
    text = (
        f"The first group against the second. {counted(len(table), 'difference')} passed a false "
        f"discovery rate of {100 * found.fdr:g}%. The outcome is described, and never tested."
    )
    result = Section("Differences", text, effects(found), table.assign(q=p_cells(table["q"])))
    check = Section(
        "",
        f"Comparisons with too few patients in most draws: {q.isna().all(axis=1).sum():,}. The "
        "groups were learned from these same variables, so a small q says what defines a group. "
        "It is no evidence that the groups exist. The C-IBP's report checks its chains.",
    )
    return Report("Subpopulations compared", found.finding(), [read], [result], [check])
