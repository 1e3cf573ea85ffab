"""`latentia integrate`."""

from pathlib import Path
from typing import Annotated

import typer

from latentia.cli.options import (
    Chains,
    Events,
    Force,
    OutFolder,
    Seed,
    Sweeps,
    Types,
    check_outputs,
    column_named,
    columns_named,
    events_named,
    given,
    types_named,
)

OUTPUTS = (
    "scores.csv",
    "loadings.csv",
    "inclusion.csv",
    "corrected.csv",
    "fit.latentia",
    "report.html",
)
INTERVALS = "loadings_lower", "loadings_upper"


def integrate(
    expression: Annotated[
        Path,
        typer.Argument(
            metavar="EXPR", help="CSV or TSV with IDs first. Samples in rows or columns."
        ),
    ],
    meta: Annotated[Path, typer.Option(metavar="FILE", help="CSV or TSV with a row a sample.")],
    batch: Annotated[str, typer.Option(metavar="COL", help="The column that names the batch.")],
    out: OutFolder,
    covariates: Annotated[
        str, typer.Option(metavar="COL,…", help="Columns whose effects must be kept.")
    ] = "",
    n_factors: Annotated[int | None, typer.Option(help="The most factors to keep.")] = None,
    prior: Annotated[str | None, typer.Option(help="See `latentia plugins`.")] = None,
    method: Annotated[
        str | None, typer.Option(help="variational, gibbs, or em as published.")
    ] = None,
    noise: Annotated[str | None, typer.Option(help="batch, or shared by all batches.")] = None,
    types: Types = "",
    events: Events = "",
    size_factor: Annotated[
        str | None, typer.Option(metavar="COL", help="Each sample's depth, for counts.")
    ] = None,
    reference: Annotated[
        str | None, typer.Option(metavar="LABEL", help="Correct toward this batch.")
    ] = None,
    impute: Annotated[
        bool, typer.Option("--impute", help="Fill the gaps in corrected.csv.")
    ] = False,
    max_iter: Annotated[int | None, typer.Option(help="The most iterations.")] = None,
    n_sweeps: Sweeps = None,
    n_chains: Chains = None,
    seed: Seed = 0,
    force: Force = False,
) -> None:
    """Merge studies: find batch-free factors and write a corrected matrix."""
    from latentia import BFR, read_table
    from latentia.data.studies import match_samples
    from latentia.output.tables import write_csv

    outputs = [*OUTPUTS, *(f"{name}.csv" for name in INTERVALS if method == "gibbs")]
    check_outputs([out / name for name in outputs], force, [expression, meta])
    values = read_table(expression, index=True)
    samples, transposed = match_samples(values, read_table(meta, index=True))
    X = values.T if transposed else values
    design = {
        "batch": samples[column_named(samples, batch, "--batch", meta)],
        "covariates": samples[columns_named(samples, covariates, "--covariates", meta)],
    }
    if size_factor is not None:
        design["size_factor"] = samples[column_named(samples, size_factor, "--size-factor", meta)]
    options = given(n_factors=n_factors, prior=prior, method=method, noise=noise, max_iter=max_iter)
    options |= given(
        n_sweeps=n_sweeps, n_chains=n_chains, types=types_named(X, types, expression) or None
    )
    model = BFR(events=events_named(X, events, expression), random_state=seed, **options)
    model.fit(X, **design)
    corrected = model.correct(
        model.impute(X, **design) if impute else X, reference=reference, **design
    )

    out.mkdir(parents=True, exist_ok=True)
    write_csv(model.scores_.rename_axis(X.index.name or "sample"), out / "scores.csv")
    tables = {"loadings": model.loadings_, "inclusion": model.inclusion_}
    if method == "gibbs":
        tables |= zip(INTERVALS, model.credible_interval("loadings"), strict=True)
    for name, table in tables.items():
        write_csv(table.rename_axis(X.columns.name or "variable"), out / f"{name}.csv")
    write_csv(corrected.T if transposed else corrected, out / "corrected.csv")
    model.save(out / "fit.latentia")
    model.report(out / "report.html")
    if transposed:
        print(f"The samples are the columns of {expression.name}, and of corrected.csv.")
    print(f"{model.summary()}\nReport and tables: {out / 'report.html'}")
