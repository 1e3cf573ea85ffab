"""Fit a factor regression: prepare the data, run a method, and return to the user's units."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from latentia.contracts import Array, FitError, InputError, Prior
from latentia.contracts.limits import require_memory
from latentia.data.design import Design
from latentia.factors import em
from latentia.factors.effects import EffectsPrior
from latentia.factors.loop import Run
from latentia.factors.model import FactorModel
from latentia.factors.prepare import Prepared, prepare
from latentia.factors.start import principal_start
from latentia.factors.sums import Effects
from latentia.factors.variational import Variational

MOST_SHORT_SIDE = 20_000
_LOADING_ARRAYS = 16  # about how many arrays of factors × variables are alive at once
STOPPING = {"variational": (1000, 1e-4), "em": (100, 0.05)}
"""For each method, the default `max_iter` and `tol`."""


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


def fit_factors(
    x: Array, design: Design, has_batch: bool, settings: Settings, on_step: Callable[[], object]
) -> tuple[FactorModel, Run]:
    check_size(x.shape, design.batch.max() + 1, settings.n_factors)
    published = settings.method == "em"
    has_design = has_batch or design.covariates.size > 0
    prepared = prepare(
        x,
        design,
        standardise=settings.scale,
        restricted=not published,
        shared_noise=settings.shared_noise,
        has_mean=has_design or settings.scale,
    )
    if not prepared.varying.any():
        raise InputError("No variable varies once batches and covariates are accounted for.")
    try:
        # Overflow shows up in the objective, which is checked and diagnosed at every step.
        with np.errstate(all="ignore"):
            if published:
                run = _run_em(prepared, settings, has_design, on_step)
            else:
                run = _run_variational(prepared, settings, on_step)
    except np.linalg.LinAlgError as error:
        raise FitError(
            f"The fit broke down: {error}. Use fewer factors, a proper prior, or scale=True."
        ) from error
    return _model(prepared, run, settings), run


def check_size(shape: tuple[int, ...], n_batches: int = 1, n_factors: int = 1) -> None:
    (n, p), side = shape, min(shape)
    if side > MOST_SHORT_SIDE:
        raise InputError(
            f"X is {n:,} × {p:,}, and the shorter side may be at most {MOST_SHORT_SIDE:,}: the "
            f"start alone would need {32 * side**2 / 1e9:,.0f} GB. Keep the most variable columns."
        )
    per_loading = n_batches + _LOADING_ARRAYS
    cells = 2 * n * p + 4 * side**2 + per_loading * min(n_factors, side) * p
    require_memory(8 * cells, f"Fitting {n:,} × {p:,}", "Use fewer variables, batches or factors.")


def _no_effects(prepared: Prepared) -> Effects:
    fitted, p = prepared.least_squares, prepared.studies.n_variables
    return Effects(np.zeros((len(fitted.coef), p)), np.zeros((len(fitted.means), p)))


def _run_variational(prepared: Prepared, settings: Settings, on_step: Callable[[], object]) -> Run:
    zero = _no_effects(prepared)
    method = Variational(prepared.studies, settings.prior, EffectsPrior(0.0, zero), on_step)
    start = principal_start(prepared.studies, settings.n_factors)
    return method.run(start, zero, settings.max_iter, settings.tol)


def _run_em(
    prepared: Prepared, settings: Settings, has_design: bool, on_step: Callable[[], object]
) -> Run:
    studies, init, scale, used = prepared.studies, settings.init, prepared.scale, prepared.varying
    fitted, zero = prepared.least_squares, _no_effects(prepared)
    sizes = studies.counts

    def departure(coef: Array, means: Array) -> Effects:
        """The engine fits what least squares left."""
        return Effects(
            (coef - fitted.coef)[:, used] / scale, (means - fitted.means)[:, used] / scale
        )

    centre = sizes @ (fitted.means + prepared.covariate_means @ fitted.coef) / sizes.sum()
    origin = departure(0 * fitted.coef, 0 * fitted.means + centre * settings.scale)
    method = em.EM(
        studies, settings.prior, EffectsPrior(1 / em.PSI, origin) if has_design else None, on_step
    )

    count = settings.n_factors if init.loadings is None else len(init.loadings)
    if init.loadings is None or init.noise_variance is None:
        start = principal_start(studies, count, cut=False)
        mean, variance = start.loadings, studies.pool(start.squares + 1e-4)
        variance /= studies.pool(sizes)[:, None]
    if init.loadings is not None:
        mean = init.loadings[:, used] / scale
    if init.noise_variance is not None:
        variance = studies.pool(sizes[:, None] * init.noise_variance[:, used] / scale**2)
        variance /= studies.pool(sizes)[:, None]
    effects = zero
    if has_design:
        effects = departure(
            fitted.coef if init.coef is None else init.coef,
            fitted.means if init.means is None else init.means,
        )
    weights = (
        np.full(len(mean), 0.5) if init.slab_weights is None else init.slab_weights[: len(mean)]
    )
    return method.run(
        method.first_state(mean, weights, 1 / variance, effects), settings.max_iter, settings.tol
    )


def _model(prepared: Prepared, run: Run, settings: Settings) -> FactorModel:
    studies, state, used = prepared.studies, run.state, prepared.varying
    loadings = state.loadings

    def widen(values: Array) -> Array:
        full = np.zeros((*values.shape[:-1], len(used)))
        full[..., used] = values
        return full

    order = np.argsort(-(loadings.mean**2).sum(axis=1), kind="stable")
    if settings.method == "em":
        order = order[(loadings.inclusion[order] > 0.5).any(axis=1)]
    mean = loadings.mean[order]
    # Cubes let the large loadings decide the sign, and do not depend on the order of variables.
    mean *= np.where((mean**3).sum(axis=1, keepdims=True) < 0, -1, 1)

    variance = 1 / state.noise.precision[studies.noise_group]
    lone = prepared.lone
    variance[lone] = np.average(variance[~lone], axis=0, weights=studies.counts[~lone])
    coef = prepared.least_squares.coef + widen(state.effects.coef * prepared.scale)
    means = prepared.least_squares.means + widen(state.effects.means * prepared.scale)
    sizes = np.array([len(batch.x) for batch in studies.batches])
    return FactorModel(
        scale=widen(prepared.scale),
        loadings=widen(mean),
        loading_variance=widen(loadings.variance[order]),
        inclusion=widen(loadings.inclusion[order]),
        noise_variance=widen(variance),
        means=means,
        coef=coef / prepared.covariate_scale[:, None],
        covariate_centre=prepared.covariate_centre,
        batch_sizes=sizes,
        batch_shares=sizes / sizes.sum(),
    )
