#' Merge studies by Bayesian factor regression
#'
#' Estimates sparse factors, covariate effects, and each batch's mean and noise together, and
#' learns how many factors there are.
#'
#' @param x A matrix or data frame with samples in rows, and gaps anywhere. Samples may be the
#'   columns of a `SummarizedExperiment`, or of a table whose column names are the IDs of `batch`.
#' @param batch A label for each sample, or a 0/1 matrix with a column for each batch.
#' @param covariates A data frame, matrix or vector. Like `batch`, it is matched to `x` by names if
#'   both have them, and otherwise by position. With a `SummarizedExperiment`, either may name
#'   columns of its `colData`.
#' @param ... Any option of Python's `BFR`, such as `n_factors` (an upper bound), `prior`, `method`,
#'   `types`, `missing` and, for counts, `size_factor`; see [options_of()]. `assay` chooses among a
#'   `SummarizedExperiment`'s assays.
#' @param random_state The seed. By default it is drawn from R's generator, so [set.seed()] works.
#' @returns A list that survives [saveRDS()], with `scores`, `loadings`, `inclusion`, `coef`,
#'   `batch_effects`, `noise_variance` and the rest of Python's attributes. Like [lm()], it keeps
#'   its `data`.
#' @seealso [correct()], [predict.latentia_fit()], [tidy.latentia_fit()], `vignette("bfr")`
#' @examplesIf has_latentia()
#' studies <- simulate_studies(100, 60, n_factors = 3)
#' fit <- bfr(studies$X, batch = studies$batch, covariates = studies$covariates)
#' fit
#' head(fit$loadings)
#' @export
bfr <- function(x, batch = NULL, covariates = NULL, ..., random_state = new_seed()) {
  fit_model("BFR", with_rows(x, batch = batch, covariates = covariates, ...), random_state)
}

#' Choose a factor regression's settings by cross-validation
#'
#' Fits every combination of `candidates` on folds stratified by batch, and refits the best.
#'
#' @inheritParams bfr
#' @param candidates A named list of the values to try, for options of [bfr()].
#' @param ... `batch`, `covariates`, `n_folds`, and options that all candidates share; see
#'   [options_of()].
#' @returns A list with the ranking in `table`, and the `best` fit.
#' @examplesIf has_latentia()
#' studies <- simulate_studies(100, 60, n_factors = 3)
#' choice <- choose_bfr(studies$X, list(prior = c("mom", "gaussian")), batch = studies$batch)
#' tidy(choice)
#' choice$best
#' @export
choose_bfr <- function(x, candidates = NULL, ..., random_state = new_seed()) {
  choice <- fit_model("choose_bfr", with_rows(x, candidates = candidates, ...), random_state)
  choice$best[c("data", "plugins")] <- choice[c("data", "plugins")]
  choice$data <- NULL
  choice
}

#' Relate factors to survival
#'
#' A Cox model on the fitted samples' scores, stratified by batch and cross-validated.
#'
#' @inheritParams bfr
#' @param fit A fit from [bfr()].
#' @param time,event A value for each fitted sample, matched as `batch` is. `time` may instead be a
#'   `Surv` object.
#' @param ... Any other option, such as `event_value` and `n_folds`; see [options_of()].
#' @returns A list with the `concordance`, each sample's held-out `risk`, and the `factors`' hazard
#'   ratios. [predict()] gives the risk of new samples, from their scores.
#' @examplesIf has_latentia()
#' studies <- simulate_studies(150, 60, n_factors = 3)
#' fit <- bfr(studies$X, studies$batch, studies$covariates)
#' related <- survival(fit, time = rexp(150, exp(studies$scores[, 1])), event = rep(1, 150))
#' summary(related)
#' predict(related, fit$scores[1:3, ])
#' @export
survival <- function(fit, time, event, ..., random_state = new_seed()) {
  if (inherits(time, "Surv")) {
    if (attr(time, "type") != "right") fail(right_censored)
    event <- unclass(time)[, "status"]
    time <- unclass(time)[, "time"]
  }
  on_rows(
    name = "survival", fit, newdata = NULL, .time = time, .event = event, ...,
    random_state = random_state
  )
}

#' Find latent features in a table of mixed types
#'
#' `glfm()` fits the general latent feature model to a table with gaps. `cibp()` fits the
#' case-control Indian buffet process: global features, and features that only treated patients
#' hold.
#'
#' @param x A data frame or matrix with a row for each sample. A factor is categorical, and an
#'   ordered factor is ordinal.
#' @param arm,control The name of the arm's column, and the label of the controls.
#' @param ... Any option of Python's `GLFM` or `CIBP`, such as `types = c(stage = "ordinal")`,
#'   `missing = 999`, `prior`, `n_sweeps`, `n_chains`, and for `cibp()` `outcome`, `event` and
#'   `exclude`; see [options_of()].
#' @inheritParams bfr
#' @returns A list that survives [saveRDS()], with `membership`, `weights`, `types` and the rest of
#'   Python's attributes.
#' @seealso [impute()], [patterns()], [compare()], `vignette("glfm")`, `vignette("cibp")`
#' @examplesIf has_latentia()
#' glfm(airquality, n_sweeps = 200)
#'
#' trial <- simulate_trial(n_markers = 20)$table
#' cibp(trial, arm = "arm", control = "placebo", outcome = "outcome", n_sweeps = 200)
#' @export
glfm <- function(x, ..., random_state = new_seed()) {
  fit_model("GLFM", with_rows(x, ...), random_state)
}

#' @rdname glfm
#' @export
cibp <- function(x, arm, control, ..., random_state = new_seed()) {
  fit_model("CIBP", with_rows(x, arm = arm, control = control, ...), random_state)
}

fit_model <- function(name, data, random_state) {
  fit <- invoke(name, c(data, list(random_state = random_state)))
  fit$data <- Filter(Negate(is.null), data)
  fit
}

#' Simulate data with a known truth
#'
#' Studies with batch effects, a table of mixed types with gaps, or a randomised trial.
#'
#' @param ... The sizes, rows first, and any other option of the Python function of the same name;
#'   see [options_of()].
#' @inheritParams bfr
#' @returns A list of the data (`X`, `batch` and `covariates`, or `table`) and the truth.
#' @examplesIf has_latentia()
#' str(simulate_studies(50, 20, n_factors = 2))
#' head(simulate_table(50, 6)$table)
#' simulate_trial(outcome = "binary")$predictive
#' @export
simulate_studies <- function(..., random_state = new_seed()) {
  invoke("simulate_studies", list(..., random_state = random_state))
}

#' @rdname simulate_studies
#' @export
simulate_table <- function(..., random_state = new_seed()) {
  invoke("simulate_table", list(..., random_state = random_state))
}

#' @rdname simulate_studies
#' @export
simulate_trial <- function(..., random_state = new_seed()) {
  invoke("simulate_trial", list(..., random_state = random_state))
}

#' List the options of a function
#'
#' Options and their defaults live in Python alone. This shows them, with their help. Python's
#' `None` is `NULL`, and a dict is a named list or vector.
#'
#' @param name The name of one of this package's functions, such as `"bfr"` or `"compare"`.
#' @returns The text, invisibly.
#' @examplesIf has_latentia()
#' options_of("bfr")
#' @export
options_of <- function(name) {
  text <- invoke("describe", list(as.list(python_names)[[name]] %||% name))
  cat(text, "\n")
  invisible(text)
}

# Where R's name differs from Python's.
python_names <- c(
  bfr = "BFR", glfm = "GLFM", imputer = "Imputer",
  cibp = "CIBP", trial_model = "model", predict = "transform",
  fitted = "reconstruct", draws = "to_arviz", read_fit = "load", write_fit = "save",
  write_plot = "plot", read_data = "read_table"
)
