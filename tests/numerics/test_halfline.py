import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.integrate import cumulative_trapezoid, simpson

from latentia.numerics import halfline


def on_grid(u, power):
    t = np.linspace(max(u - 12, 0), max(u, 0) + min(12, 60 / max(-u, 1)), 20_001)
    exponent = u * t - t * t / 2
    return t, t**power * np.exp(exponent - exponent.max()), exponent.max()


@given(st.floats(-12, 12) | st.floats(-1e4, 300), st.sampled_from([0, 2]))
def test_moments_match_quadrature(u, power):
    t, density, shift = on_grid(u, power)
    mass = simpson(density, x=t)
    mean = simpson(t * density, x=t) / mass
    variance = simpson((t - mean) ** 2 * density, x=t) / mass
    found = np.ravel(halfline.moments(np.array([u]), power))
    assert found == pytest.approx([np.log(mass) + shift, mean, variance], rel=1e-7, abs=0)


@pytest.mark.parametrize("power", [0, 2])
@pytest.mark.parametrize("u", [-500.0, -2.0, 0.0, 1.0, 50.0])
def test_draws_follow_the_density(u, power):
    t, density, _ = on_grid(u, power)
    cdf = cumulative_trapezoid(density, t, initial=0)
    draws = halfline.draw(np.full(20_000, u), power, np.random.default_rng(1))
    assert stats.kstest(draws, lambda x: np.interp(x, t, cdf / cdf[-1])).pvalue > 1e-3
