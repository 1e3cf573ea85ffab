import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from latentia.contracts import Cells
from latentia.contracts.registry import discover, resolve
from latentia.testing import check_likelihood
from latentia_plugins.likelihoods.count import Count
from latentia_plugins.likelihoods.positive import Positive


@pytest.mark.parametrize(
    "name", [o.plugin.name for o in discover().offers if o.kind == "likelihood"]
)
def test_built_ins_keep_the_contract(name):
    check_likelihood(name)


def test_a_heap_at_zero_keeps_it_too():
    check_likelihood("positive", np.maximum(np.random.default_rng(0).normal(size=(300, 2)), 0))


@pytest.mark.parametrize(
    ("base", "method", "spoil", "complaint"),
    [
        (Count, "decode", lambda x: x + 1, "probability of a value|likelihood ratio"),
        (Count, "draw_latent", lambda y: y + 0.3, "after draw_latent"),
        (Positive, "log_slope", lambda slope: slope + 0.1, "integral"),
    ],
)
def test_the_check_catches_mistakes(base, method, spoil, complaint):
    plugin = base()
    setattr(plugin, method, lambda *arguments: spoil(getattr(base(), method)(*arguments)))
    with pytest.raises(AssertionError, match=complaint):
        check_likelihood(plugin)


@given(st.lists(st.floats(-8, 8), min_size=1, max_size=6))
def test_the_probabilities_of_labels_sum_to_one(means):
    codes = np.arange(len(means) + 1.0)[:, None]
    cells, plugin = Cells(codes, codes < 0), resolve("likelihood", "categorical")
    logs = plugin.log_probability(cells, plugin.learn(cells), np.tile(means, (len(codes), 1)), None)
    assert np.exp(logs).sum() == pytest.approx(1, abs=1e-4)
