# A Python method of a fit, as an R function.
method <- function(name) {
  function(fit, ...) invoke(name, list(...), check_fit(fit))
}

# The same, for one that returns its table with other values.
table_method <- function(name) {
  function(fit, newdata = NULL, ...) on_rows(name, fit, newdata, ..., same_shape = TRUE)
}

#' Remove batch effects
#'
#' `correct()` moves every batch to the average mean and noise, or to those of the batch
#' `reference`, and leaves covariate effects in.
#' `adapt()` gives a copy of the fit that also knows the new batches among these rows.
#'
#' @param fit A fit from [bfr()].
#' @param newdata Rows like the fitted ones. By default, those.
#' @param ... The `batch` and `covariates` of `newdata`, and any other option; see [options_of()].
#' @returns `correct()` returns a table of the class and orientation that it was given, or a matrix
#'   for a `SummarizedExperiment`.
#' @examplesIf has_latentia()
#' studies <- simulate_studies(150, 60, n_factors = 3, n_batches = 3)
#' x <- studies$X
#' batch <- studies$batch
#' late <- batch == "study3"
#' fit <- bfr(x[!late, ], batch[!late])
#' corrected <- correct(fit)
#'
#' fit <- adapt(fit, x[late, ], batch = batch[late])
#' corrected <- correct(fit, x, batch = batch)
#' @export
correct <- table_method("correct")

#' @rdname correct
#' @export
adapt <- function(fit, newdata, ...) {
  adapted <- on_rows("adapt", fit, newdata, ...)
  adapted$data <- fit[["data"]]
  adapted
}

#' Look into a fit
#'
#' * `patterns()` counts the combinations of features that rows hold.
#' * `predictive()` gives one column's distribution under a pattern.
#' * `credible_interval()` gives the `lower` and `upper` bounds of a quantity of a [bfr()].
#' * `diagnostics()` gives R-hat and effective sample sizes.
#' * `draws()` gives the posterior draws, as arrays of chains by draws by anything else. It needs
#'   Python's `latentia[arviz]`.
#'
#' @param fit A fit from [glfm()] or [cibp()], or for the last three `bfr(method = "gibbs")`.
#' @param ... For `predictive()`, the `column`, the `pattern` and optionally `values`. For
#'   `credible_interval()`, the `quantity` and the `level`.
#' @returns A data frame, or a list of arrays.
#' @examplesIf has_latentia()
#' fit <- glfm(iris, n_sweeps = 200)
#' patterns(fit)
#' predictive(fit, "Species", "feature1")
#' diagnostics(fit)
#'
#' fit <- bfr(scale(mtcars[3:7]), method = "gibbs", n_sweeps = 200)
#' credible_interval(fit, "loadings")
#' @export
patterns <- method("patterns")

#' @rdname patterns
#' @export
predictive <- method("predictive")

#' @rdname patterns
#' @export
credible_interval <- method("credible_interval")

#' @rdname patterns
#' @export
diagnostics <- method("diagnostics")

#' @rdname patterns
#' @export
draws <- method("to_arviz")

#' Compare the subpopulations of a trial
#'
#' `subpopulations()` lists the patterns of features with their patients. `compare()` tests every
#' variable between them, over posterior draws and resamples.
#'
#' @param fit A fit from [cibp()].
#' @param ... Any option, such as `scheme`, `n_bootstrap`, `fdr` and `tests`; see [options_of()].
#' @returns `compare()` returns a list with the matrices `effect_size`, `p_value`, `q_value` and
#'   `significant`, of comparisons by variables.
#' @examplesIf has_latentia()
#' trial <- simulate_trial(n_markers = 20)$table
#' fit <- cibp(trial, arm = "arm", control = "placebo", outcome = "outcome", n_sweeps = 200)
#' subpopulations(fit)
#' compare(fit, "rest", n_bootstrap = 20)
#' @export
compare <- method("compare")

#' @rdname compare
#' @export
subpopulations <- method("subpopulations")

#' Write and read files
#'
#' * `report()` writes a self-contained HTML report.
#' * `write_plot()` saves any of Python's plots, in the format that `path` ends in.
#' * `write_fit()` and `read_fit()` use the file format of Python's `save` and `load`. Unlike
#'   [saveRDS()], it leaves out a [bfr()]'s data, and never holds code.
#' * `read_data()` reads any table that the command line does: text, Excel, SAS, SPSS and more.
#'
#' @param fit Any fit or result.
#' @param path A file name.
#' @param kind Such as `"batches"` or `"outcome"`. The error for a wrong one lists them all.
#' @param ... For `write_plot()`, the `columns` to show.
#'   For `read_fit()`, the `plugins` written in R that the fit used. For `read_data()`:
#'   * `index`: `TRUE` if the first column holds the row names, or the name of the column that does.
#'   * `sheet`: one of a workbook's sheets, or of an XPT file's data sets.
#'   * `encoding`: such as `"cp1252"`, for text that is not UTF-8.
#'   * `labels`: the columns of labels or IDs, which keep their spelling.
#'   * `missing`: further values that stand for a gap, as `c(999, -99)` or `list(age = 999)`.
#' @returns The readers return a fit and a data frame, and the writers `path`, invisibly.
#' @examplesIf has_latentia()
#' fit <- bfr(simulate_studies(100, 60, n_factors = 3, n_batches = 0)$X)
#' report(fit, tempfile(fileext = ".html"))
#' write_plot(fit, tempfile(fileext = ".pdf"), "variance")
#' read_fit(write_fit(fit, tempfile(fileext = ".latentia")))
#' @export
report <- function(fit, path) write_file("report", fit, path)

#' @rdname report
#' @export
write_plot <- function(fit, path, kind = NULL, ...) {
  invoke("plot", list(kind = kind, ..., .path = path.expand(path)), check_fit(fit))
  invisible(path)
}

#' @rdname report
#' @export
write_fit <- function(fit, path) write_file("save", fit, path)

#' @rdname report
#' @export
read_fit <- function(path, ...) invoke("load", list(path.expand(path), ...))

#' @rdname report
#' @export
read_data <- function(path, ...) invoke("read_table", list(path.expand(path), ...))

write_file <- function(name, fit, path) {
  invoke(name, list(path.expand(path)), check_fit(fit))
  invisible(path)
}
