"""The files that the commands leave in a folder of results."""

from contextlib import AbstractContextManager
from pathlib import Path

FIT, REPORT = "fit.latentia", "report.html"
TRIAL_TABLES = "effects.csv", "predictive.csv", "prognostic.csv", "subgroups.csv", "features.csv"
BENEFIT_TABLES = "benefit.csv", "benefit_check.csv", "rule.csv"
PRESPECIFIED = "prespecified.csv"
FACTOR_TABLES = "scores.csv", "loadings.csv", "inclusion.csv"
INTERVALS = "loadings_lower.csv", "loadings_upper.csv"
SURVIVAL = "survival.csv", "risk.csv", "survival.html"
FEATURE_TABLES = "membership.csv", "weights.csv"
CHOICE = "choice.csv"
CORRECTED = {".csv": "corrected.csv", ".h5ad": "corrected.h5ad", ".zarr": "corrected.zarr"}
_ALL = (
    FIT,
    REPORT,
    CHOICE,
    PRESPECIFIED,
    *TRIAL_TABLES,
    *BENEFIT_TABLES,
    *FEATURE_TABLES,
    *FACTOR_TABLES,
    *INTERVALS,
    *SURVIVAL,
)


def corrected_name(expression: Path) -> str:
    """AnnData stays AnnData, and all else becomes CSV."""
    return CORRECTED.get(expression.suffix.lower(), CORRECTED[".csv"])


def results_folder(
    out: Path, names: list[str], force: bool, inputs: list[Path | None]
) -> AbstractContextManager[Path]:
    """A draft folder for these files. At the end they replace those of any earlier run."""
    from latentia.io.outputs import output_folder

    given = [path for path in inputs if path is not None]
    return output_folder(out, names, force, given, [*_ALL, *CORRECTED.values()])
