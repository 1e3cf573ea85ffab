"""The validation page: prose written by hand, around one marked block for each part."""

import datetime
import os
import platform
import re
import sys
from contextlib import suppress
from inspect import getdoc
from pathlib import Path

import latentia_r
from validation.checks import Part, Sheet

_BLOCK = re.compile(r"<!-- (\w+\.\w+) -->\n(.*?)\n<!-- end -->\n?", re.DOTALL)
_NOT_RUN = "Not run."
_MOST_IN_VIEW = 14


def blocks(page: str) -> dict[str, str]:
    return dict(_BLOCK.findall(page))


def _marked(name: str, body: str) -> str:
    return f"<!-- {name} -->\n{body}\n<!-- end -->\n"


def _method(name: str, part: Part) -> str:
    return f"`{name}`: {getdoc(part) or ''}"


def with_every_part(page: str, parts: dict[str, Part]) -> str:
    """A new part joins its script's others, or starts a section. A removed part's block goes."""
    page = _BLOCK.sub(lambda found: found[0] if found[1] in parts else "", page)
    for name, part in parts.items():
        if name not in blocks(page):
            script = name.partition(".")[0]
            ends = [b.end() for b in _BLOCK.finditer(page) if b[1].startswith(f"{script}.")]
            at = max(ends, default=len(page))
            heading = "" if ends else f"\n## {script}\n\n{getdoc(sys.modules[part.__module__])}\n"
            block = _marked(name, f"{_method(name, part)} {_NOT_RUN}")
            page = f"{page[:at]}{heading}\n{block}{page[at:]}"
    return page


def would_lose_figures(old: str, sheet: Sheet) -> bool:
    """Whether this run lacked an input that the standing figures had."""
    lacked = re.findall(r"not run \(needs .*\)", "\n".join(sheet.not_run))
    return not old.endswith(_NOT_RUN) and any(note not in old for note in lacked)


def with_figures(page: str, name: str, part: Part, sheet: Sheet) -> str:
    """A long list is folded. What was missed, or not run, always stays in view."""
    lines, folded = [*sheet.misses, *dict.fromkeys(sheet.not_run)], []
    if len(sheet.figures) <= _MOST_IN_VIEW:
        lines += sheet.figures
    else:
        summary = f"{len(sheet.figures)} figures that miss no target"
        folded = [f"<details><summary>{summary}</summary>", "\n".join(sheet.figures), "</details>"]
    pieces = [f"{_method(name, part)}\n*{_stamp(sheet)}*", *sheet.tables, "\n".join(lines), *folded]
    block = _marked(name, "\n\n".join(filter(None, pieces)))
    return _BLOCK.sub(lambda found: block if found[1] == name else found[0], page)


def _stamp(sheet: Sheet) -> str:
    options = sheet.options
    facts = [str(datetime.date.today()), f"seed {options.seed}"]
    facts += [f"{options.runs} runs in place of the default"] if options.runs else []
    facts += [f"{_processor()}, {os.cpu_count()} cores", f"Python {platform.python_version()}"]
    with suppress(latentia_r.RUnavailableError):
        facts.append(latentia_r.evaluate('paste("R", getRversion())'))
    return "; ".join(facts)


def _processor() -> str:
    linux = Path("/proc/cpuinfo")
    named = linux.exists() and re.search(r"model name\s*: (.*)", linux.read_text())
    return named[1] if named else platform.machine()
