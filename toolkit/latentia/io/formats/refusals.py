"""What several readers say about `sheet` and `encoding`."""

from pathlib import Path

from latentia.contracts import InputError


def refuse_sheet(path: Path, sheet: str | None) -> None:
    if sheet is not None:
        raise InputError(f"{path.name} is not a workbook, so it has no sheets.")


def wrong_encoding(path: Path, encoding: str | None) -> InputError:
    assumed = f"'{encoding}'" if encoding else "UTF-8, or not in the encoding that the file states"
    return InputError(
        f"{path.name} has text that is not {assumed}. Name its encoding with encoding= "
        "(--encoding), such as 'cp1252' for Windows in Western Europe and the Americas."
    )


def unknown_encoding(path: Path, encoding: str) -> InputError:
    return InputError(
        f"The reader of {path.name} does not know the encoding '{encoding}'. Give encoding= "
        "(--encoding) a name such as 'cp1252', 'latin1' or 'shift_jis'."
    )
