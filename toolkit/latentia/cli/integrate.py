"""`latentia integrate`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from latentia.cli import results, studies
from latentia.cli.options import (
    Chains,
    Encoding,
    Events,
    EventValue,
    Force,
    Header,
    Missing,
    OutFolder,
    Seed,
    Sheet,
    Sweeps,
    Types,
    given,
    label_columns,
    labels_in,
)

OUTPUTS = [*results.FACTOR_TABLES, results.FIT, results.REPORT]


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
    missing: Missing = None,
    size_factor: studies.SizeFactor = None,
    reference: studies.Reference = None,
    impute: studies.Impute = False,
    time: Annotated[
        str | None, typer.Option(metavar="COL", help="Relate factors to survival.")
    ] = None,
    event: Annotated[
        str | None, typer.Option(metavar="COL", help="Whether that time is an event.")
    ] = None,
    event_value: EventValue = None,
    max_iter: Annotated[int | None, typer.Option(help="The most iterations.")] = None,
    n_sweeps: Sweeps = None,
    n_chains: Chains = None,
    sample_id: studies.SampleId = None,
    sheet: Sheet = None,
    meta_sheet: studies.MetaSheet = None,
    encoding: Encoding = None,
    meta_encoding: studies.MetaEncoding = None,
    seed: Seed = 0,
    force: Force = False,
) -> None:
    """Merge studies: find batch-free factors and write a corrected matrix.

    Given several values of --n-factors, --prior, --method or --noise, cross-validation chooses.
    """
    from latentia import BFR, InputError, choose_bfr

    if (time is None) != (event is None):
        raise InputError("--time and --event go together.")
    listed = given(n_factors=n_factors, prior=prior, method=method, noise=noise)
    listed = {name: list(map(_value, text.split(","))) for name, text in listed.items()}
    candidates = {name: values for name, values in listed.items() if len(values) > 1}
    options = {name: values[0] for name, values in listed.items() if name not in candidates}
    options |= given(max_iter=max_iter, n_sweeps=n_sweeps, n_chains=n_chains, random_state=seed)
    outputs = [*OUTPUTS, results.corrected_name(expression)]
    outputs += [results.CHOICE] if candidates else []
    outputs += results.INTERVALS if "gibbs" in listed.get("method", ()) else []
    outputs += results.SURVIVAL if time else []

    with results.results_folder(out, outputs, force, [expression, meta]) as draft:
        files = studies.StudyFiles.read(
            studies.Source(expression, sheet, encoding),
            studies.Source(meta, meta_sheet, meta_encoding or encoding) if meta else None,
            sample_id,
        )
        design = files.design(batch, covariates, size_factor)
        outcome = files.column(time, "--time"), files.column(event, "--event")
        options["types"], design["covariates"] = _typed(types, files, design["covariates"])
        options["events"] = files.variables.events(events)
        known = Header([*files.variables.names, *design["covariates"]], expression)
        options["missing"], marks = known.missing(missing), labels_in(event_value, outcome[1])
        files = files.with_labels(options["types"])
        choice = choose_bfr(files.X, candidates, **design, **options) if candidates else None
        model = choice.best if choice else BFR(**options).fit(files.X, **design)
        survival = time and model.survival(*outcome, event_value=marks, random_state=seed)
        files.write_corrected(model, design, reference, impute, draft)
        _write(model, choice, survival, draft)
    print(f"{(choice or model).summary()}\nReport and tables: {out / results.REPORT}")
    if survival:
        print(survival.summary())


def _typed(text: str, files: studies.StudyFiles, covariates: Any) -> tuple[Any, Any]:
    """What --types says of the variables, and the covariates in any types that it gives them."""
    from latentia.encoding.columns import numbers_in

    variables = files.variables.names
    own = [name for name in covariates if name not in variables]
    types = Header([*variables, *own], files.expression).types(text)
    if isinstance(types, dict):
        chosen = {name: types.pop(name) for name in own if name in types}
        labels, covariates = label_columns(own, chosen), covariates.copy()
        for name in chosen:
            cells = covariates[name]
            covariates[name] = cells.astype("category") if name in labels else numbers_in(cells)
    return types or None, covariates


def _write(model: Any, choice: Any, survival: Any, folder: Path) -> None:
    from latentia.io.csv_writer import write_csv

    studies.write_by_sample(model.scores_, folder / "scores.csv")
    tables = {"loadings.csv": model.loadings_, "inclusion.csv": model.inclusion_}
    if model.method == "gibbs":
        tables |= zip(results.INTERVALS, model.credible_interval("loadings"), strict=True)
    for name, table in tables.items():
        write_csv(table.rename_axis(table.index.name or "variable"), folder / name)
    if choice:
        write_csv(choice.table, folder / results.CHOICE, index=False)
    model.save(folder / results.FIT)
    (choice or model).report(folder / results.REPORT)
    if survival:
        write_csv(survival.factors.rename_axis("factor"), folder / "survival.csv")
        studies.write_by_sample(survival.risk.to_frame(), folder / "risk.csv")
        survival.report(folder / "survival.html")


def _value(text: str) -> Any:
    return int(text) if text.strip().isdecimal() else text.strip()
