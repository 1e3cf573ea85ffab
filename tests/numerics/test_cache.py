"""The kernel cache, seen from a third party's package in fresh processes."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import latentia.numerics

HEAD = "import numpy as np\nfrom latentia.numerics.jit import inlined, kernel\n"
# Each caller depends on one thing outside its own file, so each must notice that thing alone.
PACKAGE = {
    "constants": "import numpy as np\nSCALE = 1.0\nSHIFT = 1.0\nTABLE = np.full(2000, 1.0)\n",
    "leaf": HEAD + "@kernel\ndef leaf(x): return x * 1.0\n",
    "middle": HEAD + "from leaf import leaf\n@kernel\ndef middle(x): return leaf(x)\n",
    "helper": HEAD + "@inlined\ndef helper(x): return x * 1.0\n",
    "callers": HEAD
    + """
import constants
from constants import SCALE, TABLE
from helper import helper
from middle import middle
@kernel
def through_two_files(x): return middle(x)
@kernel
def through_inlining(x): return helper(x)
@kernel
def imported_constant(x): return x * SCALE
@kernel
def attribute_of_module(x): return x * constants.SHIFT
@kernel
def middle_of_array(x): return x * TABLE[1000]
ALL = through_two_files, through_inlining, imported_constant, attribute_of_module, middle_of_array
""",
}
REPORT = """
print(*(f(1.0) for f in callers.ALL))
print(*(len(f.stats.cache_hits) for f in callers.ALL))
"""
COMPILED, LOADED = [0] * 5, [1] * 5


@pytest.fixture
def folder(tmp_path):
    for name, source in PACKAGE.items():
        (tmp_path / f"{name}.py").write_text(source)
    return tmp_path


def run(folder, before="", after=""):
    """The kernels' results, and which of them came from the cache."""
    code = f"{before}\nimport callers\n{after}\n{REPORT}"
    done = subprocess.run(
        [sys.executable, "-B", "-W", "error", "-c", code],
        cwd=folder,
        env=os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache")},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr) == (0, "")
    return tuple([float(word) for word in line.split()] for line in done.stdout.splitlines())


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_a_change_in_any_callee_or_frozen_constant_is_seen(folder):
    assert run(folder) == ([1] * 5, COMPILED)
    edit(folder / "leaf.py", "1.0", "2.0")
    edit(folder / "helper.py", "1.0", "3.0")
    edit(folder / "constants.py", "SCALE = 1.0\nSHIFT = 1.0", "SCALE = 4.0\nSHIFT = 5.0")
    edit(folder / "constants.py", "2000, 1.0)", "2000, 1.0)\nTABLE[1000] = 6")
    assert run(folder) == ([2, 3, 4, 5, 6], COMPILED)
    assert run(folder) == ([2, 3, 4, 5, 6], LOADED)


def test_an_upgrade_of_the_toolkit_reaches_a_plugin_s_kernels(folder):
    ours = folder / "latentia/numerics"
    shutil.copytree(Path(latentia.numerics.__file__).parent, ours)
    (ours.parent / "__init__.py").touch()
    (folder / "callers.py").write_text(
        HEAD
        + """
from latentia.numerics.lanes import total, zeros
from latentia.numerics.uniforms import uniform
@kernel
def calls_a_kernel(x): return uniform(1, 2)
@kernel
def uses_lanes(x): return total(zeros() + x)
ALL = calls_a_kernel, uses_lanes
"""
    )
    (number, total), _ = run(folder)
    assert run(folder) == ([number, total], [1, 1])
    edit(ours / "uniforms.py", "2.0**-52", "2.0**-53")
    edit(ours / "lanes.py", "builder.fadd(a, b", "builder.fsub(a, b")
    assert run(folder) == ([number / 2, -total], [0, 0])


def flip_a_bit_of_the_constant(content):
    """Where the content holds the float 1.5, so that the code would still run."""
    old, new = bytes.fromhex("000000000000f83f"), bytes.fromhex("000000000000f03f")
    return content.replace(old, new) if old in content else flip_a_bit(content)


def flip_a_bit(content):
    middle = len(content) // 2
    return content[:middle] + bytes([content[middle] ^ 4]) + content[middle + 1 :]


def test_a_damaged_cache_costs_one_recompile_and_heals(folder):
    for name in ("leaf", "helper", "constants"):
        edit(folder / f"{name}.py", "1.0", "1.5")
    run(folder)
    damages = {
        "through_two_files": lambda content: content[: len(content) // 2],
        "through_inlining": lambda content: b"",
        "imported_constant": flip_a_bit_of_the_constant,
        "attribute_of_module": lambda content: b"garbage" * 100,
        "middle_of_array": flip_a_bit,
    }
    for name, damage in damages.items():
        for path in folder.glob(f"cache/*/callers.{name}*"):
            path.write_bytes(damage(path.read_bytes()))
    assert run(folder) == ([1.5] * 5, COMPILED)
    assert run(folder) == ([1.5] * 5, LOADED)


def test_a_full_disk_costs_only_a_recompile(folder):
    pytest.importorskip("resource")
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))"
    assert run(folder, after=full) == ([1] * 5, COMPILED)
    assert run(folder) == ([1] * 5, COMPILED)


def test_a_folder_that_becomes_unwritable_costs_only_a_recompile(folder):
    block = "import shutil; shutil.rmtree('cache'); open('cache', 'w').close()"
    assert run(folder, after=block) == ([1] * 5, COMPILED)


def test_kernels_compile_where_no_folder_can_be_written(folder):
    nowhere = "import numba.core.caching as c; c.CacheImpl._locator_classes = []"
    assert run(folder, before=nowhere) == ([1] * 5, COMPILED)
