# Print the least CPU time of each call, in Python and from R. Usage: Rscript time_bridge.R RUNS
library(latentia)
runs <- as.integer(commandArgs(trailingOnly = TRUE))
python <- function(code) reticulate::py_run_string(code, convert = FALSE)
python("import warnings, numpy as np, pandas as pd, latentia as lt")
python("warnings.simplefilter('ignore')")

race <- function(what, in_python, in_r) {
  seconds <- function(code) sum(system.time(suppressWarnings(code))[c("user.self", "sys.self")])
  in_r <- substitute(in_r)
  times <- replicate(runs + 1, c(seconds(python(in_python)), seconds(eval(in_r, globalenv()))))
  cat(what, apply(times[, -1], 1, min), sep = "\t")
  cat("\n")
}

for (size in list(c(200, 250), c(1000, 20000))) {
  s <- simulate_studies(size[1], size[2], random_state = 0)
  python(sprintf("s = lt.simulate_studies(%d, %d, random_state=0)", size[1], size[2]))
  python("design = dict(batch=s.batch, covariates=s.covariates)")
  # By columns, as R holds a matrix, and as pandas holds one that it has copied or read.
  python("X = pd.DataFrame(np.asfortranarray(s.X), s.X.index, s.X.columns, copy=False)")
  named <- function(what) sprintf("%s, %d x %d", what, size[1], size[2])
  race(named("bfr"), "fit = lt.BFR().fit(X, **design)", fit <- bfr(s$X, s$batch, s$covariates))
  race(
    named("predict"), "fit.transform(X, **design)",
    predict(fit, s$X, batch = s$batch, covariates = s$covariates)
  )
  race(named("predict, with Python's X by rows"), "fit.transform(s.X, **design)", {
    predict(fit, s$X, batch = s$batch, covariates = s$covariates)
  })
  race(named("correct"), "fit.correct(X, **design)", correct(fit))
  path <- tempfile()
  python(sprintf("path = %s", deparse(path)))
  race(named("report"), "fit.report(path)", report(fit, path))
  race(named("write_fit"), "fit.save(path)", write_fit(fit, path))
  race(named("read_fit"), "lt.load(path)", read_fit(path))
}

table <- simulate_table(random_state = 0)$table
trial <- simulate_trial(random_state = 0)$table
python("table = lt.simulate_table(random_state=0).table")
python("trial = lt.simulate_trial(random_state=0).table")
python("arms = dict(arm='arm', control='placebo', outcome='outcome')")
race("glfm", "fit = lt.GLFM(random_state=0).fit(table)", fit <- glfm(table, random_state = 0))
race("impute", "fit.impute()", impute(fit))
race(
  "cibp", "fit = lt.CIBP(random_state=0).fit(trial, **arms)",
  fit <- cibp(trial, "arm", "placebo", outcome = "outcome", random_state = 0)
)
race("compare", "fit.compare('rest', n_draws=10)", compare(fit, "rest", n_draws = 10))
race(
  "find_biomarkers", "lt.find_biomarkers(trial, **arms, random_state=0)",
  find_biomarkers(outcome ~ ., trial, "arm", "placebo", random_state = 0)
)
