"""`latentia integrate`."""

from pathlib import Path
from typing import Annotated

import typer

from latentia.cli.options import (
    Force,
    OutFolder,
    Seed,
    check_outputs,
    column_named,
    columns_named,
    given,
)

OUTPUTS = (
    "scores.csv",
    "loadings.csv",
    "inclusion.csv",
    "corrected.csv",
    "fit.latentia",
    "report.html",
)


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
    method: Annotated[str | None, typer.Option(help="variational, or em as published.")] = None,
    noise: Annotated[str | None, typer.Option(help="batch, or shared by all batches.")] = None,
    types: Annotated[str | None, typer.Option(help="real: whole numbers are not counts.")] = None,
    max_iter: Annotated[int | None, typer.Option(help="The most iterations.")] = None,
    seed: Seed = 0,
    force: Force = False,
) -> None:
    """Merge studies: find batch-free factors and write a corrected matrix."""
    from latentia import BFR, read_table
    from latentia.data.studies import match_samples
    from latentia.output.tables import write_csv

    check_outputs([out / name for name in OUTPUTS], force, [expression, meta])
    values = read_table(expression, index=True)
    samples, transposed = match_samples(values, read_table(meta, index=True))
    X = values.T if transposed else values
    design = {
        "batch": samples[column_named(samples, batch, "--batch", meta)],
        "covariates": samples[columns_named(samples, covariates, "--covariates", meta)],
    }
    options = given(
        n_factors=n_factors, prior=prior, method=method, noise=noise, types=types, max_iter=max_iter
    )
    model = BFR(random_state=seed, **options)
    corrected = model.fit(X, **design).correct(X, **design)

    out.mkdir(parents=True, exist_ok=True)
    write_csv(model.scores_.rename_axis(X.index.name or "sample"), out / "scores.csv")
    for name, table in (("loadings", model.loadings_), ("inclusion", model.inclusion_)):
        write_csv(table.rename_axis(X.columns.name or "variable"), out / f"{name}.csv")
    write_csv(corrected.T if transposed else corrected, out / "corrected.csv")
    model.save(out / "fit.latentia")
    model.report(out / "report.html")
    if transposed:
        print(f"The samples are the columns of {expression.name}, and of corrected.csv.")
    print(f"{model.summary()}\nReport and tables: {out / 'report.html'}")
