"""`latentia impute`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from latentia.cli.options import (
    Encoding,
    Events,
    Force,
    Missing,
    Seed,
    Sheet,
    Types,
    refuse_other_than_csv,
)
from latentia.cli.tables import Exclude, MixedTable, TableArgument, print_types

if TYPE_CHECKING:
    import pandas as pd


def impute(
    file: TableArgument,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The completed table, as CSV.")],
    copies: Annotated[
        int | None, typer.Option(help="Draw this many copies for inference, in mice's long form.")
    ] = None,
    types: Types = "",
    events: Events = "",
    bounds: Annotated[
        str, typer.Option(metavar="COL=LOW:HIGH,…", help="Such as 'score=0:100,dose=0:'.")
    ] = "",
    group: Annotated[
        str | None, typer.Option(metavar="COL", help="The patient, where each has several rows.")
    ] = None,
    structural: Annotated[
        str | None,
        typer.Option(metavar="COL,…", help="Blank by design for some rows. Or 'none'."),
    ] = None,
    missing: Missing = None,
    exclude: Exclude = "",
    sheet: Sheet = None,
    encoding: Encoding = None,
    seed: Seed = 0,
    force: Force = False,
) -> None:
    """Fill the gaps in a table of mixed types. The fit and a report are written beside it."""
    from latentia import Imputer
    from latentia.api.arguments import whole_number
    from latentia.api.filling import long_form
    from latentia.io.csv_writer import write_csv
    from latentia.io.outputs import output_files

    refuse_other_than_csv(out)
    whole_number("--copies", 1 if copies is None else copies, 1)
    saved, report = f"{out.stem}.latentia", f"{out.stem}-report.html"
    with output_files(out.parent, [saved, out.name, report], force, [file]) as draft:
        read = MixedTable.read(file, sheet, encoding, exclude, types, events, missing)
        header, options = read.header, read.options
        pairs = header.pairs(bounds, "--bounds").items()
        options["bounds"] = {k: [end.strip() or None for end in v.split(":")] for k, v in pairs}
        options["group"] = group and header.column(group, "--group")
        if structural is not None:
            named = "" if structural.strip() == "none" else structural
            options["structural"] = header.columns(named, "--structural")
        model = Imputer(**options, random_state=seed).fit(read.table)
        typed = _AsTyped(read)
        if copies is None:
            result = typed.with_fills(model.impute())
        else:
            tables = [read.table, *model.sample_imputations(copies)]
            result = long_form([typed.with_fills(each, blank="NA") for each in tables])
        write_csv(result, draft / out.name, index=False)
        model.save(draft / saved)
        model.report(draft / report)
    print_types(model.types_)
    print(f"{model.summary()}\nTable: {out}\nReport: {out.with_name(report)}")


class _AsTyped:
    """Every cell that was there goes back as it was typed, and a fill is spelt like its twins."""

    def __init__(self, read: MixedTable) -> None:
        from latentia.io.cells import is_missing

        self.cells, self.table = read.cells.as_typed(), read.table
        gaps = {name: is_missing(cells).to_numpy() for name, cells in read.table.items()}
        self.gaps = {name: own for name, own in gaps.items() if own.any()}

    def with_fills(self, filled: pd.DataFrame, blank: str | None = None) -> pd.DataFrame:
        """`blank` stands in any gap that is left. By default that stays as typed."""
        from latentia.io.cells import as_text, is_missing

        cells = self.cells.to_numpy(copy=True)
        for name, gaps in self.gaps.items():
            own = cells[:, self.cells.columns.get_loc(name)]
            spelling = dict(zip(self.table[name][~gaps], own[~gaps], strict=True))
            left = gaps & is_missing(filled[name]).to_numpy()
            own[gaps & ~left] = [spelling.get(v) or as_text(v) for v in filled[name][gaps & ~left]]
            own[left] = blank or own[left]
        return type(filled)(cells, columns=self.cells.columns, dtype=object)
