"""How a factor regression is to be fitted, and how large it may be."""

from dataclasses import dataclass

from latentia.contracts import Array, InputError, Prior
from latentia.contracts.limits import require_memory
from latentia.encoding.rows import Rows

STOPPING = {"variational": (1000, 1e-4), "em": (100, 0.05), "gibbs": (1000, 1e-4)}
"""For each method, the default `max_iter` and `tol`. The sampler starts from a variational fit."""
MOST_SHORT_SIDE = 20_000
_LOADING_ARRAYS = 16  # about how many arrays of factors × variables are alive at once


@dataclass(frozen=True)
class StartValues:
    """In the user's units and shaped as in `FactorModel`, with `means` at zero covariates."""

    loadings: Array | None = None
    noise_variance: Array | None = None
    coef: Array | None = None
    means: Array | None = None
    slab_weights: Array | None = None


@dataclass(frozen=True)
class Settings:
    n_factors: int
    prior: Prior
    method: str
    shared_noise: bool
    scale: bool
    max_iter: int
    tol: float
    init: StartValues


def work_of(shape: tuple[int, int], typed: Rows | None) -> int:
    """The work in an iteration, for `job_count`. A latent cell counts as five plain ones."""
    return shape[0] * shape[1] + (0 if typed is None else 4 * typed.observed.size)


def check_size(shape: tuple[int, ...], copies: int, n_batches: int = 1, n_factors: int = 1) -> None:
    (n, p), side = shape, min(shape)
    if side > MOST_SHORT_SIDE:
        raise InputError(
            f"X is {n:,} × {p:,}, and the shorter side may be at most {MOST_SHORT_SIDE:,}: the "
            f"start alone would need {32 * side**2 / 1e9:,.0f} GB. Keep the most variable columns."
        )
    per_loading = n_batches + _LOADING_ARRAYS
    cells = copies * n * p + 4 * side**2 + per_loading * min(n_factors, side) * p
    remedy = "Use fewer variables, batches or factors, or pass a Zarr or Dask array."
    require_memory(8 * cells, f"Fitting {n:,} × {p:,}", remedy)
