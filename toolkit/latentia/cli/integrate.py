"""`latentia integrate`."""

from typing import Annotated, Any

import typer

from latentia.cli import studies
from latentia.cli.options import (
    Chains,
    Events,
    Force,
    OutFolder,
    Seed,
    Sheet,
    Sweeps,
    Types,
    check_outputs,
    events_named,
    given,
    types_named,
)

OUTPUTS = "scores.csv", "loadings.csv", "inclusion.csv", "fit.latentia", "report.html"
_INTERVALS = "loadings_lower.csv", "loadings_upper.csv"
_SURVIVAL = "survival.csv", "risk.csv", "survival.html"


def integrate(
    expression: studies.Expression,
    batch: studies.Batch,
    out: OutFolder,
    meta: studies.Meta = None,
    covariates: studies.Covariates = "",
    n_factors: Annotated[
        str | None, typer.Option(metavar="N,…", help="The most factors to keep.")
    ] = None,
    prior: Annotated[
        str | None, typer.Option(metavar="NAME,…", help="See `latentia plugins`.")
    ] = None,
    method: Annotated[
        str | None, typer.Option(help="variational, gibbs, or em as published.")
    ] = None,
    noise: Annotated[str | None, typer.Option(help="batch, or shared by all batches.")] = None,
    types: Types = "",
    events: Events = "",
    size_factor: studies.SizeFactor = None,
    reference: studies.Reference = None,
    impute: studies.Impute = False,
    time: Annotated[
        str | None, typer.Option(metavar="COL", help="Relate factors to survival.")
    ] = None,
    event: Annotated[
        str | None, typer.Option(metavar="COL", help="Whether that time is an event.")
    ] = None,
    event_value: Annotated[
        str | None, typer.Option(metavar="LABEL", help="What marks an event.")
    ] = None,
    max_iter: Annotated[int | None, typer.Option(help="The most iterations.")] = None,
    n_sweeps: Sweeps = None,
    n_chains: Chains = None,
    sheet: Sheet = None,
    meta_sheet: studies.MetaSheet = None,
    seed: Seed = 0,
    force: Force = False,
) -> None:
    """Merge studies: find batch-free factors and write a corrected matrix.

    Given several values of --n-factors, --prior, --method or --noise, cross-validation chooses.
    """
    from latentia import BFR, InputError, choose_bfr
    from latentia.io.csv_writer import write_csv

    if (time is None) != (event is None):
        raise InputError("--time and --event go together.")
    listed = given(n_factors=n_factors, prior=prior, method=method, noise=noise)
    listed = {name: list(map(_value, text.split(","))) for name, text in listed.items()}
    candidates = {name: values for name, values in listed.items() if len(values) > 1}
    outputs = [*OUTPUTS, studies.corrected_name(expression), *["choice.csv"] * bool(candidates)]
    outputs += _INTERVALS * ("gibbs" in listed.get("method", ())) + _SURVIVAL * (time is not None)
    check_outputs([out / name for name in outputs], force, [expression, meta or expression])
    files = studies.StudyFiles.read(expression, meta, sheet, meta_sheet)
    design = files.design(batch, covariates, size_factor)
    outcome = files.column(time, "--time"), files.column(event, "--event")
    options = {name: values[0] for name, values in listed.items() if name not in candidates}
    options |= given(max_iter=max_iter, n_sweeps=n_sweeps, n_chains=n_chains, random_state=seed)
    options["types"] = types_named(files.header, types, expression) or None
    options["events"] = events_named(files.header, events, expression)
    choice = choose_bfr(files.X, candidates, **design, **options) if candidates else None
    model = choice.best if choice else BFR(**options).fit(files.X, **design)
    survival = time and model.survival(*outcome, event_value=event_value, random_state=seed)

    files.write_corrected(model, design, reference, impute, out)
    studies.write_by_sample(model.scores_, out / "scores.csv")
    tables = {"loadings.csv": model.loadings_, "inclusion.csv": model.inclusion_}
    if model.method == "gibbs":
        tables |= zip(_INTERVALS, model.credible_interval("loadings"), strict=True)
    for name, table in tables.items():
        write_csv(table.rename_axis(table.index.name or "variable"), out / name)
    if choice:
        write_csv(choice.table, out / "choice.csv", index=False)
    model.save(out / "fit.latentia")
    (choice or model).report(out / "report.html")
    print(f"{(choice or model).summary()}\nReport and tables: {out / 'report.html'}")
    if survival:
        write_csv(survival.factors.rename_axis("factor"), out / "survival.csv")
        studies.write_by_sample(survival.risk.to_frame(), out / "risk.csv")
        survival.report(out / "survival.html")
        print(survival.summary())


def _value(text: str) -> Any:
    return int(text) if text.strip().isdecimal() else text.strip()
