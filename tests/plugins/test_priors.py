import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from latentia.contracts.registry import discover, resolve
from latentia.testing import check_prior

PRIORS = [offer.plugin.name for offer in discover().offers if offer.kind == "prior"]


@pytest.mark.parametrize("name", PRIORS)
def test_built_ins_keep_the_contract(name):
    check_prior(name)


@pytest.mark.parametrize("name", PRIORS)
@settings(max_examples=25)
@given(st.floats(-2, 7), st.floats(-6, 6) | st.floats(-300, 300), st.floats(-12, 6))
def test_closed_forms_hold_far_into_the_tails(name, log_a, z, log_odds):
    a = np.array([10**log_a])
    check_prior(name, a=a, b=z * np.sqrt(a), log_odds=log_odds)


@pytest.mark.parametrize(
    ("name", "spike", "slab"),
    [
        ("spike_slab", 0.026032, 0.852645),
        ("mom", 0.026032, 0.284215),
        ("laplace", 0.105559, 0.9473),
        ("laplace_mom", 0.105559, 0.386732),
    ],
)
def test_default_scales_are_the_published_ones(name, spike, slab):
    expected = pytest.approx({"spike": spike, "slab": slab}, rel=2e-5)
    assert resolve("prior", name).default_scales() == expected
