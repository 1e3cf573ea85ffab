"""The command that does an operation's work, with its input written to files."""

from pathlib import Path
from typing import Any

import pandas as pd

from latentia.io.csv_writer import write_csv
from validation.catalogue import Operation

_COMMANDS = {
    "BFR": "integrate",
    "choose_bfr": "integrate",
    "adapt": "adapt",
    "GLFM": "features",
    "Imputer": "impute",
    "find_biomarkers": "biomarkers",
}


def _flag(name: str, value: Any) -> list[str]:
    if isinstance(value, dict):
        value = map("=".join, value.items())
    text = str(value) if isinstance(value, str | int) else ",".join(value)
    return [f"--{name.replace('random_state', 'seed').replace('_', '-')}", text]


def command_of(operation: Operation, folder: Path) -> list[Any] | None:
    """None for an operation that the commands only do along the way, or not at all."""
    if (command := _COMMANDS.get(operation.function)) is None:
        return None
    (table, *candidates), options = operation.arguments, dict(operation.options)
    line: list[Any] = [command, folder / "table.csv", "--out", folder / "out", "--force"]
    write_csv(table, folder / "table.csv", index="batch" in options)
    if "batch" in options:
        meta = pd.DataFrame(options.get("covariates"), table.index).assign(batch=options["batch"])
        write_csv(meta, folder / "meta.csv")
        options |= {"meta": str(folder / "meta.csv"), "batch": "batch"}
        options["covariates"] = list(meta)[:-1]
    if operation.on is not None:
        operation.on.result.save(folder / "earlier")
        line.insert(1, folder / "earlier")
    # A text file does not hold the order of labels.
    ordered = [name for name, kind in table.dtypes.items() if getattr(kind, "ordered", False)]
    if orders := {name: "<".join(map(str, table[name].cat.categories)) for name in ordered}:
        options["types"] = options.get("types", {}) | orders
    if command == "impute":
        line[3] = folder / "filled.csv"
    return line + [part for pair in dict(*candidates, **options).items() for part in _flag(*pair)]
