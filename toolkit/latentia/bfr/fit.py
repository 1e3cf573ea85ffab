"""Fit a factor regression: prepare the data, run a method, and return to the user's units."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from latentia.bfr.analysis.draws import FactorDraws
from latentia.bfr.data.guesses import first_guess
from latentia.bfr.data.hidden import Hidden
from latentia.bfr.data.prepare import Prepared, prepare
from latentia.bfr.methods.chains import sample_chains
from latentia.bfr.methods.effects import EffectsPrior
from latentia.bfr.methods.loop import Run
from latentia.bfr.methods.variational import Variational
from latentia.bfr.predict.model import FactorModel
from latentia.bfr.settings import Settings, check_size
from latentia.bfr.start.em import run_em
from latentia.bfr.start.principal import principal_start
from latentia.bfr.units import to_draws, to_model
from latentia.contracts import Array, FitError, InputError, Parameters
from latentia.encoding.design import Design
from latentia.encoding.rows import Rows
from latentia.io.stored import Stored
from latentia.sampling.jobs import Schedule

_HIDDEN_ARRAYS = 14  # about how many copies of the data are alive, where some cells are hidden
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
    x: Array | Stored,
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
    is_hidden = not isinstance(x, Stored) and (typed is not None or _has_gaps(x))
    copies = 0 if isinstance(x, Stored) else _HIDDEN_ARRAYS if is_hidden else 2
    check_size((x.shape[0], width), copies, int(design.batch.max()) + 1, settings.n_factors)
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
                run = run_em(prepared, hidden, settings, has_design, schedule.on_sweep)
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


def _run_variational(
    prepared: Prepared, hidden: Hidden | None, settings: Settings, on_step: Callable[[], object]
) -> tuple[Variational, Run]:
    zero, flat = prepared.studies.no_effects(), hidden is None and settings.method != "gibbs"
    effects_prior = EffectsPrior(0.0 if flat else 1 / _WEAK_PSI, zero)
    method = Variational(prepared.studies, settings.prior, effects_prior, hidden, on_step)
    start = principal_start(prepared.studies, settings.n_factors)
    return method, method.run(start, zero, settings.max_iter, settings.tol)
