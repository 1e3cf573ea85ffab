"""`latentia biomarkers`."""

from pathlib import Path
from typing import Annotated

import typer

from latentia.cli.options import (
    Force,
    OutFolder,
    Seed,
    Sheet,
    Types,
    check_outputs,
    column_named,
    columns_named,
    given,
    types_named,
)

TABLES = ("predictive", "prognostic", "subgroups", "features")
OUTPUTS = (*(f"{name}.csv" for name in TABLES), "fit.latentia", "report.html")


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
    seed: Seed = 0,
    force: Force = False,
) -> None:
    """Find prognostic and predictive markers in a randomised trial."""
    from latentia import find_biomarkers, read_table
    from latentia.io.csv_writer import write_csv

    check_outputs([out / name for name in OUTPUTS], force, [file])
    trial = read_table(file, sheet=sheet)
    trial.index += 1  # messages name rows, and people count them from 1
    single = given(arm=arm, outcome=outcome, event=event)
    several = {"markers": markers, "exclude": exclude, "adjust": adjust, "strata": strata}
    options = given(
        treated=treated,
        event_value=event_value,
        model=model,
        higher_is_better=higher_is_better,
        fdr=fdr,
    )
    options |= {key: column_named(trial, name, f"--{key}", file) for key, name in single.items()}
    options |= {
        k: columns_named(trial, text, f"--{k}", file) for k, text in several.items() if text
    }
    options["types"] = types_named(trial, types, file)
    found = find_biomarkers(trial, control=control, random_state=seed, **options)
    out.mkdir(parents=True, exist_ok=True)
    for name in TABLES:
        write_csv(getattr(found, name), out / f"{name}.csv", index=name != "subgroups")
    found.save(out / "fit.latentia")
    found.report(out / "report.html")
    print(f"{found.summary()}\nReport and tables: {out / 'report.html'}")
