"""`latentia predict`."""

from pathlib import Path
from typing import Annotated

import typer

from latentia.cli.options import Encoding, Force, Sheet, refuse_other_than_csv


def predict(
    fit: Annotated[Path, typer.Argument(metavar="FIT", help="The fit.latentia from biomarkers.")],
    file: Annotated[Path, typer.Argument(metavar="PATIENTS", help="Their baseline markers.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="That table with the benefit, as CSV.")],
    sheet: Sheet = None,
    encoding: Encoding = None,
    force: Force = False,
) -> None:
    """Predict new patients' benefit from a trial's saved result."""
    import pandas as pd

    from latentia import InputError, load
    from latentia.api.biomarkers import Biomarkers
    from latentia.contracts.errors import counted
    from latentia.io.csv_writer import write_csv
    from latentia.io.outputs import output_files
    from latentia.io.tables import TableFile

    refuse_other_than_csv(out)
    with output_files(out.parent, [out.name], force, [fit, file]) as draft:
        if not isinstance(found := load(fit), Biomarkers):
            raise InputError(f"{fit.name} is not a fit from `latentia biomarkers`.")
        cells = TableFile.read(file, sheet, encoding)
        patients = cells.table()
        patients.index += 1  # messages name rows, and people count them from 1
        benefit, groups = found.predict(patients), found.rule.index
        benefit["group"] = found.apply_rule(patients).map({True: groups[0], False: groups[-1]})
        result = pd.concat([cells.as_typed().set_axis(patients.index), benefit], axis=1)
        write_csv(result, draft / out.name, index=False)
    scale = found.treatment_effect["absolute_scale"]
    print(f"Predicted the {scale}, treated minus control, for {counted(len(result), 'row')}: {out}")
