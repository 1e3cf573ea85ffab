"""Time latentia beside its peers, in one run, on one thread."""

from validation import bfr_speed, biomarker_speed, glfm_speed
from validation.checks import run

if __name__ == "__main__":
    run(
        __doc__,
        [
            bfr_speed.bfr_published,
            bfr_speed.bfr_ovarian,
            bfr_speed.bfr_large,
            glfm_speed.glfm_sweep,
            glfm_speed.glfm_scaling,
            glfm_speed.glfm_first_use,
            glfm_speed.glfm_time_to_error,
            biomarker_speed.compare,
            biomarker_speed.marker_tables,
        ],
        data="folder of the real data sets",
        bfr_be="folder that holds a copy of BFR.BE; Rscript must be on the PATH",
        glfm="folder that holds a copy of GLFM, whose R package is installed",
    )
