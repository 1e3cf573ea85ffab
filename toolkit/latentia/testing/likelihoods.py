"""Check that a likelihood's draws, probabilities and decoding describe one model."""

from typing import Any

import numpy as np

from latentia.contracts import Array, Cells, Likelihood, Parameters
from latentia.contracts.likelihood import numerical_moments
from latentia.contracts.registry import resolve
from latentia.testing.agreement import agree

_ROWS = 6000


def check_likelihood(likelihood: Likelihood | str, values: Any = None) -> None:
    """`values` (n, d) are typical data, or codes, from which it learns its parameters.

    By default they are made up to suit what the plugin declares and accepts.
    """
    plugin: Likelihood = resolve("likelihood", likelihood)
    rng = np.random.default_rng(0)
    values = _typical(plugin, rng) if values is None else np.array(values, dtype=float)
    parameters = plugin.learn(_cells(values))
    if any(len(array) != values.shape[1] for array in parameters.values()):
        raise AssertionError(f"Every parameter of '{plugin.name}' needs one entry a column.")
    width = int(np.sum(plugin.widths(parameters)))
    mean = np.tile(rng.uniform(-0.6, 0.6, width), (_ROWS, 1))
    sd = np.ones(width) if plugin.fixed_noise else rng.uniform(0.5, 1, width)
    latent = rng.normal(mean, sd)
    data = plugin.decode(latent, parameters)
    agree(plugin, "the share of decoded values that it accepts", plugin.accepts(data).mean(), 1, 0)
    _check_probabilities(plugin, parameters, data, mean, sd)
    _check_draws(plugin, parameters, data, latent, mean, sd, rng)
    _check_moments(plugin, parameters, data[:200], mean[:200], sd, rng)
    if plugin.sized:
        sized = plugin.at_size(parameters, np.full((_ROWS, 1), 3.0))
        _check_probabilities(plugin, sized, plugin.decode(latent, sized), mean, sd)


def _cells(values: Array) -> Cells:
    return Cells(values, np.zeros(values.shape, dtype=bool))


def _typical(plugin: Likelihood, rng: np.random.Generator) -> Array:
    normal = rng.standard_normal((400, 2))
    options = [normal, np.exp(normal), 1 / (1 + np.exp(normal))]
    if plugin.discrete or plugin.labels != "none":
        options = [rng.binomial(top, 0.45, (400, 2)).astype(float) for top in (3, 1)]
    for values in options:
        if plugin.accepts(values).all():
            return values
    raise AssertionError(f"Pass check_likelihood some values that '{plugin.name}' accepts.")


def _check_probabilities(
    plugin: Likelihood, parameters: Parameters, data: Array, mean: Array, sd: Array
) -> None:
    """Likelihood ratios must average 1, and probabilities match the simulated shares."""
    logs = plugin.log_probability(_cells(data), parameters, mean, sd)
    ratio = np.exp(plugin.log_probability(_cells(data), parameters, mean + 0.3 * sd, sd) - logs)
    agree(
        plugin,
        "the mean likelihood ratio",
        ratio.mean(axis=0),
        1,
        5 * ratio.std(axis=0) / _ROWS**0.5,
    )
    for column, log in zip(data.T, logs.T, strict=True):
        _, first, counts = np.unique(column, return_index=True, return_counts=True)
        found, atoms = np.exp(log[first]), counts > 20
        tolerance = 5 * np.sqrt(counts[atoms]) / _ROWS
        agree(plugin, "the probability of a value", found[atoms], counts[atoms] / _ROWS, tolerance)
        if (counts == 1).mean() > 0.99:
            middle = first[counts == 1][_ROWS // 20 : -_ROWS // 20]
            mass = np.trapezoid(np.exp(log[middle]), column[middle])
            agree(plugin, "the integral of its density", mass, len(middle) / _ROWS, 0.025)
    gaps = plugin.log_probability(_cells(np.full_like(data, np.nan)), parameters, mean, sd)
    agree(plugin, "the log probability of a missing cell", gaps, 0, 0)


def _check_draws(
    plugin: Likelihood,
    parameters: Parameters,
    data: Array,
    latent: Array,
    mean: Array,
    sd: Array,
    rng: np.random.Generator,
) -> None:
    """Latent values redrawn given data simulated from them must keep their normal law."""
    gappy = np.where(rng.random(data.shape) < 0.1, np.nan, data)
    seen, encoded = ~np.isnan(gappy), plugin.encode(_cells(gappy), parameters)

    def check_decoding(what: str, values: Array, own: Parameters) -> None:
        decoded = plugin.decode(values, own)[seen]
        agree(
            plugin, f"a value decoded {what}", decoded, data[seen], 1e-8 * (1 + np.abs(data[seen]))
        )

    for _ in range(3):
        latent = plugin.draw_latent(encoded, parameters, latent, mean, sd, rng)
    check_decoding("after draw_latent", latent, parameters)
    standard = (latent - mean) / sd
    agree(plugin, "the latent values' mean", standard.mean(axis=0), 0, 5 / _ROWS**0.5)
    agree(plugin, "the latent values' variance", standard.var(axis=0), 1, 5 * (2 / _ROWS) ** 0.5)
    moved, latent = plugin.update(encoded, parameters, latent, mean, sd, rng)
    check_decoding("after update", latent, moved)
    for far in (-60, 60):
        fresh = plugin.draw_latent(encoded, parameters, 0 * latent, mean + far, sd, rng)
        check_decoding("far in the tail", fresh, parameters)
        logs = plugin.log_probability(_cells(gappy), parameters, mean + far, sd)
        agree(
            plugin,
            "the share of finite log probabilities in the tail",
            np.isfinite(logs).mean(),
            1,
            0,
        )


def _check_moments(
    plugin: Likelihood,
    parameters: Parameters,
    data: Array,
    mean: Array,
    sd: Array,
    rng: np.random.Generator,
) -> None:
    """Moments are derivatives of the log probability, also where each row has its own noise."""
    cells = _cells(np.where(rng.random(data.shape) < 0.1, np.nan, data))
    encoded = plugin.encode(cells, parameters)
    sd = sd * (1 if plugin.fixed_noise else rng.uniform(0.7, 1.4, mean.shape))
    offsets = []
    for moved in (mean, mean + rng.normal(0, 2, mean.shape)):
        expected = numerical_moments(plugin, cells, parameters, moved, sd)
        found = plugin.moments(encoded, parameters, moved, sd) or expected
        agree(plugin, "a latent mean", found.mean, expected.mean, 2e-3)
        agree(plugin, "a latent variance", found.variance, expected.variance, 5e-3)
        offsets.append(found.log_mass - expected.log_mass)
    agree(plugin, "the change of log_mass with the mean", offsets[1], offsets[0], 1e-4)
    refitted = plugin.refit(encoded, parameters, mean, sd)
    gain = (plugin.log_probability(cells, refitted, mean, sd)).sum() - plugin.log_probability(
        cells, parameters, mean, sd
    ).sum()
    agree(plugin, "the log likelihood lost by refit", min(gain, 0), 0, 1e-8)
