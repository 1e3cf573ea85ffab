"""Check a prior's closed forms against numerical integration of its own density."""

import numpy as np

from latentia.contracts import Array, Prior, Scales
from latentia.contracts.registry import resolve
from latentia.testing.agreement import agree

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(12)
_DRAWS = 4000


def check_prior(
    prior: Prior | str, *, a: Array | None = None, b: Array | None = None, log_odds: float = -1.0
) -> None:
    """Check the density, posterior, EM update and draws, under the prior's default scales.

    Each pair of `a` and `b` is one case. By default they run from almost no data to 40 standard
    errors from zero.
    """
    plugin: Prior = resolve("prior", prior)
    if a is None or b is None:
        a, z = (grid.ravel() for grid in np.meshgrid([0.5, 30, 4e3], [-40, -3, 0, 0.5, 2, 9]))
        b = z * np.sqrt(a)
    a, b = np.array(a, dtype=float), np.array(b, dtype=float)
    a.flags.writeable = b.flags.writeable = False  # a prior must leave its arguments alone
    scales = plugin.default_scales()
    if plugin.proper:
        m, weights = _grid(0, 1e3)
        total = weights @ np.exp(plugin.log_density(m, scales, log_odds))
        agree(plugin, "log_density's integral", total, 1, 1e-4)
    _check_posterior(plugin, a, b, scales, log_odds)
    _check_em(plugin, a, b, scales, log_odds)
    _check_draws(plugin, a, b, scales, log_odds)
    posterior = plugin.posterior(a, b, scales, log_odds)
    for learned in (plugin.start_scales(a, b), plugin.update_scales(a, posterior, scales)):
        if set(learned) != set(scales) or not np.isfinite(list(learned.values())).all():
            raise AssertionError(f"The prior '{plugin.name}' learned the scales {learned}.")


def _grid(centre: float, error: float) -> tuple[Array, Array]:
    """Gauss–Legendre panels: fine near zero, where spikes are, and from there to past `centre`."""
    reach = abs(centre) + 12 * error
    near = np.geomspace(1e-9 * min(error, 1), reach, 150)
    span = np.arange(min(centre, 0) - 12 * error, max(centre, 0) + 12 * error, error / 2)
    edges = np.unique(np.concatenate([-near, [0], near, span]))
    half = np.diff(edges)[:, None] / 2
    return (edges[:-1, None] + half * (1 + _NODES)).ravel(), (half * _WEIGHTS).ravel()


def _check_posterior(prior: Prior, a: Array, b: Array, scales: Scales, log_odds: float) -> None:
    exact = np.empty((4, len(a)))
    for case, (curvature, pull) in enumerate(zip(a, b, strict=True)):
        m, weights = _grid(pull / curvature, curvature**-0.5)
        log_mass = prior.log_density(m, scales, log_odds) + m * (pull - curvature * m / 2)
        mass = weights * np.exp(log_mass - log_mass.max())
        share = mass / mass.sum()
        mean = share @ m
        slab = share @ prior.inclusion(m, scales, log_odds)
        exact[:, case] = mean, share @ (m - mean) ** 2, slab, np.log(mass.sum()) + log_mass.max()
    found = prior.posterior(a, b, scales, log_odds)
    tolerances = 1e-6 * np.sqrt(exact[1]), 1e-6 * exact[1], 1e-7, 1e-7 + 1e-11 * np.abs(exact[3])
    for name, got, wanted, tolerance in zip(found._fields, found, exact, tolerances, strict=False):
        if np.shape(got) != a.shape:
            raise AssertionError(f"The prior '{prior.name}' gives a {name} of the wrong shape.")
        agree(prior, f"the posterior {name}", got, wanted, tolerance)


def _check_em(prior: Prior, a: Array, b: Array, scales: Scales, log_odds: float) -> None:
    """Extreme odds expose the spike and the slab, whose average the update must maximise."""
    for included in (0.03, 0.5, 0.97) if prior.sparse else (1.0,):
        inclusion = np.full_like(a, included)
        update = prior.em_update(a, b, inclusion, scales)
        for curvature, pull, found in zip(a, b, update, strict=True):
            error = curvature**-0.5
            rivals = _grid(pull / curvature, error)[0]
            m = np.concatenate([[found, found - 1e-4 * error, found + 1e-4 * error], rivals])
            with np.errstate(divide="ignore"):
                spike, slab = (prior.log_density(m, scales, odds) for odds in (-np.inf, np.inf))
            value = m * (pull - curvature * m / 2) + included * slab
            if included < 1:
                value += (1 - included) * spike
            slack = 1e-10 + 1e-13 * abs(value.max())
            agree(prior, "the value that em_update reaches", value[0], value.max(), slack)
        if prior.quadratic:
            ridge = b / (a + prior.penalty(inclusion, scales))
            agree(
                prior, "em_update, given the penalty,", update, ridge, 1e-9 * np.abs(ridge) + 1e-300
            )


def _check_draws(prior: Prior, a: Array, b: Array, scales: Scales, log_odds: float) -> None:
    def draw() -> tuple[Array, Array]:
        rng = np.random.default_rng(0)
        return prior.draw(a.repeat(_DRAWS), b.repeat(_DRAWS), scales, log_odds, rng)

    m, slab = (values.reshape(len(a), _DRAWS) for values in draw())
    agree(prior, "a draw repeated with the same generator", draw()[0], m.ravel(), 0)
    exact = prior.posterior(a, b, scales, log_odds)
    squares = (m - exact.mean[:, None]) ** 2
    # Five standard errors. The floors allow for a rare component that the draws may have missed.
    for name, found, wanted, spread in (
        ("mean", m, exact.mean, exact.variance),
        ("variance", squares, exact.variance, squares.var(axis=1) + 4 * exact.variance**2),
        ("inclusion", slab, exact.inclusion, exact.inclusion * (1 - exact.inclusion) + 1 / _DRAWS),
    ):
        agree(prior, f"the draws' {name}", found.mean(axis=1), wanted, 5 * np.sqrt(spread / _DRAWS))
