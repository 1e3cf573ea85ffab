import platform
import subprocess
import sys

import pytest

# glibc maps a large block by itself, until the process has freed one that is larger.
PROBE = """
import ctypes
import numpy as np

class Usage(ctypes.Structure):
    _fields_ = [(f"field{i}", ctypes.c_size_t) for i in range(10)]

usage = ctypes.CDLL(None).mallinfo2
usage.restype = Usage
import latentia.numerics

mapped_blocks = usage().field3
block = np.empty(24 << 20, np.uint8)
print(usage().field3 - mapped_blocks)
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="reads glibc's statistics")
def test_importing_leaves_the_allocator_as_it_was():
    assert subprocess.check_output([sys.executable, "-c", PROBE], text=True) == "1\n"
