"""Run chains, keeping a fixed number of draws from each."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from latentia.contracts import Array, FitError, Parameters
from latentia.contracts.limits import require_memory
from latentia.glfm.model import Model, State
from latentia.glfm.sampler.collapsed import weight_posterior
from latentia.glfm.sampler.sweep import sweep
from latentia.glfm.start import initial_state, search
from latentia.sampling.jobs import Schedule, Watch, job_count, kept_sweeps, run_jobs

NOTABLE_SHARE = 0.03
_WORK_A_CELL = 15

type Chain = Callable[[np.random.Generator, Watch], Draws]


@dataclass(frozen=True)
class Draws:
    """One chain's draws along the first axis, padded with empty features to one number."""

    packed: Array
    """z', eight rows to a byte: (draws, 1 + k, ⌈n/8⌉)."""
    weights: Array
    sd: Array
    parameters: list[Parameters]
    traces: dict[str, Array]
    """Quantities that do not depend on the features' labels."""
    score: float
    """An approximate log posterior of z, by which chains are ranked."""

    def __len__(self) -> int:
        return len(self.sd)

    def z(self, draw: int, n_rows: int) -> Array:
        return np.unpackbits(self.packed[draw], axis=1, count=n_rows).T

    def parameters_at(self, draw: int) -> list[Parameters]:
        return [{name: values[draw] for name, values in own.items()} for own in self.parameters]


def traces(chains: list[Draws]) -> dict[str, Array]:
    """(chains, draws) of each quantity that ignores the features' labels."""
    return {name: np.stack([chain.traces[name] for chain in chains]) for name in chains[0].traces}


def _job_count(shape: tuple[int, ...], schedule: Schedule) -> int:
    return min(job_count(schedule.n_jobs, _WORK_A_CELL * shape[0] * shape[1]), schedule.n_chains)


def check_size(shape: tuple[int, ...], schedule: Schedule) -> None:
    """Refuse a fit that would not fit in memory, given the shape of its table or latent values."""
    (n_rows, width), n_jobs = shape, _job_count(shape, schedule)
    cells = n_rows * width * (4 + 6 * n_jobs) + 3 * n_jobs * min(shape) ** 2
    require_memory(8 * cells, f"Fitting {n_rows:,} × {width:,}", "Use fewer rows, columns or jobs.")


def run_chains(
    model: Model, schedule: Schedule, seed: np.random.SeedSequence, z: Array | None = None
) -> list[Draws]:
    return chain_jobs(partial(_chain, model, z, schedule.n_sweeps), model, schedule, seed)


def chain_jobs(
    chain: Chain, model: Model, schedule: Schedule, seed: np.random.SeedSequence
) -> list[Draws]:
    """Each chain has its own stream, so the result does not depend on the number of threads."""
    check_size(model.rows.observed.shape, schedule)
    # SFC64 is the quickest of NumPy's generators.
    streams = [np.random.Generator(np.random.SFC64(own)) for own in seed.spawn(schedule.n_chains)]
    n_jobs = _job_count(model.rows.observed.shape, schedule)
    return run_jobs(chain, streams, n_jobs, model.plugins, schedule.on_sweep)


def _chain(
    model: Model, z: Array | None, n_sweeps: int, rng: np.random.Generator, watch: Watch
) -> Draws:
    state = initial_state(model, rng, z)
    search(model, state, rng, watch.check)
    return sample(model, state, n_sweeps, rng, watch.step)


def sample(
    model: Model,
    state: State,
    n_sweeps: int,
    rng: np.random.Generator,
    on_sweep: Callable[[], object],
    step: Callable[[Model, State, np.random.Generator, bool], None] = sweep,
) -> Draws:
    keep = kept_sweeps(n_sweeps)
    state.log_odds = np.zeros(state.z.shape[1])
    packed, weights, sd, parameters, traces = [], [], [], [], []
    for index in range(n_sweeps):
        step(model, state, rng, model.prior.gaussian)
        on_sweep()
        if index in keep:
            packed.append(np.packbits(state.z.T.copy(), axis=1))
            weights.append(state.weights.copy())
            sd.append(state.sd)
            parameters.append(state.parameters)
            traces.append(_summaries(state))
    if not np.isfinite([list(trace.values()) for trace in traces]).all():
        raise FitError("The sampler's state is no longer finite. Check any plugins of your own.")
    fit = weight_posterior(model, state)
    likelihood = model.rows.log_likelihood(state.parameters, state.z @ state.weights, state.sd)
    return Draws(
        _padded(packed),
        _padded(weights),
        np.stack(sd),
        [_stacked(list(block)) for block in zip(*parameters, strict=True)],
        _stacked(traces),
        float(likelihood.sum() + fit.log_prior),
    )


def _summaries(state: State) -> dict[str, float]:
    z = state.z.astype(float)
    gram = z.T @ z
    shares = gram.diagonal() / len(z)
    covariance = gram / len(z) - np.outer(shares, shares)
    signal = np.einsum("kd,kd->d", state.weights, covariance @ state.weights)
    return {
        # R-hat would flag even tiny differences, so rare features and small changes are ignored.
        "n_features": int((np.minimum(shares, 1 - shares) > NOTABLE_SHARE).sum()),
        "alpha": state.alpha,
        "membership_variance": round(float(covariance.trace()), 2),
        "variance_explained": float(np.mean(signal / (signal + state.sd**2))),
    }


def _padded(arrays: list[Array]) -> Array:
    result = np.zeros((len(arrays), max(map(len, arrays)), arrays[0].shape[1]), arrays[0].dtype)
    for target, array in zip(result, arrays, strict=True):
        target[: len(array)] = array
    return result


def _stacked(records: list[dict]) -> dict[str, Array]:
    return {name: np.array([record[name] for record in records]) for name in records[0]}
