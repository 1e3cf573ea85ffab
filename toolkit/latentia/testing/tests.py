"""Check that a statistical test holds its level, finds a real effect, and keeps its contract."""

import numpy as np

from latentia.contracts import Array, Cells, Outcome, OutcomeModel, StatisticalTest, TwoSampleTest
from latentia.contracts.registry import resolve
from latentia.simulate.trials import trial_columns
from latentia.testing.agreement import agree

_CASES = 2000
_MOST_EXCESS = 4 * (0.05 * 0.95 / _CASES) ** 0.5


def check_test(test: StatisticalTest | str) -> None:
    plugin, rng = resolve("test", test), np.random.default_rng(0)
    (_check_model if isinstance(plugin, OutcomeModel) else _check_two_sample)(plugin, rng)


def _check_level(plugin: StatisticalTest, p: Array) -> None:
    agree(plugin, "a p-value", p, 0.5, 0.5)
    agree(
        plugin,
        "the rate of p ≤ 0.05 under the null",
        max(np.mean(p <= 0.05), 0.05),
        0.05,
        _MOST_EXCESS,
    )


def _check_two_sample(plugin: TwoSampleTest, rng: np.random.Generator) -> None:
    first = (np.arange(90) < 30)[:, None] * 1.0

    def data(shift: float, count: int) -> Cells:
        values = rng.standard_normal((90, count)) + shift * first
        values = {"labels": np.digitize(values, [0, 1]), "times": np.exp(values).round(1)}.get(
            plugin.takes, values.round(1)
        )
        censored = (rng.random(values.shape) < 0.2) & (plugin.takes == "times")
        return Cells(np.where(rng.random(values.shape) < 0.1, np.nan, values), censored)

    _check_level(plugin, plugin.p_values(data(0, _CASES), first, 1 - first))
    agree(
        plugin,
        "the power against a large shift",
        np.mean(plugin.p_values(data(2, 50), first, 1 - first) < 0.05),
        1,
        0.1,
    )
    cells, copies = data(0.5, 5), rng.poisson(1, (90, 3))
    together = plugin.p_values(cells, copies * first, copies * (1 - first))
    for r, counts in enumerate(copies.T):
        rows = np.repeat(np.arange(90), counts)
        spelt_out = plugin.p_values(
            Cells(*(part[rows] for part in cells)), first[rows], 1 - first[rows]
        )
        agree(plugin, "the p-value from weights", together[:, r], spelt_out[:, 0], 1e-9)
    agree(
        plugin, "the p-value against an empty group", plugin.p_values(cells, first, 0 * first), 1, 0
    )


def _check_model(plugin: OutcomeModel, rng: np.random.Generator) -> None:
    """An interaction with skewed markers, under 2:1 allocation and, if it can be, unequal noise."""

    def fit(n: int, effect: float, count: int) -> tuple[Array, Array, Array]:
        arm, markers = (np.arange(n) % 3 > 0) * 1, rng.exponential(size=(count, n, 1)) - 1
        signal = 0.4 * arm + effect * arm * markers[0, :, 0]
        table = trial_columns(
            arm, -signal if plugin.outcome == "survival" else signal, plugin.outcome, rng
        )
        values = table["outcome"].to_numpy(float)
        if plugin.outcome == "continuous":
            values = signal + (values - signal) * (2 - arm)
        censored = np.asarray(table.get("event", np.ones(n)) == 0)
        shared = np.column_stack([np.ones(n), arm, 1 - arm])  # collinear on purpose
        return plugin.fit(
            Outcome(values, censored, arm, 0 * arm), shared, markers, markers * arm[:, None]
        )

    _check_level(plugin, np.concatenate([fit(180, 0, _CASES // 20)[2] for _ in range(20)]))
    estimate, error, p = fit(6000, 0.5, 1)
    agree(plugin, "the estimate of a known effect", estimate, 0.5, 4 * error)
    agree(plugin, "the p-value of a large effect", p, 0, 1e-3)
