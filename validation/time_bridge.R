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
  race(named("fitted"), "fit.reconstruct(X, **design)", fitted(fit))
  python("again = design | dict(batch=s.batch + ' again')")
  again <- paste(s$batch, "again")
  race(
    named("adapt"), "fit.adapt(X, **again)",
    adapt(fit, s$X, batch = again, covariates = s$covariates)
  )
  python("times = np.exp(s.scores[:, 0] + s.scores[:, 1])")
  times <- exp(s$scores[, 1] + s$scores[, 2])
  race(
    named("survival"), "fit.survival(times, times < 2, random_state=0)",
    survival(fit, times, times < 2, random_state = 0)
  )
  path <- tempfile(fileext = ".png")
  python(sprintf("path = %s", deparse(path)))
  race(named("write_plot"), "fit.plot().savefig(path, dpi=200)", write_plot(fit, path))
  race(named("report"), "fit.report(path)", report(fit, path))
  race(named("write_fit"), "fit.save(path)", write_fit(fit, path))
  race(named("read_fit"), "lt.load(path)", read_fit(path))
}

s <- simulate_studies(random_state = 0)
python("s = lt.simulate_studies(random_state=0)")
for (method in c("em", "gibbs")) {
  race(
    paste("bfr,", method),
    sprintf("lt.BFR(method='%s', n_sweeps=100, random_state=0).fit(s.X, batch=s.batch)", method),
    bfr(s$X, s$batch, method = method, n_sweeps = 100, random_state = 0)
  )
}
race(
  "choose_bfr", "lt.choose_bfr(s.X, batch=s.batch, n_jobs=1, random_state=0)",
  choose_bfr(s$X, batch = s$batch, n_jobs = 1, random_state = 0)
)

python("arms = dict(arm='arm', control='placebo', outcome='outcome')")
python("chain = dict(n_sweeps=200, n_chains=1, random_state=0)")
for (n in c(300, 3000)) {
  table <- simulate_table(n, random_state = 0)$table
  trial <- simulate_trial(n, random_state = 0)$table
  python(sprintf("table = lt.simulate_table(%d, random_state=0).table", n))
  python(sprintf("trial = lt.simulate_trial(%d, random_state=0).table", n))
  named <- function(what) sprintf("%s, %d rows", what, n)
  utils::write.csv(trial, path <- tempfile(fileext = ".csv"), row.names = FALSE)
  race(named("read_data"), sprintf("lt.read_table(%s)", deparse(path)), read_data(path))
  race(
    named("glfm"), "fit = lt.GLFM(**chain).fit(table)",
    fit <- glfm(table, n_sweeps = 200, n_chains = 1, random_state = 0)
  )
  race(named("impute"), "fit.impute()", impute(fit))
  race(
    named("cibp"), "fit = lt.CIBP(**chain).fit(trial, **arms)",
    fit <- cibp(
      trial, "arm", "placebo",
      outcome = "outcome", n_sweeps = 200, n_chains = 1, random_state = 0
    )
  )
  race(named("compare"), "fit.compare('rest', n_draws=2)", compare(fit, "rest", n_draws = 2))
  race(
    named("find_biomarkers"), "lt.find_biomarkers(trial, **arms, n_jobs=1, random_state=0)",
    find_biomarkers(outcome ~ ., trial, "arm", "placebo", n_jobs = 1, random_state = 0)
  )
}
