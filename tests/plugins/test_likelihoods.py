import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import latentia as lt
from latentia.contracts import Cells
from latentia.contracts.registry import discover, resolve
from latentia.encoding.rows import Rows
from latentia.encoding.schema import learn_schema
from latentia.numerics import chunks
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


@pytest.mark.parametrize("factored", [False, True])
def test_a_long_table_is_drawn_in_pieces_that_each_keep_their_own_cells(monkeypatch, factored):
    monkeypatch.setattr(chunks, "_CHUNK_CELLS", 100)
    schema, cells = learn_schema(lt.simulate_table(100, 6, missing=0, random_state=0).table)
    rows, rng = Rows(schema.blocks, cells), np.random.default_rng(0)
    z, weights, latent = rng.integers(2, size=(100, 2)), rng.normal(size=(2, 7)), np.zeros((100, 7))
    mean, sd = ((z, weights), np.ones(7)) if factored else (z @ weights, np.ones((100, 7)))
    moved = rows.draw_latent(latent, rows.parameters, mean, sd, rng, update=True)
    for decoded, block in zip(rows.decode(latent, moved), cells, strict=True):
        np.testing.assert_allclose(decoded, block.values)
