"""The files that `integrate` and `adapt` read and write."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Self

import typer

from latentia.cli.options import Header, label_columns
from latentia.cli.results import corrected_name

if TYPE_CHECKING:
    from latentia.io.tables import TableFile

Expression = Annotated[
    Path,
    typer.Argument(
        metavar="EXPR", help="A table with IDs first and samples either way, .h5ad or .zarr."
    ),
]
Meta = Annotated[
    Path | None, typer.Option(metavar="FILE", help="A row a sample. By default, AnnData's obs.")
]
MetaSheet = Annotated[str | None, typer.Option(metavar="NAME", help="The same, for --meta.")]
MetaEncoding = Annotated[
    str | None, typer.Option(metavar="NAME", help="For --meta, if not that of --encoding.")
]
SampleId = Annotated[
    str | None,
    typer.Option(metavar="COL", help="The column of sample IDs. By default, the one that matches."),
]
Batch = Annotated[str, typer.Option(metavar="COL", help="The column that names the batch.")]
Covariates = Annotated[
    str, typer.Option(metavar="COL,…", help="Columns whose effects must be kept.")
]
SizeFactor = Annotated[str | None, typer.Option(metavar="COL", help="The depth behind counts.")]
Reference = Annotated[str | None, typer.Option(metavar="LABEL", help="Correct toward this batch.")]
Impute = Annotated[bool, typer.Option("--impute", help="Fill the gaps in the corrected table.")]


@dataclass(frozen=True)
class Source:
    """A file, and how to read it."""

    path: Path
    sheet: str | None
    encoding: str | None

    def cells(self, wants_ids: bool = False) -> TableFile:
        from latentia.io.tables import TableFile

        return TableFile.read(self.path, self.sheet, self.encoding, wants_ids)


@dataclass(frozen=True)
class StudyFiles:
    X: Any
    """Samples × variables, as a table or an AnnData."""
    meta: Any
    """Indexed by sample."""
    expression: Path
    meta_file: Path
    transposed: bool = False
    cells: TableFile | None = None
    """What X was typed from, if it has a column for each variable."""
    index: bool | str = True

    @classmethod
    def read(cls, expression: Source, meta: Source | None, sample_id: str | None) -> Self:
        from latentia import InputError
        from latentia.io.annotated import SUFFIXES, read_annotated

        path = expression.path
        if path.suffix.lower() in SUFFIXES:
            X = read_annotated(path, expression.sheet)
            if meta is None:
                return cls(X, X.obs, path, path)
            return cls(X, _read_meta(meta, X.obs[[]], sample_id)[0], path, meta.path)
        if meta is None:
            raise InputError(f"Pass --meta, a table with a row for each sample of {path.name}.")
        cells = expression.cells(wants_ids=True)
        index = sample_id if sample_id is not None and sample_id in cells.names else True
        values = cells.table(index)
        samples, transposed = _read_meta(meta, values, sample_id)
        if transposed:
            return cls(values.T, samples, path, meta.path, transposed)
        return cls(values, samples, path, meta.path, transposed, cells, index)

    @property
    def variables(self) -> Header:
        from latentia.io.frames import is_anndata

        names = self.X.var_names if is_anndata(self.X) else self.X.columns
        return Header(names, self.expression)

    def with_labels(self, types: Any) -> Self:
        """With the variables that `types` makes labels spelt as in the file."""
        labels = label_columns(self.variables.names, types)
        if self.cells is None or not labels:
            return self
        return replace(self, X=self.cells.table(self.index, labels))

    def column(self, name: str | None, option: str) -> Any:
        return name and self.meta[Header(self.meta.columns, self.meta_file).column(name, option)]

    def design(self, batch: str, covariates: str, size_factor: str | None) -> dict[str, Any]:
        names = Header(self.meta.columns, self.meta_file).columns(covariates, "--covariates")
        return {
            "batch": self.column(batch, "--batch"),
            "covariates": self.meta[names],
            "size_factor": self.column(size_factor, "--size-factor"),
        }

    def write_corrected(
        self, model: Any, design: dict[str, Any], reference: str | None, impute: bool, out: Path
    ) -> None:
        from latentia.io.annotated import write_annotated
        from latentia.io.csv_writer import write_csv

        source = model.impute(self.X, **design) if impute else self.X
        corrected = model.correct(source, reference=reference, **design)
        if (path := out / corrected_name(self.expression)).suffix != ".csv":
            write_annotated(corrected, path)
        else:
            write_csv(corrected.T if self.transposed else corrected, path)
        if self.transposed:
            print(f"The samples are the columns of {self.expression.name}, and of {path.name}.")


def _read_meta(meta: Source, values: Any, sample_id: str | None) -> tuple[Any, bool]:
    """Any column may be IDs or batches, so all keep their spelling. Numbers are known as such."""
    from latentia.io.ids import match_samples

    cells = meta.cells()
    column = sample_id and Header(cells.names, meta.path).column(sample_id, "--sample-id")
    return match_samples(values, cells.table(labels=cells.names), column)


def write_by_sample(table: Any, path: Path) -> None:
    from latentia.io.csv_writer import write_csv

    write_csv(table.rename_axis(table.index.name or "sample"), path)
