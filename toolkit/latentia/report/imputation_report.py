"""The report of an imputation."""

import pandas as pd

from latentia.contracts.errors import listing
from latentia.encoding.checks.structural import where
from latentia.imputation.result import Imputation
from latentia.report import imputation_plots as plots
from latentia.report.page import Report, Section


def imputation_report(fit: Imputation) -> Report:
    read = [
        _columns(fit),
        Section("The pattern of gaps", "A coloured cell is a gap.", plots.gaps(fit)),
    ]
    results = [
        _errors(fit),
        Section(
            "Filled against observed values",
            "Best guesses vary less than real values do, so use several imputed copies for any "
            "test or interval. A shift is expected where gaps depend on other columns.",
            plots.filled(fit),
        ),
    ]
    checks = [Section("Held-out cells", "A perfect fill lies on the line.", plots.held_out(fit))]
    return Report("Filling the gaps", fit.finding(), read, results, checks)


def _columns(fit: Imputation) -> Section:
    coding = fit.coding
    roles = {name: f"left out: {reason}" for name, reason in coding.left_out.items()}
    roles |= fit.errors["type"].to_dict()
    for each in fit.blanks:
        roles[coding.names[each.column]] += f", blank where {where(each, coding.columns)}"
    names = fit.table.columns
    table = pd.DataFrame(
        {
            "Column": names.map(str),
            "Read as": [roles.get(name, "the rows' group") for name in names],
            "Gaps to fill": fit.errors["gaps"].reindex(names, fill_value=0).to_numpy(),
        }
    )
    return Section("Columns", table=table)


def _errors(fit: Imputation) -> Section:
    errors = fit.errors.sort_values("gaps", ascending=False, kind="stable")
    table = pd.DataFrame(
        {
            "Column": errors.index.map(str),
            "Measure": errors["measure"],
            "Error": errors["error"],
            "Of the mean or mode": errors["baseline_error"],
            "Held-out cells": errors["held_out"],
        }
    )
    text = "A tenth of the observed cells were hidden from the fit, and then filled."
    if len(fit.unpredicted):
        text += (
            f" These could not be predicted: {listing(fit.unpredicted, 20)}. Their fills are no "
            "better than the mean or mode."
        )
    return Section("How good the fills are", text, plots.errors(fit), table)
