import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.polynomial.legendre import leggauss
from scipy.special import log_ndtr

import latentia as lt
from latentia.contracts import Cells
from latentia.contracts.registry import discover, resolve
from latentia.encoding.rows import Rows
from latentia.encoding.schema import learn_schema
from latentia.numerics import chunks
from latentia.testing import check_likelihood
from latentia_plugins.likelihoods import categorical_kernel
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


def test_a_long_table_keeps_one_encoding_and_has_the_moments_of_a_short_one(monkeypatch):
    schema, cells = learn_schema(lt.simulate_table(100, 6, random_state=0).table)
    rng = np.random.default_rng(0)
    mean, sd = rng.normal(size=(100, 7)), rng.uniform(0.5, 2, (100, 7))
    short, long = Rows(schema.blocks, cells), Rows(schema.blocks, cells)
    expected = short.moments(short.parameters, mean, sd)
    monkeypatch.setattr(chunks, "_CHUNK_CELLS", 100)
    for update in (False, True):
        long.draw_latent(mean.copy(), long.parameters, mean, sd, rng, update, gaps_drawn=update)
    long.refit(long.parameters, mean, sd)
    for found, wanted in zip(long.moments(long.parameters, mean, sd), expected, strict=True):
        np.testing.assert_allclose(found, wanted)
    assert len(long._split) > 1
    for _, piece in long._split:
        assert sorted([*long._encodings, *piece._encodings]) == list(range(6))


@given(
    st.lists(st.integers(1, 9), min_size=1, max_size=3),
    st.sampled_from([8, 24, 40]),
    st.integers(0, 2**32),
)
def test_the_compiled_categorical_moments_equal_the_plain_ones(widths, n_nodes, seed):
    rng, widths = np.random.default_rng(seed), np.array(widths)
    codes = rng.integers(-1, widths + 1, (3, len(widths)), dtype=np.int32)
    arguments = codes, widths, rng.normal(0, 3, (3, widths.sum())), *leggauss(n_nodes)
    with pytest.MonkeyPatch.context() as patch:
        compiled = categorical_kernel.utility_moments(*arguments)
        patch.setattr(categorical_kernel, "_exp", np.exp)
        patch.setattr(categorical_kernel, "lanes_below", plain_normal_tail)
        plain = categorical_kernel.utility_moments.py_func(*arguments)
    for found, expected in zip(compiled, plain, strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-6)


def plain_normal_tail(x):
    return log_ndtr(x), np.exp(-(x**2) / 2 - log_ndtr(x)) / np.sqrt(2 * np.pi)
