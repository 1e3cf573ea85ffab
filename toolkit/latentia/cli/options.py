"""Options and checks that the commands share."""

from collections.abc import Collection
from dataclasses import dataclass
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
Sheet = Annotated[
    str | None,
    typer.Option(
        "--sheet",
        "--layer",
        metavar="NAME",
        help="A workbook's sheet, an XPT file's data set, or an AnnData's layer.",
    ),
]
Missing = Annotated[
    str | None,
    typer.Option(
        metavar="CODE,…",
        help="Values that stand for a gap, such as '999,-99' or 'age=999'. Or 'none'.",
    ),
]
EventValue = Annotated[
    str | None,
    typer.Option(
        metavar="LABEL,…", help="What marks an event. Or each label's meaning: 2=event,1=censored."
    ),
]
Encoding = Annotated[
    str | None, typer.Option(metavar="NAME", help="Of text that is not UTF-8, such as cp1252.")
]
Events = Annotated[
    str, typer.Option(metavar="TIME=EVENT,…", help="Censored times and their event columns.")
]


def given(**options: Any) -> dict[str, Any]:
    """Those that were set. The defaults of the others live in the Python API alone."""
    return {name: value for name, value in options.items() if value is not None}


@dataclass(frozen=True)
class Header:
    """A file's column names, as the options of a command refer to them."""

    names: Collection[Any]
    file: Path

    def column(self, name: str, option: str) -> str:
        """The column with this name or, failing that, with this name in another case."""
        from latentia.contracts import InputError
        from latentia.io.frames import names_in

        found = [c for c in self.names if c == name]
        found = found or [c for c in self.names if c.lower() == name.strip().lower()]
        if len(found) > 1:
            raise InputError(
                f"{self.file.name} has more than one column named '{name}'. Rename one."
            )
        return names_in(self.names, found or [name], option, self.file.name)[0]

    def columns(self, text: str, option: str) -> list[str]:
        """From a comma-separated list. A column whose own name holds a comma may stand alone."""
        wanted = [text] if text and text in self.names else items_of(text)
        return [self.column(name, option) for name in wanted]

    def pairs(self, text: str, option: str) -> dict[str, str]:
        """From "column=value,…"."""
        from latentia.contracts import InputError

        pairs = [item.rpartition("=") for item in items_of(text)]
        if not all(name and value.strip() for name, _, value in pairs):
            raise InputError(f"{option} takes pairs such as column=value, not '{text}'.")
        return {self.column(name, option): value.strip() for name, _, value in pairs}

    def types(self, text: str) -> Any:
        """From "column=type,…", or one type for all columns."""
        if text and "=" not in text:
            return text.strip()
        return {
            name: [label.strip() for label in kind.split("<")] if "<" in kind else kind
            for name, kind in self.pairs(text, "--types").items()
        }

    def missing(self, text: str | None) -> Any:
        """From "999,-99", or by column from "age=999,age=998,days=none"."""
        if text is None:
            return None
        codes: dict[str, list[str]] = {}
        for name, _, code in (item.rpartition("=") for item in items_of(text)):
            own = codes.setdefault(name and self.column(name, "--missing"), [])
            own += [] if code.strip() in ("none", "") else [code.strip()]
        everywhere = codes.pop("", [])
        if not codes:
            return everywhere
        names = self.names if everywhere else codes
        return {name: codes.get(name, everywhere) for name in names}

    def events(self, text: str) -> dict[str, str]:
        pairs = self.pairs(text, "--events")
        return {time: self.column(event, "--events") for time, event in pairs.items()}


def items_of(text: str) -> list[str]:
    """From a comma-separated list."""
    return [item.strip() for item in text.split(",") if item.strip()]


def labels_in(text: str | None, column: Any) -> Any:
    """One of the column's labels, which may hold a comma itself; a list; or "label=meaning,…"."""
    from latentia.encoding.labels import plain

    if text is None or column is None or plain(text) in set(map(plain, column.unique())):
        return text
    if "=" in text:
        return dict(item.rpartition("=")[::2] for item in items_of(text))
    return items_of(text) if "," in text else text


def label_columns(names: Collection[Any], types: Any) -> list[Any]:
    """Those that `types` makes labels, and that must therefore be read with their spelling."""
    from latentia.encoding import schema

    return schema.label_columns(schema.read_choices(names, types))


def refuse_other_than_csv(out: Path) -> None:
    if out.suffix.lower() not in ("", ".csv", ".txt"):
        from latentia.contracts import InputError

        raise InputError(f"--out is written as CSV, so it should end in .csv, not {out.suffix}.")
