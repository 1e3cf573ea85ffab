import subprocess
import sys

import pytest

JOBS = {
    "BFR": "lt.BFR().fit(np.broadcast_to(0.5, (20_000, 19_000)))",
    "BFR with gaps": "lt.BFR().fit(np.resize([0.5, 1.5, np.nan], (20_000, 2_000)))",
    "GLFM": "lt.GLFM().fit(np.broadcast_to(0.5, (3_000_000, 100)))",
    "find_biomarkers": (
        "lt.find_biomarkers(np.broadcast_to(0.5, (30_000, 20_000)), arm=0, control=0.5, outcome=1)"
    ),
}


@pytest.mark.skipif(sys.platform != "linux", reason="the cap is Linux's")
@pytest.mark.parametrize("job", JOBS)
def test_under_a_cap_a_large_job_is_refused_with_the_memory_it_needs(job):
    code = (
        "import resource; resource.setrlimit(resource.RLIMIT_DATA, (3 * 10**9,) * 2)\n"
        f"import numpy as np, latentia as lt; {JOBS[job]}"
    )
    errors = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    assert "InputError" in errors and "this process may use 3.0 GB" in errors
