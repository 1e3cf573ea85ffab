import numpy as np
import pytest

import latentia_r
from latentia.numerics.survival import survival_band
from latentia_plugins.tests import mann_whitney
from validation import r_statistics
from validation.checks import measure, parser_for

pytestmark = pytest.mark.r


def run(part, seed):
    return measure(part, parser_for("").parse_args(["--seed", str(seed)]))


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize("name", ["two_sample", "regressions", "algorithm_2", "concordance"])
def test_r_gives_the_same(name, seed):
    sheet = run(getattr(r_statistics, name), seed)
    assert sheet.figures
    assert sheet.misses + sheet.not_run == []


def test_an_approximation_where_r_is_exact_is_caught(monkeypatch):
    monkeypatch.setattr(mann_whitney, "_EXACT_IF_BOTH", 0)
    [miss] = run(r_statistics.two_sample, 1).misses
    assert "wilcox.test" in miss


def test_the_survival_band_is_that_of_survfit():
    rng = np.random.default_rng(0)
    times, censored = rng.integers(1, 15, 60) * 1.0, rng.random(60) < 0.3
    times[0], censored[0] = 20, True
    expected = latentia_r.evaluate(
        """with(
          survival::survfit(survival::Surv(times, !censored) ~ 1, conf.type = "log-log"),
          rbind(lower, upper)
        )""",
        times=times,
        censored=censored,
    )
    np.testing.assert_allclose(np.array(survival_band(times, censored))[:, 1:], expected)
