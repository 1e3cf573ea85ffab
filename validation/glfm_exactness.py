"""Tests that the feature sampler draws from the posterior it claims to."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import combinations_with_replacement, product
from math import factorial, lgamma, log
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
from scipy.special import logit, logsumexp

from latentia.contracts import Array, Cells, Parameters
from latentia.contracts.registry import resolve
from latentia.encoding.rows import Rows
from latentia.encoding.schema import Block, learn_schema
from latentia.glfm import model as constants
from latentia.glfm.model import Model, State
from latentia.glfm.sampler import sweep as sampler
from latentia.glfm.start import initial_state
from validation.checks import Sheet

LIKELIHOODS = ("real", "positive", "count", "binary", "ordinal", "categorical", "censored")
_ROWS, _STEPS = 5, 6
_TINY = pd.DataFrame({"a": [1.9, 2.3, -1.0], "b": [0.2, -1.4, 0.9], "c": [1.0, np.nan, -2.0]})


def _enumerated(y: Array, most: int = 7) -> dict[tuple, float]:
    """The posterior of each multiset of columns, written out apart from the sampler's own code."""
    n = len(y)
    patterns = list(product((0, 1), repeat=n))[1:]
    harmonic, variances = sum(1 / i for i in range(1, n + 1)), np.geomspace(0.02, 200, 40)
    log_prior = (
        -constants.WEIGHT_VARIANCE_SHAPE * np.log(variances)
        - constants.WEIGHT_VARIANCE_RATE / variances
    )
    logs = {}
    for k in range(most + 1):
        for columns in combinations_with_replacement(patterns, k):
            z = np.reshape(columns, (k, n))
            total = log_prior.copy()
            covariance = np.eye(n) + constants.BIAS_VARIANCE + variances[:, None, None] * (z.T @ z)
            for column in y.T:
                seen = ~np.isnan(column)
                part, values = covariance[:, seen][:, :, seen], column[seen]
                rate = constants.NOISE_RATE + np.linalg.solve(part, values) @ values / 2
                total -= np.linalg.slogdet(part)[1] / 2
                total -= (constants.NOISE_SHAPE + seen.sum() / 2) * np.log(rate)
            buffet = sum(lgamma(m) + lgamma(n - m + 1) - lgamma(n + 1) for m in z.sum(axis=1))
            buffet -= sum(log(factorial(count)) for count in Counter(columns).values())
            shape = constants.ALPHA_SHAPE + k
            buffet += lgamma(shape) - shape * log(constants.ALPHA_RATE + harmonic)
            logs[columns] = logsumexp(total) + buffet
    total = logsumexp(list(logs.values()))
    return {columns: np.exp(value - total) for columns, value in logs.items()}


def _z_scores(series: Array, expected: Array) -> Array:
    """With the chain's standard error from 30 batch means."""
    batches = series[: len(series) // 30 * 30].reshape(30, -1, series.shape[1]).mean(axis=1)
    return (batches.mean(axis=0) - expected) / np.sqrt(batches.var(axis=0, ddof=1) / 30)


def against_enumeration(sweeps: int, seed: int) -> tuple[float, float]:
    """The largest |z| among the 12 likeliest states, and the total variation over all of them."""
    schema, cells = learn_schema(_TINY, "real")
    model = Model.plain(Rows(schema.blocks, cells), resolve("prior", "gaussian"))
    rng = np.random.default_rng(seed)
    exact = _enumerated(((_TINY - _TINY.mean()) / _TINY.std(ddof=0)).to_numpy())
    state, visits = initial_state(model, rng), []
    for _ in range(sweeps):
        sampler.sweep(model, state, rng, collapse=True)
        visits.append(tuple(sorted(map(tuple, state.z[:, 1:].T.tolist()))))
    visits = [visit for visit in visits if visit in exact]
    top, counts = sorted(exact, key=exact.get)[-12:], Counter(visits)
    hits = np.array([[visit == key for key in top] for visit in visits], dtype=float)
    distance = sum(abs(counts[key] / len(visits) - value) for key, value in exact.items()) / 2
    return float(np.abs(_z_scores(hits, np.array([exact[key] for key in top]))).max()), distance


def two_columns(kind: str) -> list[Block]:
    """Two columns of this kind, with an encoding that then stays fixed."""
    values = np.arange(12) % {"binary": 2, "ordinal": 4, "categorical": 3}.get(kind, 12)
    table = pd.DataFrame({"a": values, "b": values, "event": 1})
    events = {"a": "event", "b": "event"} if kind == "censored" else None
    return learn_schema(table, {"a": kind, "b": kind}, events)[0].blocks


def parameters_from_prior(block: Block, rng: np.random.Generator) -> Parameters:
    if "cuts" not in block.parameters:
        return block.parameters
    cuts = block.parameters["cuts"].copy()
    cuts[:, 2:-1] = cuts[:, 1:2] + rng.exponential(size=(2, 2)).cumsum(axis=1)
    return {"cuts": cuts}


def cells_of(block: Block, latent: Array, parameters: Parameters) -> Cells:
    """With one gap, and censoring if the likelihood has it."""
    values = block.likelihood.decode(latent, parameters)
    censored = (values > 6) & block.likelihood.censoring
    values[censored], values[0, 0] = 6, np.nan
    return Cells(values, censored)


def largest_drift(drifts: list[Array]) -> float:
    """As a |z|."""
    error = np.maximum(np.std(drifts, axis=0), 1e-9) / np.sqrt(len(drifts))
    return float(np.abs(np.mean(drifts, axis=0) / error).max())


def _from_prior(model: Model, rng: np.random.Generator) -> State:
    prior, block, customers = model.prior, model.rows.blocks[0], np.flatnonzero(model.eligible)
    width = model.rows.observed.shape[1]
    alpha = rng.gamma(constants.ALPHA_SHAPE, 1 / constants.ALPHA_RATE)
    dishes: list[list[int]] = []
    for place, row in enumerate(customers, 1):
        for dish in dishes:
            dish += [row] * (rng.random() < len(dish) / place)
        dishes += [[row] for _ in range(rng.poisson(alpha / place))]
    z = np.ones((_ROWS, 1 + len(dishes)), np.uint8)
    for k, dish in enumerate(dishes, 1):
        z[:, k] = np.isin(np.arange(_ROWS), dish)
    variance = constants.NOISE_RATE / rng.gamma(constants.NOISE_SHAPE, size=width)
    sd = np.sqrt(np.where(model.rows.free_noise, variance, 1))
    weight_variance = constants.WEIGHT_VARIANCE_RATE / rng.gamma(constants.WEIGHT_VARIANCE_SHAPE)
    log_odds, weights = logit(rng.random(z.shape[1])), rng.standard_normal((z.shape[1], width))
    weights[0] *= np.sqrt(constants.BIAS_VARIANCE)
    if prior.gaussian:
        weights[1:] *= np.sqrt(weight_variance)
        weights *= sd
    else:
        for k in range(1, len(weights)):
            no_data = np.full(width, 1e-8), np.zeros(width)
            weights[k] = prior.draw(*no_data, prior.default_scales(), log_odds[k], rng)[0]
    weights[: len(model.frozen)] = model.frozen
    parameters = parameters_from_prior(block, rng)
    return State(
        z, weights, sd, np.empty((_ROWS, width)), [parameters], alpha, weight_variance, log_odds
    )


def _with_fresh_data(model: Model, state: State, rng: np.random.Generator) -> Model:
    block = model.rows.blocks[0]
    state.latent = rng.normal(state.z @ state.weights, state.sd)
    return replace(model, rows=Rows([block], [cells_of(block, state.latent, state.parameters[0])]))


def _statistics(state: State) -> list[float]:
    counts = state.z[:, 1:].sum(axis=0)
    residual = (state.latent - state.z @ state.weights) / state.sd
    cuts = state.parameters[0].get("cuts", np.zeros((1, 5)))
    return [
        min(len(counts), 8),
        len(counts) == 0,
        (counts == 1).any(),
        np.log1p(counts.sum()),
        (counts >= 4).any(),
        np.log(state.alpha),
        np.log(state.sd).mean(),
        np.log1p(np.abs(state.weights[1:]).sum()),
        np.abs(residual).mean(),
        np.abs(residual[0, 0]),
        np.log1p(cuts[0, 2] - cuts[0, 1]),
        np.log1p(cuts[0, 3] - cuts[0, 2]),
    ]


def geweke(kind: str, prior: Any, replicates: int, seed: int, two_arms: bool = False) -> float:
    """The largest |z| for a drift away from the prior, over sweeps whose data are redrawn.

    Short chains from independent prior draws give exact errors, however slowly one chain mixes.
    """
    rng, blocks = np.random.default_rng(seed), two_columns(kind)
    empty = Cells(np.full((_ROWS, 2), np.nan), np.zeros((_ROWS, 2), dtype=bool))
    model = Model.plain(Rows(blocks, [empty]), resolve("prior", prior))
    if two_arms:
        frozen = np.full((1, model.frozen.shape[1]), 0.3)
        model = replace(model, eligible=np.arange(_ROWS) != 2, frozen=frozen)
    drifts = []
    for _ in range(replicates):
        state = _from_prior(model, rng)
        model = _with_fresh_data(model, state, rng)
        before = _statistics(state)
        for _ in range(_STEPS):
            model = _with_fresh_data(model, state, rng)
            sampler.sweep(model, state, rng, model.prior.gaussian)
        drifts.append(np.array(_statistics(state), dtype=float) - before)
    return largest_drift(drifts)


@contextmanager
def every_path() -> Iterator[None]:
    """Moves in every sweep, and barriers low enough for a few rows to pass them."""
    low = patch.object(sampler, "draw_barrier", lambda _, rng: int(rng.choice([1, 2, 3, 9, 9])))
    with low, patch.object(sampler, "MOVE_CHANCE", 1.0):
        yield


def enumeration(sheet: Sheet) -> None:
    """A 3 × 3 table with a gap, against its posterior over every Z of up to 7 features."""
    with every_path():
        z, distance = against_enumeration(sheet.options.runs or 600_000, sheet.options.seed)
    sheet.check("largest |z| among the 12 likeliest states", z, most=4)
    sheet.check("total variation distance", distance, most=0.03)


def joint_distribution(sheet: Sheet) -> None:
    """Geweke's test: the largest |z| of 12 statistics, with the moves tried in every sweep, and
    some features' weights held fixed in most."""
    replicates = sheet.options.runs or 5000
    cases = [(kind, "gaussian", False) for kind in LIKELIHOODS]
    cases += [("real", prior, False) for prior in ("spike_slab", "mom", "laplace", "laplace_mom")]
    cases += [("ordinal", "mom", False), ("real", "gaussian", True), ("binary", "mom", True)]
    for kind, prior, two_arms in cases:
        name = f"{kind}, {prior}" + ", features for one arm" * two_arms
        with every_path():
            sheet.check(name, geweke(kind, prior, replicates, sheet.options.seed, two_arms), most=4)
