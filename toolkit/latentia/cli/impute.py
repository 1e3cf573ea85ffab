"""`latentia impute`."""

from collections import defaultdict
from pathlib import Path
from typing import Annotated

import typer

from latentia.cli.options import (
    Chains,
    Events,
    Force,
    Seed,
    Sheet,
    Sweeps,
    Types,
    check_outputs,
    columns_named,
    events_named,
    given,
    types_named,
)


def impute(
    file: Annotated[Path, typer.Argument(metavar="TABLE", help="A table with a row a sample.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The completed table, as CSV.")],
    types: Types = "",
    events: Events = "",
    exclude: Annotated[str, typer.Option(metavar="COL,…", help="Columns to copy unchanged.")] = "",
    prior: Annotated[str | None, typer.Option(help="See `latentia plugins`.")] = None,
    n_sweeps: Sweeps = None,
    n_chains: Chains = None,
    sheet: Sheet = None,
    seed: Seed = 0,
    force: Force = False,
) -> None:
    """Fill the gaps in a table of mixed types. The fit and a report are written beside it."""
    from latentia import GLFM, InputError, read_table
    from latentia.contracts.errors import counted, listing
    from latentia.io.cells import as_text, is_missing
    from latentia.io.csv_writer import write_csv
    from latentia.io.tables import read_text_table

    if out.suffix.lower() not in ("", ".csv", ".txt"):
        raise InputError(f"--out is written as CSV, so it should end in .csv, not {out.suffix}.")
    saved, report = out.with_name(f"{out.stem}.latentia"), out.with_name(f"{out.stem}-report.html")
    check_outputs([out, saved, report], force, [file])
    table = read_table(file, sheet=sheet)
    table.index += 1  # messages name rows, and people count them from 1
    used = table.drop(columns=columns_named(table, exclude, "--exclude", file))
    model = GLFM(
        types_named(used, types, file),
        events=events_named(used, events, file),
        random_state=seed,
        **given(prior=prior, n_sweeps=n_sweeps, n_chains=n_chains),
    )
    filled = model.fit(used).impute()

    # Every cell that was there goes back as it was typed: 007 stays 007.
    result, by_type, count = read_text_table(file, sheet), defaultdict(list), 0
    for name, kind in model.types_.items():
        gaps = is_missing(table[name]).to_numpy()
        result.loc[gaps, name] = [as_text(value) for value in filled[name][gaps]]
        by_type[kind].append(name)
        count += gaps.sum()
    out.parent.mkdir(parents=True, exist_ok=True)
    write_csv(result, out, index=False)
    model.save(saved)
    model.report(report)
    for kind, names in by_type.items():
        print(f"Read as {kind}: {listing(names, 8)}.")
    print(f"{model.summary()}\nFilled {counted(count, 'gap')}: {out}\nReport: {report}")
