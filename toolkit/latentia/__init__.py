"""Bayesian latent factor models, put together from plugins."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

if TYPE_CHECKING:
    from latentia.api.bfr import BFR as BFR
    from latentia.api.biomarkers import find_biomarkers as find_biomarkers
    from latentia.api.choice import choose_bfr as choose_bfr
    from latentia.api.cibp import CIBP as CIBP
    from latentia.api.glfm import GLFM as GLFM
    from latentia.api.imputer import Imputer as Imputer
    from latentia.api.loading import load as load
    from latentia.api.pooling import pool as pool
    from latentia.contracts import InputError as InputError
    from latentia.contracts import LatentiaWarning as LatentiaWarning
    from latentia.io.tables import read_table as read_table
    from latentia.simulate.studies import simulate_studies as simulate_studies
    from latentia.simulate.tables import simulate_table as simulate_table
    from latentia.simulate.trials import simulate_trial as simulate_trial

# Resolved on first use, so that importing latentia (and `latentia --help`) stays quick.
_HOMES = {
    "BFR": "api.bfr",
    "CIBP": "api.cibp",
    "GLFM": "api.glfm",
    "Imputer": "api.imputer",
    "InputError": "contracts",
    "LatentiaWarning": "contracts",
    "choose_bfr": "api.choice",
    "find_biomarkers": "api.biomarkers",
    "load": "api.loading",
    "pool": "api.pooling",
    "read_table": "io.tables",
    "simulate_studies": "simulate.studies",
    "simulate_table": "simulate.tables",
    "simulate_trial": "simulate.trials",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'latentia' has no attribute {name!r}")
    return getattr(import_module(f"latentia.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
