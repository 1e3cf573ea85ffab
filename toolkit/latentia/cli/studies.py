"""The files that `integrate` and `adapt` read and write."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from latentia.cli.options import column_named, columns_named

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
Batch = Annotated[str, typer.Option(metavar="COL", help="The column that names the batch.")]
Covariates = Annotated[
    str, typer.Option(metavar="COL,…", help="Columns whose effects must be kept.")
]
SizeFactor = Annotated[str | None, typer.Option(metavar="COL", help="The depth behind counts.")]
Reference = Annotated[str | None, typer.Option(metavar="LABEL", help="Correct toward this batch.")]
Impute = Annotated[bool, typer.Option("--impute", help="Fill the gaps in the corrected table.")]


def corrected_name(expression: Path) -> str:
    return "corrected" + (expression.suffix if expression.suffix in (".h5ad", ".zarr") else ".csv")


@dataclass(frozen=True)
class StudyFiles:
    X: Any
    meta: Any
    expression: Path
    meta_file: Path
    transposed: bool

    @classmethod
    def read(
        cls, expression: Path, meta: Path | None, sheet: str | None, meta_sheet: str | None
    ) -> StudyFiles:
        from latentia import InputError, read_table
        from latentia.io.annotated import SUFFIXES, read_annotated
        from latentia.io.studies import match_samples

        if expression.suffix in SUFFIXES:
            X = read_annotated(expression)
            samples = (
                X.obs
                if meta is None
                else match_samples(X.obs[[]], read_table(meta, index=True, sheet=meta_sheet))[0]
            )
            return cls(X, samples, expression, meta or expression, False)
        if meta is None:
            raise InputError(
                f"Pass --meta, a table with a row for each sample of {expression.name}."
            )
        values = read_table(expression, index=True, sheet=sheet)
        samples, transposed = match_samples(values, read_table(meta, index=True, sheet=meta_sheet))
        return cls(values.T if transposed else values, samples, expression, meta, transposed)

    @property
    def header(self) -> Any:
        """A table with X's columns."""
        return self.X.var[[]].T if hasattr(self.X, "obs_names") else self.X

    def column(self, name: str | None, option: str) -> Any:
        return name and self.meta[column_named(self.meta, name, option, self.meta_file)]

    def design(self, batch: str, covariates: str, size_factor: str | None) -> dict[str, Any]:
        names = columns_named(self.meta, covariates, "--covariates", self.meta_file)
        return {
            "batch": self.column(batch, "--batch"),
            "covariates": self.meta[names],
            "size_factor": self.column(size_factor, "--size-factor"),
        }

    def write_corrected(
        self, model: Any, design: dict[str, Any], reference: str | None, impute: bool, out: Path
    ) -> None:
        from latentia.io.annotated_writer import write_annotated
        from latentia.io.csv_writer import write_csv

        source = model.impute(self.X, **design) if impute else self.X
        corrected = model.correct(source, reference=reference, **design)
        out.mkdir(parents=True, exist_ok=True)
        if (path := out / corrected_name(self.expression)).suffix != ".csv":
            write_annotated(corrected, path)
        else:
            write_csv(corrected.T if self.transposed else corrected, path)
        if self.transposed:
            print(f"The samples are the columns of {self.expression.name}, and of {path.name}.")


def write_by_sample(table: Any, path: Path) -> None:
    from latentia.io.csv_writer import write_csv

    write_csv(table.rename_axis(table.index.name or "sample"), path)
