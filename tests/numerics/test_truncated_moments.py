import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.integrate import simpson

from latentia.numerics.truncated_moments import standard_moments


@settings(max_examples=300)
@given(st.floats(-12, 12), st.floats(-3, 1.5) | st.just(np.inf), st.booleans())
def test_moments_match_quadrature(low, log_width, mirrored):
    high = low + 10**log_width
    x = np.linspace(low, min(high, 18), 20_001)
    density = stats.norm.pdf(x)
    mass = simpson(density, x=x)
    mean = simpson(x * density, x=x) / mass
    variance = simpson((x - mean) ** 2 * density, x=x) / mass
    found = standard_moments(-high, -low) if mirrored else standard_moments(low, high)
    expected = -mean if mirrored else mean, variance, np.log(mass)
    assert found == pytest.approx(expected, abs=1e-6)
