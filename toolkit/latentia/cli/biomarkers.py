"""`latentia biomarkers`."""

from pathlib import Path
from typing import Annotated

import typer

from latentia.cli.options import (
    Encoding,
    Force,
    Header,
    OutFolder,
    Seed,
    Sheet,
    Types,
    given,
    label_columns,
)
from latentia.cli.results import FIT, MARKER_TABLES, REPORT, results_folder

OUTPUTS = [*MARKER_TABLES, FIT, REPORT]


def biomarkers(
    file: Annotated[Path, typer.Argument(metavar="TRIAL", help="A table with a row a patient.")],
    arm: Annotated[str, typer.Option(metavar="COL", help="The randomised arm.")],
    control: Annotated[str, typer.Option(metavar="LABEL", help="The control arm.")],
    outcome: Annotated[str, typer.Option(metavar="COL", help="The outcome, or the time to it.")],
    out: OutFolder,
    treated: Annotated[
        str | None, typer.Option(metavar="LABEL", help="With three arms or more.")
    ] = None,
    event: Annotated[
        str | None, typer.Option(metavar="COL", help="Whether the time ended in an event.")
    ] = None,
    event_value: Annotated[
        str | None, typer.Option(metavar="LABEL", help="What marks an event.")
    ] = None,
    markers: Annotated[
        str, typer.Option(metavar="COL,…", help="By default, all other columns.")
    ] = "",
    exclude: Annotated[str, typer.Option(metavar="COL,…", help="Not baseline markers.")] = "",
    adjust: Annotated[str, typer.Option(metavar="COL,…", help="Forced covariates.")] = "",
    strata: Annotated[str, typer.Option(metavar="COL,…", help="Randomisation strata.")] = "",
    types: Types = "",
    model: Annotated[
        str | None, typer.Option(help="The outcome model. See `latentia plugins`.")
    ] = None,
    higher_is_better: Annotated[
        bool | None,
        typer.Option("--higher-is-better/--lower-is-better", help="To speak of benefit."),
    ] = None,
    fdr: Annotated[float | None, typer.Option(help="The false discovery rate.")] = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
    seed: Seed = 0,
    force: Force = False,
) -> None:
    """Find prognostic and predictive markers in a randomised trial."""
    from latentia import find_biomarkers
    from latentia.io.csv_writer import write_csv
    from latentia.io.tables import TableFile

    options = given(
        control=control,
        treated=treated,
        event_value=event_value,
        model=model,
        higher_is_better=higher_is_better,
        fdr=fdr,
        random_state=seed,
    )
    with results_folder(out, OUTPUTS, force, [file]) as draft:
        cells = TableFile.read(file, sheet, encoding)
        header = Header(cells.names, file)
        for role, name in given(arm=arm, outcome=outcome, event=event).items():
            options[role] = header.column(name, f"--{role}")
        several = {"markers": markers, "exclude": exclude, "adjust": adjust, "strata": strata}
        for role, text in several.items():
            options[role] = header.columns(text, f"--{role}") or None
        options["types"] = header.types(types)
        labels = [options["arm"], *(options["strata"] or [])]
        trial = cells.table(labels=labels + label_columns(cells.names, options["types"]))
        trial.index += 1  # messages name rows, and people count them from 1
        found = find_biomarkers(trial, **options)
        for name in MARKER_TABLES:
            table = getattr(found, Path(name).stem)
            write_csv(table, draft / name, index=table.index.name is not None)
        found.save(draft / FIT)
        found.report(draft / REPORT)
    print(f"{found.summary()}\nReport and tables: {out / REPORT}")
