"""`latentia adapt`."""

from pathlib import Path
from typing import Annotated

import typer

from latentia.cli import studies
from latentia.cli.options import Encoding, Force, OutFolder, Sheet
from latentia.cli.results import FIT, corrected_name, results_folder


def adapt(
    fit: Annotated[Path, typer.Argument(metavar="FIT", help="The fit.latentia from integrate.")],
    expression: studies.Expression,
    batch: studies.Batch,
    out: OutFolder,
    meta: studies.Meta = None,
    covariates: studies.Covariates = "",
    size_factor: studies.SizeFactor = None,
    reference: studies.Reference = None,
    impute: studies.Impute = False,
    sample_id: studies.SampleId = None,
    sheet: Sheet = None,
    meta_sheet: studies.MetaSheet = None,
    encoding: Encoding = None,
    meta_encoding: studies.MetaEncoding = None,
    force: Force = False,
) -> None:
    """Score and correct new samples with an earlier fit, learning any new batches."""
    from latentia import BFR, InputError, load

    outputs = ["scores.csv", corrected_name(expression), FIT]
    with results_folder(out, outputs, force, [fit, expression, meta]) as draft:
        if not isinstance(model := load(fit), BFR):
            raise InputError(f"{fit.name} is not a fit from `latentia integrate`.")
        files = studies.StudyFiles.read(
            studies.Source(expression, sheet, encoding),
            studies.Source(meta, meta_sheet, meta_encoding or encoding) if meta else None,
            sample_id,
        )
        files = files.with_labels(model.types)
        design = files.design(batch, covariates, size_factor)
        model = model.adapt(files.X, **design)
        files.write_corrected(model, design, reference, impute, draft)
        studies.write_by_sample(model.transform(files.X, **design), draft / "scores.csv")
        model.save(draft / FIT)
    print(f"Scores, corrected values and the adapted fit: {out}")
