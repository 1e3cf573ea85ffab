"""The R package, installed from a tarball, beside Python in another process."""

import re
from pathlib import Path

import pandas as pd
import pytest

import latentia as lt

pytestmark = [pytest.mark.r, pytest.mark.filterwarnings("ignore::latentia.LatentiaWarning")]
ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    ("page", "finding"), [("README.md", "predictive markers at"), ("docs/r.md", "Found 10 factors")]
)
def test_the_r_examples_run_outside_the_checkout(page, finding, rscript, tmp_path):
    code = re.findall(r"```r\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert finding in rscript("".join(code), tmp_path)


BOTH_WAYS = """
library(latentia)
x <- as.matrix(read.csv("x.csv", row.names = 1))
meta <- read.csv("meta.csv", row.names = 1)
trial <- read.csv("trial.csv")
fits <- suppressWarnings(list(
  bfr = bfr(x, meta$batch, meta["dose"], random_state = 3),
  glfm = glfm(trial, n_sweeps = 30, random_state = 3),
  cibp = cibp(trial, "arm", "placebo", n_sweeps = 30, random_state = 3),
  found = find_biomarkers(Surv(outcome, event) ~ ., trial, "arm", "placebo", random_state = 3)
))
fits$comparison <- compare(fits$cibp, "rest", n_draws = 2, n_bootstrap = 3)
for (name in names(fits)) {
  write_fit(fits[[name]], paste0(name, ".r"))
  theirs <- tidy(read_fit(paste0(name, ".python")))
  stopifnot(nrow(theirs) > 0, all.equal(theirs, tidy(fits[[name]]), tolerance = 1e-9))
}
theirs <- correct(read_fit("bfr.python"), x, batch = meta$batch, covariates = meta["dose"])
stopifnot(all.equal(theirs, correct(fits$bfr)))
"""


def test_a_seed_gives_the_same_numbers_and_files_open_in_both(studies, rscript, tmp_path):
    X, meta = studies.X.round(4), studies.covariates.round(4).join(studies.batch)
    trial = lt.simulate_trial(150, 20, outcome="survival", missing=0.05, random_state=0).table
    trial, arms = trial.round(4), {"arm": "arm", "control": "placebo"}
    X.to_csv(tmp_path / "x.csv")
    meta.to_csv(tmp_path / "meta.csv")
    trial.to_csv(tmp_path / "trial.csv", index=False)
    cibp = lt.CIBP(n_sweeps=30, random_state=3).fit(trial, **arms)
    found = lt.find_biomarkers(trial, **arms, outcome="outcome", event="event", random_state=3)
    bfr = lt.BFR(random_state=3).fit(X, batch=meta["batch"], covariates=meta[["dose"]])
    fits = {
        "bfr": (bfr, "loadings_"),
        "glfm": (lt.GLFM(n_sweeps=30, random_state=3).fit(trial), "weights_"),
        "cibp": (cibp, "weights_"),
        "comparison": (cibp.compare("rest", n_draws=2, n_bootstrap=3), "p_value"),
        "found": (found, "predictive"),
    }
    for name, (fit, _) in fits.items():
        fit.save(tmp_path / f"{name}.python")
    rscript(BOTH_WAYS, tmp_path)
    for name, (fit, table) in fits.items():
        from_r = getattr(lt.load(tmp_path / f"{name}.r"), table)
        pd.testing.assert_frame_equal(from_r, getattr(fit, table), rtol=1e-9, atol=1e-12)


def test_rpy2_shares_the_session_when_r_started_python(rscript, tmp_path):
    code = """
    twice <- function(x) 2 * x
    cat(reticulate::py_eval("__import__('latentia_r').call('twice', 21)"))
    """
    assert rscript(code, tmp_path) == "42"


OLD_FIT = """
library(latentia)
found <- read_fit("old.latentia")
print(summary(found))
stopifnot(nrow(tidy(found)) == 18, nrow(glance(found)) == 1, nobs(found) == 150)
invisible(capture.output(print(found), ggplot2::ggplot_build(plot(found))))
for (use in expression(confint(found), tidy(found, "effects"), plot(found, "f"), update(found))) {
  stopifnot(endsWith(tryCatch(eval(use), latentia_input_error = conditionMessage), "Refit it."))
}
"""


def test_a_fit_without_effects_prints_and_asks_for_a_refit(rscript, tmp_path):
    (ROOT / "tests/fixtures/format-1/biomarkers.latentia").copy(tmp_path / "old.latentia")
    assert "Selected markers" in rscript(OLD_FIT, tmp_path)
