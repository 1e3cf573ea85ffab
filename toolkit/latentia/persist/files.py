"""Save and load: result ⇄ content, checked against the schema ⇄ file."""

import tokenize
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import pyarrow as pa

from latentia.contracts import InputError
from latentia.persist.archive import Place, PluginFinder, described, read_archive, write_archive
from latentia.persist.converters.kinds import from_content, to_content
from latentia.persist.fitted import Fitted
from latentia.persist.migrations import migrate
from latentia.persist.schema import validate

# What zipfile, json, NumPy, Arrow and the schema raise for bytes that are not a saved fit.
_DAMAGE = (
    zipfile.BadZipFile,
    pa.ArrowException,
    tokenize.TokenError,
    ArithmeticError,
    AttributeError,
    EOFError,
    LookupError,
    OSError,
    RuntimeError,
    SyntaxError,
    TypeError,
    ValueError,
)


def save_fit(path: Place, fitted: Fitted) -> None:
    content = to_content(fitted)
    validate(content)
    write_archive(path, content)


def load_fit[T](path: Place, find: PluginFinder, build: Callable[[Fitted], T]) -> T:
    """`build` makes the user's object from what was saved."""
    with refusing_damage(path):
        version, content = read_archive(path, find)
        content = migrate(content, version)
        validate(content)
        return build(from_content(content))


@contextmanager
def refusing_damage(path: Place) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise InputError(f"'{path}' cannot be opened: {error.strerror}.") from error
    except _DAMAGE as error:
        raise InputError(
            f"{described(path)} is not a fit saved by latentia, or is damaged or cut short "
            f"({error}). Use another copy, or fit again."
        ) from error
