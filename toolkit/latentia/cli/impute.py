"""`latentia impute`."""

from collections import defaultdict
from pathlib import Path
from typing import Annotated

import typer

from latentia.cli.options import (
    Chains,
    Encoding,
    Events,
    Force,
    Header,
    Missing,
    Seed,
    Sheet,
    Sweeps,
    Types,
    given,
    label_columns,
    refuse_other_than_csv,
)


def impute(
    file: Annotated[Path, typer.Argument(metavar="TABLE", help="A table with a row a sample.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The completed table, as CSV.")],
    types: Types = "",
    events: Events = "",
    missing: Missing = None,
    exclude: Annotated[str, typer.Option(metavar="COL,…", help="Columns to copy unchanged.")] = "",
    prior: Annotated[str | None, typer.Option(help="See `latentia plugins`.")] = None,
    n_sweeps: Sweeps = None,
    n_chains: Chains = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
    seed: Seed = 0,
    force: Force = False,
) -> None:
    """Fill the gaps in a table of mixed types. The fit and a report are written beside it."""
    from latentia import GLFM
    from latentia.contracts.errors import counted, listing
    from latentia.io.cells import as_text, is_missing
    from latentia.io.csv_writer import write_csv
    from latentia.io.missing import with_gaps
    from latentia.io.outputs import output_files
    from latentia.io.tables import TableFile

    refuse_other_than_csv(out)
    saved, report = f"{out.stem}.latentia", f"{out.stem}-report.html"
    with output_files(out.parent, [saved, out.name, report], force, [file]) as draft:
        cells = TableFile.read(file, sheet, encoding)
        excluded = Header(cells.names, file).columns(exclude, "--exclude")
        header = Header(cells.names.drop(excluded), file)
        chosen = header.types(types)
        table = cells.table(labels=label_columns(header.names, chosen)).drop(columns=excluded)
        table.index += 1  # messages name rows, and people count them from 1
        options = given(prior=prior, n_sweeps=n_sweeps, n_chains=n_chains, random_state=seed)
        options["missing"] = header.missing(missing)
        table = with_gaps(table, options["missing"])
        model = GLFM(chosen, events=header.events(events), **options).fit(table)
        filled = model.impute()

        # Every cell that was there goes back as it was typed: 007 stays 007.
        result, by_type, count = cells.as_typed(), defaultdict(list), 0
        for name, kind in model.types_.items():
            gaps = is_missing(table[name]).to_numpy()
            result.loc[gaps, name] = [as_text(value) for value in filled[name][gaps]]
            by_type[kind].append(name)
            count += gaps.sum()
        write_csv(result, draft / out.name, index=False)
        model.save(draft / saved)
        model.report(draft / report)
    for kind, names in by_type.items():
        print(f"Read as {kind}: {listing(names, 8)}.")
    print(f"{model.summary()}\nFilled {counted(count, 'gap')}: {out}")
    print(f"Report: {out.with_name(report)}")
