"""The compiled kernels that use lanes, against plain NumPy."""

import os
import subprocess
import sys

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from latentia.glfm.sampler.sums import count_holders, select_columns
from latentia.numerics.lanes import LANES

SWEEPS = """
import sys
import numpy as np
import latentia as lt
from latentia.glfm.sampler import sweep
from validation.glfm_cases import at_truth

states = []
for n_rows, n_columns, n_features in [(8, 6, 1), (40, 7, 7), (90, 6, 2), (30, 12, 17)]:
    truth = lt.simulate_table(n_rows, n_columns, n_features, kinds=["real"], random_state=0)
    model, state, rng = at_truth(truth)
    for _ in range(8):
        sweep.sweep(model, state, rng, collapse=True)
        states += [state.z, state.latent.copy()]
np.savez(sys.argv[1], *states)
"""


@given(
    arrays(np.uint8, st.tuples(st.integers(0, 20), st.integers(1, 20)), elements=st.integers(0, 1)),
    st.data(),
)
def test_columns_are_selected_and_counted(z, data):
    columns = np.array(data.draw(st.lists(st.integers(0, z.shape[1] - 1), max_size=20)), np.intp)
    padding = -len(columns) % LANES
    expected = np.pad(z[:, columns], [(0, 0), (0, padding)])
    selected = select_columns(z, columns, len(columns) + padding)
    np.testing.assert_array_equal(selected, expected)
    np.testing.assert_array_equal(count_holders(selected), expected.sum(axis=0))


def test_the_sampler_takes_the_same_steps_as_plain_python(tmp_path, pytestconfig):
    """Without the compiler, lanes are NumPy arrays and every index is checked."""
    for name, disabled in [("compiled", "0"), ("plain", "1")]:
        subprocess.run(
            [sys.executable, "-c", SWEEPS, tmp_path / name],
            cwd=pytestconfig.rootpath,
            env=os.environ | {"NUMBA_DISABLE_JIT": disabled},
            check=True,
        )
    with np.load(tmp_path / "compiled.npz") as compiled, np.load(tmp_path / "plain.npz") as plain:
        assert len(compiled) == 64
        for key in compiled:
            np.testing.assert_allclose(compiled[key], plain[key], atol=1e-9)
