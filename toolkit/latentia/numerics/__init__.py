"""Numerical kernels that plugins and engines share."""

import numpy as np

# glibc hands freed memory back to the system until it has once seen a block this large. Without
# that, every iteration faults in its temporary arrays afresh, which can take a third of its time.
np.empty(31 << 20, np.uint8)
