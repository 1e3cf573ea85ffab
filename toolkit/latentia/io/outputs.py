"""A command's output files, which appear together or not at all.

They are written to a hidden draft folder beside their places, under a lock, and moved in at the
end. A folder of results keeps a list of them, so that a later run can clear away what the earlier
one wrote, and nothing else.
"""

import json
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from latentia.contracts import InputError
from latentia.contracts.errors import listing

_LIST = ".latentia-files.json"


def check_outputs(paths: Iterable[Path], force: bool, inputs: Iterable[Path] = ()) -> None:
    """Refuse to overwrite an input or, without `force`, an earlier result."""
    for path in paths:
        if not next(folder for folder in path.absolute().parents if folder.exists()).is_dir():
            raise InputError(f"Cannot write '{path}', because part of that path is a file.")
        if _is_among(path, inputs):
            raise InputError(f"'{path}' is an input, and would be overwritten. Change --out.")
        if path.is_dir() and path.suffix != ".zarr":
            raise InputError(f"Cannot write '{path}', because it is a folder. Change --out.")
        if path.exists() and not force:
            raise InputError(f"'{path}' exists. Pass --force to overwrite it, or change --out.")


@contextmanager
def output_files(
    folder: Path, names: list[str], force: bool, inputs: Collection[Path]
) -> Iterator[Path]:
    """Yield the draft folder for these files, which may share their folder with anything."""
    with _drafting(folder, f".{names[0]}", names, force, inputs) as draft:
        yield draft
        _move_in(draft, folder, names)


@contextmanager
def output_folder(
    folder: Path,
    names: list[str],
    force: bool,
    inputs: Collection[Path],
    other_names: Collection[str] = (),
) -> Iterator[Path]:
    """Yield the draft folder for a run whose files replace all of any earlier run's.

    `other_names` are those that a run with other options, or another command, writes.
    """
    with _drafting(folder, ".latentia", names, force, inputs) as draft:
        earlier = [
            name
            for name in _earlier_files(folder, set(other_names) - set(names), inputs)
            if not _is_among(folder / name, inputs)
        ]
        yield draft
        sizes = {path.name: _size(path) for path in draft.iterdir()}
        (draft / _LIST).write_text(json.dumps(sizes))
        _move_in(draft, folder, [*names, *earlier, _LIST])


@contextmanager
def _drafting(
    folder: Path, stem: str, names: list[str], force: bool, inputs: Collection[Path]
) -> Iterator[Path]:
    """Whatever would keep the results from being written shows here, before any work."""
    paths = [folder / name for name in names]
    work, lock = folder / f"{stem}.part", folder / f"{stem}.lock"
    check_outputs(paths, force, inputs)
    with ExitStack() as cleanup:
        for new in reversed([p for p in (folder, *folder.parents) if not p.exists()]):
            cleanup.callback(_remove, new.rmdir)
        try:
            folder.mkdir(parents=True, exist_ok=True)
            cleanup.enter_context(FileLock(lock, blocking=False))
            cleanup.callback(_remove, lock.unlink)
            shutil.rmtree(work, ignore_errors=True)  # left by a run that was killed
            work.mkdir(mode=0o700)
        except Timeout:
            raise InputError(
                f"Another run is writing to '{folder}'. Wait for it, or change --out."
            ) from None
        except OSError as error:
            raise InputError(
                f"Cannot write to '{folder}': {error.strerror}. Change --out."
            ) from error
        cleanup.callback(shutil.rmtree, work, ignore_errors=True)
        check_outputs(paths, force, inputs)  # another run may have ended just before the lock
        (work / "new").mkdir()
        yield work / "new"


def _earlier_files(folder: Path, unused: set[str], inputs: Collection[Path]) -> list[str]:
    """Those that the last run listed. One that has changed since is the user's own."""
    present = {path.name: path for path in folder.iterdir() if path.exists()}
    if _LIST in present:
        with suppress(ValueError, TypeError):
            sizes = dict(json.loads(present[_LIST].read_text()))
            return [name for name in sizes.keys() & present if sizes[name] == _size(present[name])]
    doubtful = [name for name in unused & present.keys() if not _is_among(present[name], inputs)]
    if doubtful and "fit.latentia" in present:
        raise InputError(
            f"'{folder}' holds an earlier fit and {listing(sorted(doubtful))}, which may be that "
            "fit's results or your own files. Delete or move them, or change --out."
        )
    return []


def _move_in(draft: Path, folder: Path, replaced: list[str]) -> None:
    """All old files leave before any new one arrives, and an interruption puts them back."""
    old = [folder / name for name in dict.fromkeys(replaced) if (folder / name).exists()]
    for path in old:
        if (draft / path.name).exists():
            shutil.copymode(path, draft / path.name)  # a private file must stay private
    (aside := draft.with_name("old")).mkdir()
    moves = [(path, aside / path.name) for path in old]
    moves += [(path, folder / path.name) for path in draft.iterdir()]
    try:
        for source, target in moves:
            source.replace(target)
    except BaseException:
        for source, target in reversed(moves):
            if not source.exists():
                target.rename(source)
        raise


def _is_among(path: Path, others: Iterable[Path]) -> bool:
    return path.exists() and any(other.exists() and path.samefile(other) for other in others)


def _size(path: Path) -> int:
    return sum(part.stat().st_size for part in (path, *path.rglob("*")) if part.is_file())


def _remove(remove: Callable[[], None]) -> None:
    """A folder that is not empty stays, and so does a lock that Windows holds open."""
    with suppress(OSError):
        remove()
