"""The report of a feature model."""

import pandas as pd

from latentia.data.labels import is_missing
from latentia.data.mixed import Schema
from latentia.features.diagnostics import traces
from latentia.features.result import FeatureFit
from latentia.output import feature_plots
from latentia.output.chains import convergence_section
from latentia.output.page import Report, Section

_LEADING = 6
_MOST_PATTERNS = 20


def feature_report(fit: FeatureFit) -> Report:
    read = Section(
        "What was read", f"{len(fit.table):,} rows.", table=column_table(fit.table, fit.schema)
    )
    return Report("Latent feature model", fit.finding(), [read, *feature_sections(fit)])


def feature_sections(fit: FeatureFit) -> list[Section]:
    sections = []
    if len(fit.names):
        text = (
            "A weight is how far holding the feature moves a column's latent value, whose spread "
            "is about 1. Presence is the share of posterior draws that contain the feature."
        )
        patterns = fit.patterns().head(_MOST_PATTERNS)
        held = [", ".join(fit.names[row == 1]) or "none" for row in patterns[fit.names].to_numpy()]
        table = pd.DataFrame(
            {"Pattern": patterns.index, "Features": held, "Rows": patterns["count"]}
        )
        sections += [
            Section("Features", text, feature_plots.weights(fit), _feature_table(fit)),
            Section("Commonest patterns", table=table),
        ]
    return [*sections, convergence_section(traces(fit.chains))]


def column_table(table: pd.DataFrame, schema: Schema) -> pd.DataFrame:
    def kind(name: object) -> str:
        if name in schema.left_out:
            return f"left out: {schema.left_out[name]}"
        if name not in schema.names:
            return "not modelled itself"
        column = schema.column(name)
        if column.levels is None:
            return column.likelihood.name
        joint = " < " if column.likelihood.labels == "ordered" else ", "
        return f"{column.likelihood.name}: {joint.join(map(str, column.levels)):.120}"

    rows = [(name, kind(name), is_missing(values).sum()) for name, values in table.items()]
    return pd.DataFrame(rows, columns=["Column", "Type", "Gaps"])


def _feature_table(fit: FeatureFit) -> pd.DataFrame:
    def leading(weights: pd.Series) -> str:
        top = weights.iloc[weights.abs().to_numpy().argsort()[::-1][:_LEADING]]
        return ", ".join(f"{name} ({value:+.2f})" for name, value in top.items())

    return pd.DataFrame(
        {
            "Feature": fit.names,
            "Rows": [f"{share:.1%}" for share in fit.features.membership.mean(axis=0)],
            "Presence": [f"{share:.0%}" for share in fit.features.presence.mean(axis=0)],
            "Largest weights": [leading(row) for _, row in fit.mean_weights().iterrows()],
        }
    )
