"""Whether BFR's sampler is exact, whether its intervals cover, and what a sweep costs."""

from dataclasses import replace
from functools import partial
from typing import Any
from unittest.mock import patch

import numpy as np
from scipy.special import logit

import latentia as lt
from latentia.bfr.data.blocks import InMemory
from latentia.bfr.data.design import SortedDesign
from latentia.bfr.data.latent import LatentCells
from latentia.bfr.data.prepare import prepare
from latentia.bfr.data.sums import BatchedData, Effects, Scores, WorkingResponse
from latentia.bfr.methods import gibbs, variational
from latentia.bfr.methods import noise as noise_module
from latentia.bfr.methods.noise import PooledNoise
from latentia.bfr.methods.state import EffectsPrior, Loadings, Problem, State
from latentia.bfr.start.principal import principal_start
from latentia.contracts import Array, Prior
from latentia.contracts.registry import resolve
from latentia.encoding.design import learn_design
from latentia.encoding.rows import Rows
from latentia.encoding.schema import Block
from validation import bfr_cases as cases
from validation.checks import Sheet, seeds, timed
from validation.glfm_exactness import (
    LIKELIHOODS,
    cells_of,
    largest_drift,
    parameters_from_prior,
    two_columns,
)

PROPER = ("gaussian", "spike_slab", "mom", "laplace", "laplace_mom")
_SIZES, _PLAIN, _FACTORS, _STEPS = np.array([4, 3]), 3, 2, 5
_COVARIATE = np.linspace(-1, 1, _SIZES.sum())[[0, 5, 2, 6, 1, 4, 3], None]
_LEVEL_PRIOR, _PRIOR_DF, _GROUP_LEVEL = (3.0, 1.5), np.array([6.0]), np.array([1.0, 0.5])


def _from_prior(prior: Prior, block: Block | None, rng: np.random.Generator) -> State:
    p = _PLAIN + (block.span.stop if block else 0)
    fixed = np.where(
        (np.arange(p) >= _PLAIN) & bool(block and block.likelihood.fixed_noise), 1, np.nan
    )
    scales, log_odds = prior.default_scales(), logit(rng.beta(1 / np.arange(1, _FACTORS + 1), 1))
    values, slab = np.stack(
        [prior.draw(np.full(p, 1e-8), np.zeros(p), scales, odds, rng) for odds in log_odds], axis=1
    )
    loadings = Loadings(values, 0 * values, slab, [scales] * _FACTORS, log_odds, np.zeros(_FACTORS))
    level = _LEVEL_PRIOR[1] / rng.gamma(_LEVEL_PRIOR[0], size=np.isnan(fixed).sum())
    ratio = rng.gamma(_PRIOR_DF / 2, 2 / _PRIOR_DF, (2, len(level)))
    noise = PooledNoise(ratio / np.outer(_GROUP_LEVEL, level), 0, level, _GROUP_LEVEL, _PRIOR_DF)
    working, none = None, np.zeros((2, p))
    if block:
        working = WorkingResponse(
            none, none, none, none, fixed, [parameters_from_prior(block, rng)]
        )
    rows = InMemory(np.zeros((_SIZES.sum(), p)), _SIZES)
    return State(
        replace(
            BatchedData.of(rows, SortedDesign(_COVARIATE, _SIZES), _SIZES * 1.0, np.arange(2)),
            working=working,
        ),
        loadings,
        noise,
        Effects(rng.standard_normal((1, p)), rng.standard_normal((2, p))),
        Scores(rng.standard_normal((_SIZES.sum(), _FACTORS)), np.zeros((2, _FACTORS, _FACTORS))),
    )


def _with_fresh_data(
    state: State, block: Block | None, rng: np.random.Generator
) -> tuple[State, LatentCells | None]:
    """With a likelihood there are gaps too, and a variable that the second batch lacks."""
    data, learned = state.data, state.noise.precision
    mean = state.fitted()
    x = rng.normal(mean, np.repeat(data.precision(learned), _SIZES, axis=0) ** -0.5)
    fresh, latent = data.with_rows(x, data.working), None
    if block:
        typed = Rows([block], [cells_of(block, x[:, _PLAIN:], data.working.parameters[0])])
        seen = np.hstack([np.ones((len(x), _PLAIN), dtype=bool), typed.observed])
        seen[_SIZES[0] :, 0] = seen[1, 1] = False
        n_seen = np.stack([rows.sum(axis=0) for rows in data.design.split(seen)])
        latent = LatentCells(x[:, :_PLAIN], seen, n_seen, typed, 0.0, np.ones(block.span.stop))
        fresh = latent.draw(fresh, mean, learned, rng)
    return replace(state, data=fresh), latent


def _statistics(state: State) -> Array:
    data, loadings, scores = state.data, state.loadings.mean, state.scores.mean
    residual = data.x - state.fitted()
    residual *= np.sqrt(np.repeat(state.precision, _SIZES, axis=0))
    cuts = data.working.parameters[0].get("cuts") if data.working else None
    return np.hstack(
        [
            np.log1p(np.abs(loadings).mean(axis=1)),
            (np.abs(loadings) < 0.1).mean(),
            state.loadings.inclusion.mean(axis=1),
            np.tanh(state.loadings.log_odds / 2),
            np.log(state.noise.precision).mean(axis=1),
            np.abs(np.diff(np.log(state.noise.precision), axis=0)).mean(),
            np.abs(state.effects.coef).mean(),
            np.abs(state.effects.means).mean(),
            np.abs(scores).mean(),
            np.abs(scores[: _SIZES[0]].mean(axis=0)).mean(),
            np.abs(residual[:, :_PLAIN]).mean(),
            np.abs(residual[:, -1]).mean(),
            0 if cuts is None else np.log1p(np.diff(cuts[0, 1:4])),
        ]
    )


def geweke(prior: Any, kind: str | None, replicates: int, seed: int) -> float:
    """The largest |z| for a drift from the prior, over short chains whose data are redrawn."""
    rng, prior, drifts = np.random.default_rng(seed), resolve("prior", prior), []
    block = two_columns(kind)[0] if kind else None
    with patch.object(noise_module, "LEVEL_PRIOR", _LEVEL_PRIOR):
        for _ in range(replicates):
            state = _with_fresh_data(_from_prior(prior, block, rng), block, rng)[0]
            before = _statistics(state)
            zero = Effects(0 * state.effects.coef, 0 * state.effects.means)
            for _ in range(_STEPS):
                state, latent = _with_fresh_data(state, block, rng)
                state = gibbs.step(Problem(prior, EffectsPrior(1.0, zero), latent), state, rng)
            drifts.append(_statistics(state) - before)
    return largest_drift(drifts)


def joint_distribution(sheet: Sheet) -> None:
    """Geweke's test: the largest |z| of 16 or 17 statistics."""
    pairs = [(prior, None) for prior in PROPER] + [("mom", kind) for kind in LIKELIHOODS]
    for prior, kind in pairs:
        name = f"{prior}, " + (f"with gaps and {kind} columns" if kind else "complete")
        sheet.check(
            name, geweke(prior, kind, sheet.options.runs or 4000, sheet.options.seed), most=4
        )


def covered(model: lt.BFR, truth: Array) -> float:
    lower, upper = model.credible_interval("mean", 0.9)
    return float(np.mean((lower <= truth) & (truth <= upper)))


def coverage(sheet: Sheet) -> None:
    """The share of true means inside 90% intervals, from two chains of 400 sweeps."""
    settings = {"method": "gibbs", "n_sweeps": 400, "n_chains": 2, "n_jobs": 1}
    designs = [(shape, "mom", 0.0) for shape in cases.PUBLISHED]
    designs += [(cases.PUBLISHED[0], prior, 0.0) for prior in PROPER if prior != "mom"]
    for (n, p, batches), prior, share in [*designs, (cases.PUBLISHED[0], "mom", 0.2)]:
        found = []
        for seed in seeds(sheet, 3):
            truth = lt.simulate_studies(n, p, n_batches=batches, random_state=seed)
            model = cases.fit(
                cases.with_gaps(truth, share, seed), prior=prior, random_state=seed, **settings
            )
            found.append(covered(model, truth.mean))
        name = f"{n} × {p}, {prior}" + f", {share:.0%} missing" * bool(share)
        sheet.check(name, float(np.mean(found)), least=0.85, most=0.95)
    for name in ("dense", "scattered", "unequal strength and noise"):
        seed = sheet.options.seed
        truth = lt.simulate_studies(
            **cases.SHAPES[name](np.random.default_rng(seed)), random_state=seed
        )
        found = covered(cases.fit(truth, random_state=seed, **settings), truth.mean)
        sheet.check(name, found, least=0.85, most=0.95)


def sweep_cost(sheet: Sheet) -> None:
    """A sweep over a variational iteration, with the same ten factors."""
    for n, p in ((200, 250), (1000, 5000)):
        truth = lt.simulate_studies(n, p, random_state=sheet.options.seed)
        design = learn_design(truth.batch, truth.covariates, truth.X.index, True)[1]
        data = prepare(
            truth.X.to_numpy(), design, standardise=True, restricted=True, shared_noise=False
        ).data
        zero, start = Effects(np.zeros((1, p)), np.zeros((2, p))), principal_start(data, 10)
        for name in PROPER:
            problem = Problem(resolve("prior", name), EffectsPrior(0.01, zero))
            state, rng = (
                variational.fit(problem, data, start, 30, 1e-4).state,
                np.random.default_rng(0),
            )
            drawn = gibbs.step(problem, gibbs.draw_latent_variables(problem, state, rng), rng)
            ratio = (
                timed(partial(gibbs.step, problem, drawn, rng), 41)[0]
                / timed(partial(variational.step, problem, state), 41)[0]
            )
            sheet.check(f"{n} × {p}, {name}", ratio, most=3)
