#' Find prognostic and predictive biomarkers in a randomised trial
#'
#' Estimates the treatment effect, overall and in prespecified subgroups. Says which baseline
#' markers are linked to the outcome without treatment, and which change the effect of treatment,
#' at a stated false discovery rate. Predicts each patient's benefit, and says who benefits most.
#'
#' The left side of the formula is the outcome, or `Surv(time, event)`. An ordered factor is
#' ordinal. An event column with a name such as ADaM's `CNSR` is refused unless `event_value` says
#' what it means: write `Surv(AVAL, 1 - CNSR)`. The right side has these terms:
#'
#' * `age`, `log(crp)`, `factor(stage)`: markers. `.` is every column that has no other role and
#'   is in no expression, and `- id` takes one away.
#' * `adjust(age, log(crp))`: covariates that are forced into every model.
#' * `strata(site)`: what stratified the randomisation. These and the covariates are tested as
#'   markers too.
#' * `cluster(id)`: groups of rows that are not independent.
#' * `offset(log(years))`: the time over which a count was taken.
#'
#' @param formula Such as `Surv(months, died) ~ . - id + adjust(age) + strata(site)`. Without a
#'   formula, name the columns with `outcome`, `event`, `markers` and `exclude`.
#' @param data A data frame with a row for each patient, or for each visit with `cluster()`. It may
#'   also come first, as from a pipe.
#' @param arm,control The name of the arm's column, and the label of the controls.
#' @param ... Any option of Python's `find_biomarkers`, such as `fdr`, `horizon`,
#'   `treated = c("low", "high")`, `subgroups = c("sex", "age >= 65")` and `missing = 999`; see
#'   [options_of()].
#' @param subset The rows to analyse, such as `age >= 18`, evaluated in `data` as by [lm()]. A row
#'   for which it is `NA` is left out.
#' @inheritParams bfr
#' @returns A list with the data frames `effects`, `prespecified`, `predictive`, `prognostic`,
#'   `benefit`, `rule`, `features` and `subgroups`, and the rest of Python's attributes.
#'   `trial_model()` fits the [cibp()] of the same markers and outcome.
#' @seealso [predict.latentia_biomarkers()], [confint.latentia_biomarkers()], [report()],
#'   `vignette("biomarkers")`
#' @examplesIf has_latentia()
#' trial <- simulate_trial(400, 20, outcome = "survival")$table
#' found <- find_biomarkers(Surv(outcome, event) ~ . + adjust(m1), trial,
#'   arm = "arm", control = "placebo", subgroups = "m6 > 0"
#' )
#' found
#' head(found$predictive)
#' plot(found, "forest")
#' @export
find_biomarkers <- function(formula = NULL, data = NULL, arm, control, ..., subset = NULL,
                            random_state = new_seed()) {
  call <- substitute(latentia::find_biomarkers(
    formula = formula, data = data, arm = arm, control = control, ..., subset = subset
  ))
  if (!inherits(formula, "formula") && (is.null(data) || inherits(data, "formula"))) {
    call["data"] <- list(call$formula)
    first <- formula
    formula <- data
    data <- first
  }
  if (!is.null(formula) && !inherits(formula, "formula")) {
    fail("formula must be a formula, such as outcome ~ ., not a ", class(formula)[1], ".")
  }
  env <- if (is.null(formula)) parent.frame() else environment(formula)
  args <- trial_arguments(formula, data, list(arm = arm, control = control, ...), call$subset, env)
  found <- fit_model("find_biomarkers", args, random_state)
  found$call <- repeatable(call, formula, random_state)
  found
}

trial_arguments <- function(formula, data, args, subset, env) {
  if (!is.data.frame(data) && !is.matrix(data) && !inherits(data, "DataFrame")) {
    fail("data must be a data frame, with a row for each patient.")
  }
  # A tibble would lose its row numbers to a subset.
  if (!is.data.frame(data) || !is.null(subset)) {
    data <- as.data.frame(data, optional = !is.matrix(data))
  }
  rows <- subset_rows(subset, data, env, args[["missing"]])
  args <- if (is.null(formula)) {
    c(list(trial = data), args)
  } else {
    formula_arguments(formula, data, args, rows)
  }
  if (!is.null(subset)) args$trial <- take_rows(args$trial, rows)
  args
}

# The call that update() changes. It holds neither the formula's environment nor a table that
# do.call() put in it, since saveRDS() would write them out.
repeatable <- function(call, formula, random_state) {
  call["formula"] <- list(`attributes<-`(formula, NULL))
  if (!is.language(call$data)) call$data <- NULL
  call["random_state"] <- list(random_state)
  as.call(Filter(Negate(is.null), as.list(call)))
}

#' @rdname find_biomarkers
#' @param found What `find_biomarkers()` returned.
#' @export
trial_model <- function(found) {
  fit <- invoke("model", list(), check_fit(found))
  fit$data <- list(X = found$data$trial)
  fit
}

#' Intervals, size and refitting of a trial's analysis
#'
#' * `confint()` gives the intervals of the treatment effect, with a row for each scale in
#'   `effects`. Ratios are not logged. The markers' intervals are in [tidy()].
#' * `nobs()` counts the rows that were analysed, which with `cluster()` may be visits.
#' * `update()` repeats the call with changes, and with the same seed. As for [lm()], the data are
#'   looked up by name where `update()` is called. If they are not there, give `data`.
#'
#' @param object What [find_biomarkers()] returned. `nobs()` also takes the three models.
#' @param parm The names or numbers of rows of `effects`. By default, all.
#' @param level Only 0.95.
#' @param formula. Changes to the formula, such as `~ . + adjust(age)`, where `.` is what was there.
#' @param ... For `update()`, the arguments to change. `NULL` removes one.
#' @param evaluate `FALSE` returns the call.
#' @returns A matrix, a number, and a new result.
#' @examplesIf has_latentia()
#' trial <- simulate_trial(300, 20, outcome = "binary")$table
#' found <- find_biomarkers(outcome ~ m1 + m6, trial, arm = "arm", control = "placebo")
#' confint(found)
#' nobs(update(found, ~ . + adjust(m2), subset = m3 > 0))
#' @importFrom stats confint nobs update
#' @export
confint.latentia_biomarkers <- function(object, parm, level = 0.95, ...) {
  if (!isTRUE(all.equal(level, 0.95))) fail("level must be 0.95: a fit holds no other intervals.")
  ends <- as.matrix(needed(object, "effects")[c("ci_low", "ci_high")])
  colnames(ends) <- c("2.5 %", "97.5 %")
  rows <- stats::setNames(seq_len(nrow(ends)), rownames(ends))
  if (!missing(parm)) rows <- rows[parm]
  if (anyNA(rows)) fail("parm must be among ", toString(sQuote(rownames(ends), FALSE)), ".")
  ends[rows, , drop = FALSE]
}

#' @rdname confint.latentia_biomarkers
#' @export
nobs.latentia_fit <- function(object, ...) {
  rows <- object[["scores"]] %||% object[["membership"]] %||% object[["data"]]$X
  nrow(rows) %||% fail("This result has no rows.")
}

#' @rdname confint.latentia_biomarkers
#' @export
update.latentia_biomarkers <- function(object, formula., ..., # nolint: object_name_linter.
                                       evaluate = TRUE) {
  call <- as.list(object[["call"]] %||% fail("This fit does not hold its call. Refit it."))
  if (!missing(formula.)) {
    old <- call[["formula"]] %||% fail("This fit has no formula. Change its arguments by name.")
    call$formula <- updated_formula(old, stats::as.formula(formula.))
  }
  changes <- as.list(substitute(list(...)))[-1]
  if (sum(nzchar(names(changes))) < length(changes)) fail("Name each argument that is to change.")
  call[names(changes)] <- changes
  if (is.null(call[["data"]])) fail("This fit's call does not name its data. Give data.")
  call <- as.call(Filter(Negate(is.null), call))
  if (evaluate) eval(call, parent.frame()) else call
}

# A table that older fits lack.
needed <- function(found, name) {
  found[[name]] %||% fail("An earlier latentia made this fit, without `", name, "`. Refit it.")
}
