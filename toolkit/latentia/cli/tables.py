"""A table of mixed types, as `impute` and `features` read it."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Self

import typer

from latentia.cli.options import Header, label_columns

if TYPE_CHECKING:
    import pandas as pd

    from latentia.io.tables import TableFile

TableArgument = Annotated[Path, typer.Argument(metavar="TABLE", help="With a row a sample.")]
Exclude = Annotated[str, typer.Option(metavar="COL,…", help="Columns to leave out of the model.")]


@dataclass(frozen=True)
class MixedTable:
    cells: TableFile
    header: Header
    table: pd.DataFrame
    options: dict[str, Any]

    @classmethod
    def read(
        cls,
        file: Path,
        sheet: str | None,
        encoding: str | None,
        exclude: str,
        types: str,
        events: str,
        missing: str | None,
    ) -> Self:
        from latentia.io.missing import with_gaps
        from latentia.io.tables import TableFile

        cells = TableFile.read(file, sheet, encoding, keep_blank_rows=True)
        excluded = Header(cells.names, file).columns(exclude, "--exclude")
        header = Header(cells.names.drop(excluded), file)
        options = {
            "types": header.types(types),
            "events": header.events(events),
            "missing": header.missing(missing),
        }
        labels = [*label_columns(header.names, options["types"]), *excluded]
        table = cells.table(labels=labels).drop(columns=excluded)
        table.index = (table.index + 1).rename("row")  # people count rows from 1
        return cls(cells, header, with_gaps(table, options["missing"]), options)


def print_types(types: dict[Any, str]) -> None:
    from latentia.contracts.errors import listing

    by_type = defaultdict(list)
    for name, kind in types.items():
        by_type[kind].append(name)
    for kind, names in by_type.items():
        print(f"Read as {kind}: {listing(names, 8)}.")
