import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from latentia.numerics.truncated_draws import draw_between, quantiles_between
from latentia.numerics.uniforms import uniform


@pytest.mark.parametrize(
    ("low", "high"),
    [
        (-np.inf, np.inf),
        (-1, 1.2),
        (-0.3, 4),
        (0.2, np.inf),
        (1, 2),
        (1, 3),
        (-np.inf, -40),
        (30, 30.01),
    ],
)
def test_truncated_normal_draws(low, high):
    ends = (np.full((20_000, 1), 5 + 2.0 * end) for end in (low, high))
    draws = draw_between(
        *ends, np.full((20_000, 1), 5.0), np.array([[2.0]]), np.random.default_rng(1)
    )
    assert stats.kstest(draws[:, 0], stats.truncnorm(low, high, 5, 2).cdf).pvalue > 1e-3


@pytest.mark.parametrize("scale", [2, 10, 300])
@pytest.mark.parametrize("one_sided", [False, True])
def test_each_draw_is_the_quantile_of_its_uniform_number(scale, one_sided):
    rng, shape = np.random.default_rng(0), (5000, 1)
    low = rng.normal(0, scale, shape)
    high = low + np.exp(rng.normal(0, 3, shape))
    low[::5], high[::7] = -np.inf, np.inf
    if one_sided:
        high[np.isfinite(low)] = np.inf
    draws = quantiles_between(low, high, np.zeros(shape), np.ones((1, 1)), 1)
    share = np.array([[uniform(1, index)] for index in range(len(low))])
    exact = stats.truncnorm.ppf(np.where(-low < high, 1 - share, share), low, high)
    np.testing.assert_allclose(draws, exact, rtol=1e-11, atol=1e-11)


def test_the_uniform_numbers_are_those_of_splitmix64():
    assert uniform(1234567, 1) == pytest.approx(6457827717110365317 / 2**64, abs=2**-52)


def test_each_row_may_have_its_own_deviation():
    sd, mean = np.exp(np.random.default_rng(0).normal(size=(700, 3))), np.zeros((700, 3))
    standard = quantiles_between(mean, mean + np.inf, mean, np.ones((1, 3)), 5)
    np.testing.assert_allclose(quantiles_between(mean, mean + np.inf, mean, sd, 5), standard * sd)


@given(st.floats(allow_nan=False, allow_infinity=False), st.floats(0, np.inf), st.floats(-1e6, 1e6))
def test_any_interval_gives_a_draw_inside_it(low, width, mean):
    arrays = (np.array([[value]]) for value in (low, low + width, mean))
    assert (
        low <= draw_between(*arrays, np.ones((1, 1)), np.random.default_rng(0))[0, 0] <= low + width
    )
