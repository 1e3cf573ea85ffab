"""Fit a factor regression: prepare the data, run a method, and return to the user's units."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from latentia.contracts import Array, FitError, InputError, Parameters, Prior
from latentia.contracts.limits import require_memory
from latentia.data.design import Design
from latentia.data.rows import Rows
from latentia.data.stored import Stored
from latentia.factors import em
from latentia.factors.chains import sample_chains
from latentia.factors.draws import FactorDraws
from latentia.factors.effects import EffectsPrior
from latentia.factors.guesses import first_guess
from latentia.factors.hidden import Hidden
from latentia.factors.loop import Run
from latentia.factors.model import FactorModel
from latentia.factors.noise import at_precision
from latentia.factors.prepare import Prepared, prepare
from latentia.factors.start import first_sums, principal_start
from latentia.factors.sums import Effects
from latentia.factors.units import to_draws, to_model
from latentia.factors.variational import Variational
from latentia.sampling.jobs import Schedule

MOST_SHORT_SIDE = 20_000
_LOADING_ARRAYS = 16  # about how many arrays of factors × variables are alive at once
_HIDDEN_ARRAYS = 14  # and of samples × variables, where some cells are hidden
STOPPING = {"variational": (1000, 1e-4), "em": (100, 0.05), "gibbs": (1000, 1e-4)}
"""For each method, the default `max_iter` and `tol`. The sampler starts from a variational fit."""
_WEAK_PSI = 100.0
"""Prior variance of the effects, where a flat prior could leave them without a posterior."""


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


@dataclass(frozen=True)
class Estimate:
    model: FactorModel
    run: Run
    parameters: list[Parameters]
    """Of the likelihoods."""
    n_seen: Array | None
    """Observed cells (batches, p), unless all were plain numbers."""
    draws: FactorDraws | None
    flat: Array
    """(batches, p): where a column has one value throughout a batch."""


def fit_factors(
    x: Array | Stored,
    typed: Rows | None,
    design: Design,
    has_batch: bool,
    settings: Settings,
    schedule: Schedule,
    seed: int,
) -> Estimate:
    """`x` holds the plain numbers, with NaN for a gap, and `typed` the other columns."""
    published, width = (
        settings.method == "em",
        x.shape[1] + (typed.observed.shape[1] if typed else 0),
    )
    is_hidden = not isinstance(x, Stored) and (typed is not None or _has_gaps(x))
    copies = 0 if isinstance(x, Stored) else _HIDDEN_ARRAYS if is_hidden else 2
    check_size((x.shape[0], width), copies, design.batch.max() + 1, settings.n_factors)
    has_design = has_batch or design.covariates.size > 0 or is_hidden
    hidden, n_seen, least_scale = None, None, np.zeros(width)
    if is_hidden:
        assert not isinstance(x, Stored)
        x, seen, least_scale = first_guess(x, typed, design)
        n_seen = np.stack([seen[design.batch == b].sum(axis=0) for b in np.unique(design.batch)])
    prepared = prepare(
        x,
        design,
        standardise=settings.scale,
        restricted=not published,
        shared_noise=settings.shared_noise,
        has_mean=has_design or settings.scale,
        n_seen=n_seen,
        least_scale=least_scale,
    )
    if not prepared.varying.any():
        raise InputError("No variable varies once batches and covariates are accounted for.")
    if is_hidden:
        hidden, studies = Hidden.of(prepared, seen, typed)
        prepared = replace(prepared, studies=studies)
    sampled = None
    try:
        # Overflow shows up in the objective, which is checked and diagnosed at every step.
        with np.errstate(all="ignore"):
            if published:
                run = _run_em(prepared, hidden, settings, has_design, schedule.on_sweep)
            else:
                method, run = _run_variational(prepared, hidden, settings, schedule.on_sweep)
        if settings.method == "gibbs":
            sampled = sample_chains(method, run.state, schedule, seed)
    except np.linalg.LinAlgError as error:
        raise FitError(
            f"The fit broke down: {error}. Use fewer factors, a proper prior, or scale=True."
        ) from error
    state = run.state if sampled is None else sampled.average
    model, turn = to_model(prepared, state, n_seen, published)
    parameters = state.studies.working.parameters if state.studies.working else []
    draws = None if sampled is None else to_draws(prepared, sampled, turn)
    return Estimate(model, run, parameters, n_seen, draws, prepared.flat)


def _has_gaps(x: Array) -> bool:
    """Other than in columns that are wholly missing."""
    with np.errstate(over="ignore", invalid="ignore"):
        gaps = np.isnan(x[:, np.isnan(x.sum(axis=0))])
    return bool((gaps.any(axis=0) & ~gaps.all(axis=0)).any())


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


def _no_effects(prepared: Prepared) -> Effects:
    fitted, p = prepared.least_squares, prepared.studies.n_variables
    return Effects(np.zeros((len(fitted.coef), p)), np.zeros((len(fitted.means), p)))


def _run_variational(
    prepared: Prepared, hidden: Hidden | None, settings: Settings, on_step: Callable[[], object]
) -> tuple[Variational, Run]:
    zero, flat = _no_effects(prepared), hidden is None and settings.method != "gibbs"
    effects_prior = EffectsPrior(0.0 if flat else 1 / _WEAK_PSI, zero)
    method = Variational(prepared.studies, settings.prior, effects_prior, hidden, on_step)
    start = principal_start(prepared.studies, settings.n_factors)
    return method, method.run(start, zero, settings.max_iter, settings.tol)


def _run_em(
    prepared: Prepared,
    hidden: Hidden | None,
    settings: Settings,
    has_design: bool,
    on_step: Callable[[], object],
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
    effects_prior = EffectsPrior(1 / em.PSI, origin) if has_design else None
    method = em.EM(studies, settings.prior, effects_prior, hidden, on_step)

    count = settings.n_factors if init.loadings is None else len(init.loadings)
    if init.loadings is None or init.noise_variance is None:
        start = principal_start(studies, count, cut=False)
        mean, squares = start.loadings, start.squares + 1e-4
    if init.loadings is not None:
        mean = init.loadings[:, used] / scale
    if init.noise_variance is not None:
        squares = sizes[:, None] * init.noise_variance[:, used] / scale**2
    squares, counts = first_sums(studies, squares)
    noise = at_precision(np.where(counts > 0, counts / squares, 1), counts)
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
        method.first_state(mean, weights, noise, effects), settings.max_iter, settings.tol
    )
