"""Run the validation scripts, write their figures into the docs, and exit with 1 on any miss."""

import inspect
import pkgutil
import sys
import traceback
from fnmatch import fnmatch
from importlib import import_module
from pathlib import Path
from types import ModuleType

import validation
from validation import page
from validation.checks import Part, Sheet, measure, parser_for

PAGE = Path(__file__).parents[1] / "docs" / "validation.md"


def find_parts(package: ModuleType = validation) -> dict[str, Part]:
    """Every public function that takes a `Sheet` and nothing else, as "script.part"."""
    parts = {}
    for _, script, _ in pkgutil.iter_modules(package.__path__):
        module = import_module(f"{package.__name__}.{script}")
        for name, part in vars(module).items():
            if inspect.isfunction(part) and part.__module__ == module.__name__ and name[0] != "_":
                arguments = inspect.signature(part, eval_str=True).parameters.values()
                if [argument.annotation for argument in arguments] == [Sheet]:
                    parts[f"{script}.{name}"] = part
    return parts


def main(parts: dict[str, Part], arguments: list[str]) -> bool:
    """Whether anything was missed, or broke."""
    parser = parser_for(__doc__)
    parser.prog = "python -m validation"
    parser.add_argument("names", nargs="*", default=["*"], help="script or script.part; * matches")
    parser.add_argument("--page", type=Path, default=PAGE, help="the page to write into")
    parser.add_argument("--print-only", action="store_true", help="leave the page alone")
    options, chosen = parser.parse_args(arguments), []
    for pattern in options.names:
        matches = [n for n in parts if fnmatch(n, pattern) or fnmatch(n.split(".")[0], pattern)]
        chosen += matches or parser.error(f"no '{pattern}' among {', '.join(parts)}")
    if not options.page.is_file():
        parser.error(f"there is no page '{options.page}'")
    failed, incomplete = [], []
    for name in dict.fromkeys(chosen):
        print(f"\n{name}: {inspect.getdoc(parts[name])}", flush=True)
        try:
            sheet = measure(parts[name], options)
        except Exception:  # hours of other parts may follow
            traceback.print_exc()
            failed.append(f"{name} (broke, so its block on the page is unchanged)")
            continue
        failed += [name] if sheet.misses else []
        incomplete += [name] if sheet.not_run else []
        if not options.print_only:
            _write(options.page, parts, name, sheet)
    print(f"\nFailed: {', '.join(failed) or 'none'}")
    print(f"Not run, wholly or in part: {', '.join(incomplete) or 'none'}")
    return bool(failed)


def _write(path: Path, parts: dict[str, Part], name: str, sheet: Sheet) -> None:
    text = page.with_every_part(path.read_text("utf-8"), parts)
    if page.would_lose_figures(page.blocks(text)[name], sheet):
        print("The page keeps its earlier figures, from a run that had the missing input.")
    else:
        text = page.with_figures(text, name, parts[name], sheet)
    path.write_text(text, "utf-8")


if __name__ == "__main__":
    sys.exit(main(find_parts(), sys.argv[1:]))
