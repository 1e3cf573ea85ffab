"""`latentia adapt`."""

from pathlib import Path
from typing import Annotated

import typer

from latentia.cli import studies
from latentia.cli.options import Force, OutFolder, Sheet, check_outputs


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
    sheet: Sheet = None,
    meta_sheet: studies.MetaSheet = None,
    force: Force = False,
) -> None:
    """Score and correct new samples with an earlier fit, learning any new batches."""
    from latentia import BFR, InputError, load

    outputs = "scores.csv", studies.corrected_name(expression), "fit.latentia"
    check_outputs([out / name for name in outputs], force, [fit, expression, meta or expression])
    if not isinstance(model := load(fit), BFR):
        raise InputError(f"{fit.name} is not a fit from `latentia integrate`.")
    files = studies.StudyFiles.read(expression, meta, sheet, meta_sheet)
    design = files.design(batch, covariates, size_factor)
    model = model.adapt(files.X, **design)
    files.write_corrected(model, design, reference, impute, out)
    studies.write_by_sample(model.transform(files.X, **design), out / "scores.csv")
    model.save(out / "fit.latentia")
    print(f"Scores, corrected values and the adapted fit: {out}")
