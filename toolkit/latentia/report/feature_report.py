"""The report of a feature model."""

from collections import Counter

import pandas as pd

from latentia.contracts.errors import counted
from latentia.glfm.chains import traces
from latentia.glfm.result import FeatureFit
from latentia.io.cells import is_missing
from latentia.report import feature_plots
from latentia.report.chains import convergence_section
from latentia.report.page import Report, Section, largest

_MOST_PATTERNS = 12


def feature_report(fit: FeatureFit) -> Report:
    check = convergence_section(traces(fit.chains))
    return Report(
        "Latent feature model", fit.finding(), [columns_read(fit)], feature_results(fit), [check]
    )


def feature_results(fit: FeatureFit) -> list[Section]:
    spread = Section(
        "Columns by pattern",
        "The observed values of the columns that the features move most, among the rows with "
        "some common patterns. A box is the middle half, and its line runs from 5% to 95%. The "
        "patterns were learned from these values, so differences are expected, and are no test.",
        feature_plots.distributions(fit),
    )
    if not len(fit.names):
        return [Section("Columns", figure=spread.figure)]
    text = (
        "A feature is a yes-or-no trait of a row. Its weight is how far holding it moves a "
        "column's latent value, whose spread is about 1."
    )
    patterns = fit.patterns().head(_MOST_PATTERNS)
    table = pd.DataFrame(
        {
            "Features held": patterns.index.map(feature_plots.as_sets),
            "Pattern": patterns.index,
            "Rows": patterns["count"],
            "Share": patterns["share"].map("{:.1%}".format),
        }
    )
    return [
        Section("Features", text, feature_plots.weights(fit), _feature_table(fit)),
        Section("Commonest patterns", table=table),
        spread,
    ]


def columns_read(fit: FeatureFit, title: str = "") -> Section:
    schema = fit.schema
    events = {event: time for time, (event, _) in schema.events.items()}

    def kind(name: object) -> str:
        if name in events:
            return f"the event of {events[name]}"
        if name in schema.left_out:
            return f"left out: {schema.left_out[name]}"
        column = schema.column(name)
        if column.levels is None:
            return column.likelihood.name
        joint = " < " if column.likelihood.labels == "ordered" else ", "
        return f"{column.likelihood.name}: {joint.join(map(str, column.levels))}"

    rows = [(str(name), kind(name), is_missing(cells).sum()) for name, cells in fit.table.items()]
    table = pd.DataFrame(rows, columns=["Column", "Read as", "Gaps"])
    kinds = Counter(schema.column(name).likelihood.name for name in schema.names)
    text = (
        f"{counted(len(fit.table), 'row')} and {counted(len(table), 'column')}, with "
        f"{counted(int(table['Gaps'].sum()), 'gap')}. Modelled: "
        f"{', '.join(f'{n:,} {name}' for name, n in kinds.items())}."
    )
    return Section(title, text, table=table)


def _feature_table(fit: FeatureFit) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Feature": fit.names,
            "Rows that hold it": [f"{share:.1%}" for share in fit.features.membership.mean(axis=0)],
            "Draws that have it": [f"{share:.0%}" for share in fit.features.presence.mean(axis=0)],
            "Largest weights": [
                largest(row, 4) for _, row in feature_plots.named_weights(fit).iterrows()
            ],
        }
    )
