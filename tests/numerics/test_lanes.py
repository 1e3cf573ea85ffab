import numba
import numpy as np

from latentia.numerics.lanes import LANES, load, look_up, store, total, zeros


def test_lanes_compute_what_numpy_does_and_write_nothing_else():
    @numba.njit
    def fill(x, flags, result):
        a, on = load(x, (1, 3)), load(flags, 2)
        store(result, 1, max(zeros() + (2 - a) * on / 4, -0.1) + 1 / (a * a + 1))

    rng = np.random.default_rng(0)
    x, flags = rng.normal(2, 1, (2, 12)), rng.integers(2, size=12, dtype=np.uint8)
    fill(x, flags, result := np.zeros(LANES + 2))
    a, on = x[1, 3 : 3 + LANES], flags[2 : 2 + LANES]
    expected = np.maximum((2 - a) * on / 4, -0.1) + 1 / (a * a + 1)
    np.testing.assert_allclose(result, [0, *expected, 0])


def test_a_table_is_read_at_each_lane_s_place():
    @numba.njit
    def summed(table, places):
        return total(look_up(table, min(load(places, 0), 5)))

    table, places = 10.0 ** np.arange(7), np.array([0, 0.9, 1, 3.5, 3, 3, 5, 40])
    assert summed(table, places) == 203_012
