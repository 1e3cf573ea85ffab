"""Fit a factor regression: prepare the data, run a method, and return to the user's units."""

from dataclasses import dataclass, replace

import numpy as np

from latentia.bfr.analysis.draws import FactorDraws
from latentia.bfr.data.blocks import ChunkedMatrix
from latentia.bfr.data.latent import LatentCells
from latentia.bfr.data.prepare import prepare
from latentia.bfr.methods import em, variational
from latentia.bfr.methods.chains import sample_chains
from latentia.bfr.methods.state import EffectsPrior, Problem, Run
from latentia.bfr.predict.model import FactorModel
from latentia.bfr.settings import Settings, check_size
from latentia.bfr.start.filling import fill_latent_cells, whiten_for_start
from latentia.bfr.start.principal import principal_start
from latentia.bfr.units import to_draws, to_model
from latentia.contracts import Array, FitError, InputError, Parameters
from latentia.encoding.design import Design
from latentia.encoding.rows import Rows
from latentia.sampling.jobs import Schedule

_LATENT_ARRAYS = 14  # about how many copies of the data are alive, where some cells are latent
_WEAK_PSI = 100.0
"""Prior variance of the effects, where a flat prior could leave them without a posterior."""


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
    x: Array | ChunkedMatrix,
    typed: Rows | None,
    design: Design,
    has_batch: bool,
    settings: Settings,
    schedule: Schedule,
    seed: int,
) -> Estimate:
    """`x` holds the plain numbers, with NaN for a gap, and `typed` the other columns."""
    published = settings.method == "em"
    width = x.shape[1] + (typed.observed.shape[1] if typed else 0)
    has_latent = isinstance(x, np.ndarray) and (typed is not None or _has_gaps(x))
    copies = 0 if not isinstance(x, np.ndarray) else _LATENT_ARRAYS if has_latent else 2
    check_size((x.shape[0], width), copies, int(design.batch.max()) + 1, settings.n_factors)
    has_design = has_batch or design.covariates.size > 0 or has_latent

    # 1. Fill any latent cells, remove the design by least squares, and standardise.
    latent, n_seen, least_scale = None, None, np.zeros(width)
    if has_latent:
        assert isinstance(x, np.ndarray)
        x, seen, least_scale = fill_latent_cells(x, typed, design)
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
    if has_latent:
        latent = LatentCells.of(prepared, seen, typed)
        x, working = whiten_for_start(prepared.data, latent), latent.initial_response(prepared.data)
        prepared = replace(prepared, data=prepared.data.with_rows(x, working))

    # 2. Run the method. The sampler starts from the variational fit.
    data, sampled = prepared.data, None
    try:
        # Overflow shows up in the objective, which is checked and diagnosed at every step.
        with np.errstate(all="ignore"):
            if published:
                run = em.fit(prepared, latent, settings, has_design, schedule.on_sweep)
            else:
                flat = latent is None and settings.method != "gibbs"
                effects_prior = EffectsPrior(0.0 if flat else 1 / _WEAK_PSI, data.zero_effects())
                problem = Problem(settings.prior, effects_prior, latent, schedule.on_sweep)
                start = principal_start(data, settings.n_factors)
                run = variational.fit(problem, data, start, settings.max_iter, settings.tol)
        if settings.method == "gibbs":
            sampled = sample_chains(problem, run.state, schedule, seed)
    except np.linalg.LinAlgError as error:
        raise FitError(
            f"The fit broke down: {error}. Use fewer factors, a proper prior, or scale=True."
        ) from error

    # 3. Return to the user's units.
    state = run.state if sampled is None else sampled.average
    model, permutation = to_model(prepared, state, n_seen, published)
    draws = None if sampled is None else to_draws(prepared, sampled, permutation)
    return Estimate(model, run, state.data.likelihood_parameters, n_seen, draws, prepared.flat)


def _has_gaps(x: Array) -> bool:
    """Other than in columns that are wholly missing."""
    with np.errstate(over="ignore", invalid="ignore"):
        gaps = np.isnan(x[:, np.isnan(x.sum(axis=0))])
    return bool((gaps.any(axis=0) & ~gaps.all(axis=0)).any())
