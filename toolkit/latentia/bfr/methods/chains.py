"""Run the sampler's chains from a variational fit, and line their draws up with it."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from latentia.bfr.data.sums import Effects
from latentia.bfr.methods.gibbs import Gibbs
from latentia.bfr.methods.loop import Method, State
from latentia.bfr.settings import work_of
from latentia.contracts import Array, Parameters
from latentia.contracts.limits import require_memory
from latentia.encoding.rows import mean_parameters
from latentia.sampling.jobs import KEPT, Schedule, Watch, job_count, kept_sweeps, run_jobs

_BYTES_FOR_DRAWS = 5e8
_LEAST_KEPT = 25


@dataclass(frozen=True)
class Sampled:
    """In the engine's units and row order."""

    average: State
    draws: dict[str, Array]
    """(chains, draws, …) of loadings, scores, coef, means and noise_variance."""
    traces: dict[str, Array]


def sample_chains(method: Method, start: State, schedule: Schedule, seed: int) -> Sampled:
    studies, count = start.studies, len(start.loadings.mean)
    per_variable = count + len(start.effects.coef) + 2 * len(studies.batches)
    size = 4 * schedule.n_chains * (per_variable * studies.n_variables + count * studies.n_rows)
    kept = int(np.clip(_BYTES_FOR_DRAWS / size, _LEAST_KEPT, KEPT))
    require_memory(3 * size * kept, "Keeping the draws", "Use fewer chains, factors or variables.")
    plugins = [method.prior, *(method.hidden.plugins if method.hidden else ())]
    # Effects are drawn here, not integrated out, so every row counts.
    start = replace(start, studies=replace(studies, counts=studies.sizes * 1.0))
    sampler = partial(Gibbs, start.studies, method.prior, method.effects_prior, method.hidden)
    chain = partial(_chain, sampler, start, schedule.n_sweeps, kept)
    streams = np.random.SeedSequence(seed).spawn(schedule.n_chains)
    typed = method.hidden.typed if method.hidden else None
    work = work_of((studies.n_rows, studies.n_variables), typed)
    chains = run_jobs(chain, streams, job_count(schedule.n_jobs, work), plugins, schedule.on_sweep)
    return _pooled(start, chains)


@dataclass(frozen=True)
class _Chain:
    draws: list[dict[str, Array]]
    inclusion: Array
    """Summed over the draws."""
    parameters: list[list[Parameters]]
    log_likelihood: list[float]


def _chain(
    sampler: Any,
    start: State,
    n_sweeps: int,
    kept: int,
    stream: np.random.SeedSequence,
    watch: Watch,
) -> _Chain:
    method: Gibbs = sampler(watch.step, rng=np.random.default_rng(stream))
    keep, state = kept_sweeps(n_sweeps, kept), method.settle(start)
    chain = _Chain([], np.zeros_like(start.loadings.mean), [], [])
    for index in range(n_sweeps):
        with np.errstate(all="ignore"):  # a step checks its own result
            state = method.step(state)
        if index in keep:
            turn = alignment(state.loadings.mean, start.loadings.mean, method.prior.sparse)
            draw = {
                "loadings": turn @ state.loadings.mean,
                "scores": state.scores.mean @ turn.T,
                "coef": state.effects.coef,
                "means": state.effects.means,
                "noise_variance": 1 / state.studies.precision(state.noise.precision),
            }
            chain.draws.append({name: values.astype(np.float32) for name, values in draw.items()})
            chain.inclusion[:] += turn**2 @ state.loadings.inclusion
            chain.parameters.append(
                state.studies.working.parameters if state.studies.working else []
            )
            chain.log_likelihood.append(state.objective)
    return chain


def alignment(loadings: Array, reference: Array, sparse: bool) -> Array:
    """The change of order and sign that best matches the reference.

    A prior that is not sparse hardly tells rotations apart, so then it is the best rotation.
    """
    overlap = reference @ loadings.T
    if not sparse:
        left, _, right = np.linalg.svd(overlap)
        return left @ right
    turn, pairs = np.zeros_like(overlap), linear_sum_assignment(-np.abs(overlap))
    turn[pairs] = np.copysign(1, overlap[pairs])
    return turn


def _pooled(start: State, chains: list[_Chain]) -> Sampled:
    draws = {
        name: np.array([[draw[name] for draw in chain.draws] for chain in chains])
        for name in chains[0].draws[0]
    }
    mean = {name: values.mean(axis=(0, 1), dtype=float) for name, values in draws.items()}
    loadings = replace(
        start.loadings,
        mean=mean["loadings"],
        variance=draws["loadings"].var(axis=(0, 1)).astype(float),
        inclusion=np.minimum(sum(c.inclusion / len(c.draws) for c in chains) / len(chains), 1),
    )
    studies, precision = start.studies, 1 / mean["noise_variance"]
    if (working := studies.working) is not None:
        precision = precision[:, np.isnan(working.fixed_precision)]
        parameters = mean_parameters([own for chain in chains for own in chain.parameters])
        studies = replace(studies, working=replace(working, parameters=parameters))
    noise = replace(start.noise, precision=precision[np.unique(studies.noise_group, True)[1]])
    average = State(studies, loadings, noise, Effects(mean["coef"], mean["means"]), start.scores)
    traces = {
        "log_likelihood": np.array([chain.log_likelihood for chain in chains]),
        "log_noise_variance": np.log(draws["noise_variance"]).mean(axis=(2, 3), dtype=float),
    }
    return Sampled(average, draws, traces)
