"""`latentia features`."""

from typing import Annotated

import typer

from latentia.cli.options import (
    Chains,
    Encoding,
    Events,
    Force,
    Missing,
    OutFolder,
    Seed,
    Sheet,
    Sweeps,
    Types,
    given,
)
from latentia.cli.results import FEATURE_TABLES, FIT, REPORT, results_folder
from latentia.cli.tables import Exclude, MixedTable, TableArgument, print_types


def features(
    file: TableArgument,
    out: OutFolder,
    types: Types = "",
    events: Events = "",
    missing: Missing = None,
    exclude: Exclude = "",
    prior: Annotated[str | None, typer.Option(help="See `latentia plugins`.")] = None,
    n_sweeps: Sweeps = None,
    n_chains: Chains = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
    seed: Seed = 0,
    force: Force = False,
) -> None:
    """Find the latent features of a table of mixed types."""
    from latentia import GLFM
    from latentia.io.csv_writer import write_csv

    with results_folder(out, [*FEATURE_TABLES, FIT, REPORT], force, [file]) as draft:
        read = MixedTable.read(file, sheet, encoding, exclude, types, events, missing)
        options = given(prior=prior, n_sweeps=n_sweeps, n_chains=n_chains, random_state=seed)
        model = GLFM(**read.options, **options).fit(read.table)
        tables = model.membership_, model.weights_.rename_axis("feature")
        for table, name in zip(tables, FEATURE_TABLES, strict=True):
            write_csv(table, draft / name)
        model.save(draft / FIT)
        model.report(draft / REPORT)
    print_types(model.types_)
    print(f"{model.summary()}\nReport and tables: {out / REPORT}")
