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
        wanted = [text] if text and text in self.names else filter(str.strip, text.split(","))
        return [self.column(name, option) for name in wanted]

    def pairs(self, text: str, option: str) -> dict[str, str]:
        """From "column=value,…"."""
        from latentia.contracts import InputError

        pairs = [item.rpartition("=") for item in text.split(",") if item.strip()]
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

    def events(self, text: str) -> dict[str, str]:
        pairs = self.pairs(text, "--events")
        return {time: self.column(event, "--events") for time, event in pairs.items()}


def label_columns(names: Collection[Any], types: Any) -> list[Any]:
    """Those that `types` makes labels, and that must therefore be read with their spelling."""
    from latentia.encoding.columns import chosen_likelihood
    from latentia.encoding.schema import read_choices

    choices = read_choices(names, types)
    return [name for name, kind in choices.items() if chosen_likelihood(kind).labels != "none"]
