"""Store the references' outputs on our small inputs, so that the tests need neither reference."""

import datetime
import json
import subprocess
import warnings
from pathlib import Path
from typing import Any

import numpy as np

import latentia_r
from latentia import LatentiaWarning
from validation import bfr_agreement, glfm_agreement
from validation.checks import parser_for

FOLDER = Path(__file__).parents[1] / "tests" / "references"
_RECORDERS = {"bfr_be": bfr_agreement.record, "glfm": glfm_agreement.record}


def load(reference: str) -> dict[str, dict[str, Any]]:
    stored = json.loads((FOLDER / f"{reference}.json").read_text("utf-8"))
    return {key: {name: np.array(v) for name, v in group.items()} for key, group in stored.items()}


def _save(reference: str, folder: Path, seed: int) -> None:
    commit = subprocess.check_output(["git", "-C", folder, "rev-parse", "HEAD"], text=True)
    source = {
        "commit": commit.strip(),
        "R": latentia_r.evaluate("R.version.string"),
        "date": str(datetime.date.today()),
        "seed": seed,
    }
    lines = []
    for key, group in ({"source": source} | _RECORDERS[reference](folder, seed)).items():
        text = json.dumps({name: np.asarray(values).tolist() for name, values in group.items()})
        rounded = json.loads(text, parse_float=lambda number: float(f"{float(number):.12g}"))
        lines.append(f'"{key}": {json.dumps(rounded, separators=(",", ":"), ensure_ascii=False)}')
    (FOLDER / f"{reference}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")


if __name__ == "__main__":
    options = parser_for(__doc__).parse_args()
    warnings.simplefilter("ignore", LatentiaWarning)  # of fits that stop after one step
    for reference in _RECORDERS:
        if folder := getattr(options, reference):
            _save(reference, folder, options.seed)
        print(f"{reference}: {'recorded' if folder else 'not run'}")
