import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from latentia.numerics.survival import kaplan_meier, survival_band


@pytest.mark.filterwarnings("ignore:The confidence interval is undefined")
def test_the_curve_and_its_band_are_those_of_scipy():
    rng = np.random.default_rng(0)
    times, censored = rng.integers(0, 30, 60) * 1.0, rng.random(60) < 0.4
    times[:2], censored[:2] = (0, 40), (False, True)
    expected = stats.ecdf(stats.CensoredData.right_censored(times, censored)).sf
    steps, survival = kaplan_meier(times, censored)
    assert_allclose(steps, [0, *expected.quantiles])
    assert_allclose(survival, [1, *expected.probabilities])
    limits = expected.confidence_interval(method="log-log")
    assert_allclose(survival_band(times, censored), [[1, *end.probabilities] for end in limits])


@pytest.mark.parametrize(
    ("censored", "survival", "upper"),
    [([], [1], 1), ([True, True], [1, 1, 1], 1), ([True, False], [1, 1, 0], np.nan)],
)
def test_no_patients_no_events_and_no_survivors(censored, survival, upper):
    given = np.arange(len(censored)) + 1.0, np.array(censored, dtype=bool)
    assert_allclose(kaplan_meier(*given), [np.arange(len(survival)), survival])
    assert_allclose(survival_band(*given)[1][-1], upper)
