"""Time latentia beside its peers, in one run, on one thread."""

from validation import bfr_speed
from validation.checks import run

if __name__ == "__main__":
    run(
        __doc__,
        [bfr_speed.bfr_published, bfr_speed.bfr_ovarian, bfr_speed.bfr_large],
        data="folder of the real data sets",
        bfr_be="folder that holds a copy of BFR.BE; Rscript must be on the PATH",
    )
