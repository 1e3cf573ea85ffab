"""`latentia biomarkers`."""

from pathlib import Path
from typing import Annotated

import typer

from latentia.cli.options import (
    Encoding,
    EventValue,
    Force,
    Header,
    Missing,
    OutFolder,
    Seed,
    Sheet,
    Types,
    given,
    items_of,
    label_columns,
    labels_in,
)
from latentia.cli.results import (
    BENEFIT_TABLES,
    FIT,
    PRESPECIFIED,
    REPORT,
    TRIAL_TABLES,
    results_folder,
)

OUTPUTS = [*TRIAL_TABLES, *BENEFIT_TABLES, FIT, REPORT]


def biomarkers(
    file: Annotated[Path, typer.Argument(metavar="TRIAL", help="A table with a row a patient.")],
    arm: Annotated[str, typer.Option(metavar="COL", help="The randomised arm.")],
    control: Annotated[str, typer.Option(metavar="LABEL", help="The control arm.")],
    outcome: Annotated[str, typer.Option(metavar="COL", help="The outcome, or the time to it.")],
    out: OutFolder,
    treated: Annotated[
        str | None,
        typer.Option(metavar="LABEL,…", help="With three arms or more: one, or several to pool."),
    ] = None,
    event: Annotated[
        str | None, typer.Option(metavar="COL", help="Whether the time ended in an event.")
    ] = None,
    event_value: EventValue = None,
    markers: Annotated[
        str, typer.Option(metavar="COL,…", help="By default, all other columns.")
    ] = "",
    exclude: Annotated[str, typer.Option(metavar="COL,…", help="Not baseline markers.")] = "",
    adjust: Annotated[str, typer.Option(metavar="COL,…", help="Forced covariates.")] = "",
    strata: Annotated[str, typer.Option(metavar="COL,…", help="Randomisation strata.")] = "",
    cluster: Annotated[
        str | None,
        typer.Option(metavar="COL", help="The patient with several visits, or a randomised site."),
    ] = None,
    exposure: Annotated[
        str | None, typer.Option(metavar="COL", help="The time behind a count outcome.")
    ] = None,
    horizon: Annotated[
        float | None, typer.Option(help="The time for survival differences and restricted means.")
    ] = None,
    subgroups: Annotated[
        list[str] | None,
        typer.Option(metavar="TEXT,…", help="Prespecified, such as 'sex,age >= 65'."),
    ] = None,
    types: Types = "",
    missing: Missing = None,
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
    """Estimate a trial's treatment effect, find its markers, and say who benefits."""
    from latentia import find_biomarkers
    from latentia.io.csv_writer import write_csv
    from latentia.io.tables import TableFile

    options = given(
        control=control,
        horizon=horizon,
        model=model,
        higher_is_better=higher_is_better,
        fdr=fdr,
        random_state=seed,
    )
    tables = [*TRIAL_TABLES, *BENEFIT_TABLES, *[PRESPECIFIED] * bool(subgroups)]
    with results_folder(out, [*tables, FIT, REPORT], force, [file]) as draft:
        cells = TableFile.read(file, sheet, encoding)
        header = Header(cells.names, file)
        single = given(arm=arm, outcome=outcome, event=event, cluster=cluster, exposure=exposure)
        for role, name in single.items():
            options[role] = header.column(name, f"--{role}")
        several = {"markers": markers, "exclude": exclude, "adjust": adjust, "strata": strata}
        for role, text in several.items():
            options[role] = header.columns(text, f"--{role}") or None
        options |= {"types": header.types(types), "missing": header.missing(missing)}
        options["subgroups"] = [
            item
            for text in subgroups or ()
            for item in ([text] if text in cells.names else items_of(text))
        ]
        labels = [options["arm"], options.get("cluster"), *(options["strata"] or [])]
        trial = cells.table(labels=labels + label_columns(cells.names, options["types"]))
        trial.index = (trial.index + 1).rename("row")  # people count rows from 1
        options["treated"] = labels_in(treated, trial[options["arm"]])
        events = trial[options.get("event", options["outcome"])]
        options["event_value"] = labels_in(event_value, events)
        found = find_biomarkers(trial, **options)
        for name in tables:
            table = getattr(found, Path(name).stem)
            table = table.to_frame().T.infer_objects() if table.ndim == 1 else table
            write_csv(table, draft / name, index=table.index.name is not None)
        found.save(draft / FIT)
        found.report(draft / REPORT)
    print(f"{found.summary()}\nReport and tables: {out / REPORT}")
