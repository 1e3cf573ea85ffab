"""Each lane operation's compiled code against its plain version, which `py_func` runs."""

import operator
from functools import cache

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy.special import log_ndtr

from latentia.numerics.lanes import LANES, load, look_up, maximum, minimum, store, total, zeros
from latentia.numerics.truncated_moments import lanes_below

OPERATIONS = [operator.add, operator.sub, operator.mul, operator.truediv, maximum, minimum]


def vectors(elements=None):
    return arrays(float, LANES, elements=elements)


@st.composite
def array_and_index(draw, dtype, ndim):
    """Any length from one vector on, and any start that leaves room for a vector."""
    leading = draw(array_shapes(min_dims=ndim - 1, max_dims=ndim - 1, max_side=3))
    length = draw(st.integers(LANES, 4 * LANES))
    first = draw(st.sampled_from([int, np.uintp]))(draw(st.integers(0, length - LANES)))
    index = (*(draw(st.integers(0, side - 1)) for side in leading), first)
    return draw(arrays(dtype, (*leading, length), fill=st.nothing())), index if leading else first


def assert_same_writes(kernel, target, *arguments):
    compiled, plain = target.copy(), target.copy()
    kernel(compiled, *arguments)
    with np.errstate(all="ignore"):
        kernel.py_func(plain, *arguments)
    np.testing.assert_array_equal(compiled, plain)


@numba.njit
def copy(target, target_index, source, source_index):
    store(target, target_index, load(source, source_index))


@pytest.mark.parametrize("ndim", [1, 2, 3])
@pytest.mark.parametrize("dtype", [np.float64, np.uint8])
@given(st.data())
def test_loads_and_stores(dtype, ndim, data):
    target, source = (data.draw(array_and_index(kind, ndim)) for kind in (float, dtype))
    assert_same_writes(copy, *target, *source)


@pytest.mark.parametrize("source", [np.zeros(LANES, np.float32), np.zeros(2 * LANES)[::2]])
def test_an_array_that_would_be_misread_is_refused(source):
    with pytest.raises(numba.TypingError):
        copy(np.zeros(LANES), 0, source, 0)


@cache
def applying(operation):
    @numba.njit
    def apply(result, a, b, scalar):
        store(result, (0, 0), operation(load(a, 0), load(b, 0)))
        store(result, (1, 0), operation(load(a, 0), scalar))
        store(result, (2, 0), operation(scalar, load(b, 0)))
        store(result, (3, 0), operation(load(a, 0), zeros()))

    return apply


@pytest.mark.parametrize("operation", OPERATIONS)
@given(vectors(), vectors(), st.floats() | st.integers(-(2**53), 2**53))
def test_arithmetic_with_lanes_and_scalars(operation, a, b, scalar):
    assert_same_writes(applying(operation), np.zeros((4, LANES)), a, b, scalar)


@numba.njit
def gather(result, table, places):
    store(result, 0, look_up(table, load(places, 0)))


@given(arrays(float, st.integers(1, 40), fill=st.nothing()), vectors(st.floats(0, 0.999)))
def test_looking_up(table, shares):
    assert_same_writes(gather, np.zeros(LANES), table, shares * len(table))


@numba.njit
def summed(values):
    return total(load(values, 0))


@given(vectors(st.integers(-(2**40), 2**40)))
def test_the_total(values):
    """Whole numbers have one sum in any order."""
    assert summed(values) == summed.py_func(values)


@numba.njit
def normal_tail(x):
    result = np.empty((2, LANES))
    log_mass, ratio = lanes_below(load(x, 0))
    store(result, (0, 0), log_mass)
    store(result, (1, 0), ratio)
    return result


@given(vectors(st.floats(-40, 40)))
def test_the_tabled_normal_tail(x):
    ratio = np.exp(-(x**2) / 2 - log_ndtr(x)) / np.sqrt(2 * np.pi)
    np.testing.assert_allclose(normal_tail(x), [log_ndtr(x), ratio], rtol=1e-8, atol=1e-8)
