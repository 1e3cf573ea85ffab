"""Run the sampler's chains from a variational fit, and align their draws with it."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.optimize import linear_sum_assignment

from latentia.bfr.data.sums import Effects
from latentia.bfr.methods import gibbs
from latentia.bfr.methods.state import Problem, State
from latentia.bfr.settings import work_of
from latentia.bfr.start.rotation import nearest_rotation
from latentia.contracts import Array, Parameters
from latentia.contracts.limits import require_memory
from latentia.encoding.rows import mean_parameters
from latentia.sampling.jobs import KEPT, Schedule, Watch, job_count, kept_sweeps, run_jobs

_BYTES_FOR_DRAWS = 5e8
_LEAST_KEPT = 25


@dataclass(frozen=True)
class Sampled:
    """Standardised, with the rows sorted by batch."""

    average: State
    draws: dict[str, Array]
    """(chains, draws, …) of loadings, scores, coef, means and noise_variance."""
    traces: dict[str, Array]


def sample_chains(problem: Problem, start: State, schedule: Schedule, seed: int) -> Sampled:
    data, n_factors = start.data, len(start.loadings.mean)
    per_variable = n_factors + len(start.effects.coef) + 2 * data.n_batches
    bytes_per_draw = (
        4 * schedule.n_chains * (per_variable * data.n_variables + n_factors * data.n_rows)
    )
    kept = int(np.clip(_BYTES_FOR_DRAWS / bytes_per_draw, _LEAST_KEPT, KEPT))
    require_memory(
        3 * bytes_per_draw * kept, "Keeping the draws", "Use fewer chains, factors or variables."
    )
    plugins = [problem.prior, *(problem.latent.plugins if problem.latent else ())]
    # Effects are drawn here, not integrated out, so every row counts.
    start = replace(start, data=replace(data, counts=data.design.sizes * 1.0))
    chain = partial(_run_chain, problem, start, schedule.n_sweeps, kept)
    streams = np.random.SeedSequence(seed).spawn(schedule.n_chains)
    typed = problem.latent.typed if problem.latent else None
    work = work_of((data.n_rows, data.n_variables), typed)
    chains = run_jobs(chain, streams, job_count(schedule.n_jobs, work), plugins, schedule.on_sweep)
    return _pooled(start, chains)


@dataclass(frozen=True)
class _Chain:
    draws: list[dict[str, Array]]
    inclusion: Array
    """Summed over the draws."""
    parameters: list[list[Parameters]]
    log_likelihood: list[float]


def _run_chain(
    problem: Problem,
    start: State,
    n_sweeps: int,
    kept: int,
    stream: np.random.SeedSequence,
    watch: Watch,
) -> _Chain:
    problem, rng = replace(problem, on_step=watch.step), np.random.default_rng(stream)
    keep, state = kept_sweeps(n_sweeps, kept), gibbs.draw_latent_variables(problem, start, rng)
    chain = _Chain([], np.zeros_like(start.loadings.mean), [], [])
    for index in range(n_sweeps):
        with np.errstate(all="ignore"):  # a step checks its own result
            state = gibbs.step(problem, state, rng)
        if index in keep:
            rotation = alignment(state.loadings.mean, start.loadings.mean, problem.prior.sparse)
            draw = {
                "loadings": rotation @ state.loadings.mean,
                "scores": state.scores.mean @ rotation.T,
                "coef": state.effects.coef,
                "means": state.effects.means,
                "noise_variance": 1 / state.data.precision(state.noise.precision),
            }
            chain.draws.append({name: values.astype(np.float32) for name, values in draw.items()})
            chain.inclusion[:] += rotation**2 @ state.loadings.inclusion
            chain.parameters.append(state.data.likelihood_parameters)
            chain.log_likelihood.append(state.objective)
    return chain


def alignment(loadings: Array, reference: Array, sparse: bool) -> Array:
    """The signed permutation (q, q) that brings the loadings (q, p) closest to the reference.

    A prior that is not sparse barely identifies the rotation, so then any rotation is allowed.
    """
    overlap = reference @ loadings.T
    if not sparse:
        return nearest_rotation(overlap)
    rotation, pairs = np.zeros_like(overlap), linear_sum_assignment(-np.abs(overlap))
    rotation[pairs] = np.copysign(1, overlap[pairs])
    return rotation


def _pooled(start: State, chains: list[_Chain]) -> Sampled:
    """Stack the chains' draws, and take their posterior means."""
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
    data, precision = start.data, 1 / mean["noise_variance"]
    if (working := data.working) is not None:
        precision = precision[:, np.isnan(working.fixed_precision)]
        parameters = mean_parameters([own for chain in chains for own in chain.parameters])
        data = replace(data, working=replace(working, parameters=parameters))
    noise = replace(start.noise, precision=precision[np.unique(data.noise_group, True)[1]])
    average = State(data, loadings, noise, Effects(mean["coef"], mean["means"]), start.scores)
    traces = {
        "log_likelihood": np.array([chain.log_likelihood for chain in chains]),
        "log_noise_variance": np.log(draws["noise_variance"]).mean(axis=(2, 3), dtype=float),
    }
    return Sampled(average, draws, traces)
