"""Options and checks that the commands share."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import typer

OutFolder = Annotated[Path, typer.Option(metavar="DIR", help="Folder for the results.")]
Seed = Annotated[int, typer.Option(help="Seed for random numbers.")]
Force = Annotated[bool, typer.Option("--force", help="Overwrite earlier results.")]
Sweeps = Annotated[int | None, typer.Option(help="Sweeps for each chain, warm-up included.")]
Chains = Annotated[int | None, typer.Option(help="Number of chains.")]
Types = Annotated[
    str,
    typer.Option(metavar="COL=TYPE,…", help="Such as 'visits=real,grade=low<mid<high'."),
]
Sheet = Annotated[str | None, typer.Option(metavar="NAME", help="In a workbook with several.")]
Events = Annotated[
    str, typer.Option(metavar="TIME=EVENT,…", help="Censored times and their event columns.")
]


def given(**options: Any) -> dict[str, Any]:
    """Those that were set. The defaults of the others live in the Python API alone."""
    return {name: value for name, value in options.items() if value is not None}


def check_outputs(paths: Iterable[Path], force: bool, inputs: Iterable[Path] = ()) -> None:
    """Refuse, before any work, to overwrite an input or, without `force`, an earlier result."""
    from latentia.contracts import InputError

    sources = [path for path in inputs if path.exists()]
    for path in paths:
        if not next(folder for folder in path.absolute().parents if folder.exists()).is_dir():
            raise InputError(f"Cannot write '{path}', because part of that path is a file.")
        if path.exists() and any(map(path.samefile, sources)):
            raise InputError(f"'{path}' is an input, and would be overwritten. Change --out.")
        if path.exists() and not force:
            raise InputError(f"'{path}' exists. Pass --force to overwrite it, or change --out.")


def columns_named(table: Any, names: str, option: str, file: Path) -> list[str]:
    """The columns in a comma-separated list. One whose own name holds a comma may stand alone."""
    wanted = [names] if names in table else [name for name in names.split(",") if name.strip()]
    return [column_named(table, name, option, file) for name in wanted]


def column_named(table: Any, name: str, option: str, file: Path) -> str:
    """The column with this name or, failing that, with this name in another case."""
    from latentia.contracts import InputError
    from latentia.io.frames import names_in

    known, plain = list(table.columns), name.strip().lower()
    found = [c for c in known if c == name] or [c for c in known if c.lower() == plain]
    if len(found) > 1:
        raise InputError(f"{file.name} has more than one column named '{name}'. Rename one.")
    return names_in(table, found or [name], option, file.name)[0]


def named_pairs(table: Any, text: str, option: str, file: Path) -> dict[str, str]:
    """From "column=value,…"."""
    from latentia.contracts import InputError

    pairs = [item.rpartition("=") for item in text.split(",") if item.strip()]
    if not all(name and value.strip() for name, _, value in pairs):
        raise InputError(f"{option} takes pairs such as column=value, not '{text}'.")
    return {column_named(table, name, option, file): value.strip() for name, _, value in pairs}


def types_named(table: Any, text: str, file: Path) -> Any:
    """From "column=type,…", or one type for all columns."""
    if text and "=" not in text:
        return text.strip()
    return {
        name: [label.strip() for label in kind.split("<")] if "<" in kind else kind
        for name, kind in named_pairs(table, text, "--types", file).items()
    }


def events_named(table: Any, text: str, file: Path) -> dict[str, str]:
    pairs = named_pairs(table, text, "--events", file)
    return {time: column_named(table, event, "--events", file) for time, event in pairs.items()}
