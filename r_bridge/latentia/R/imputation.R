#' Fill the gaps in a table
#'
#' `imputer()` learns from a table of mixed types. `impute()` then gives each gap its best guess:
#' the predictive mean, or the likeliest label. `sample_imputations()` draws `n` completed tables,
#' for multiple imputation with [pool()].
#'
#' @inheritParams correct
#' @inheritParams bfr
#' @param x A data frame or matrix with a row for each sample. For `tidy()` and `plot()`, a fit.
#' @param fit,object A fit from `imputer()` or [glfm()], or for `impute()` also from [bfr()].
#' @param n How many tables.
#' @param long `TRUE` gives one table as `mice::as.mids()` reads it: the rows with their gaps and
#'   then each copy, numbered in `.imp` and `.id`.
#' @param ... For `imputer()`, any option of Python's `Imputer`, such as
#'   `bounds = list(score = c(0, 100))`, `group = "patient"`, `events = c(months = "died")` and
#'   `structural = "cigarettes"`. For the others, such as `quantile`, or the `batch` of `newdata`.
#'   See [options_of()].
#' @returns A fit, whose `errors` say how good the fills are. The table, with its classes, levels
#'   and value labels as they were. A list of such tables.
#' @examplesIf has_latentia()
#' fit <- imputer(airquality)
#' fit$errors
#' head(impute(fit))
#' pool(lapply(sample_imputations(fit, 5), lm, formula = Ozone ~ Temp))
#' @export
imputer <- function(x, ..., random_state = new_seed()) {
  fit_model("Imputer", with_rows(x, ...), random_state)
}

#' @rdname imputer
#' @export
impute <- function(fit, newdata = NULL, ...) on_rows("impute", fit, newdata, ..., same_shape = TRUE)

#' @rdname imputer
#' @export
predict.latentia_imputer <- function(object, newdata = NULL, ...) impute(object, newdata, ...)

#' @rdname imputer
#' @export
sample_imputations <- function(fit, n = NULL, newdata = NULL, ..., long = FALSE) {
  tables <- on_rows(name = "sample_imputations", fit, newdata = newdata, n = n, ..., long = long)
  table <- newdata %||% fit[["data"]]$X
  if (!long) {
    return(lapply(tables, like, table))
  }
  tables <- as.data.frame(tables, optional = TRUE)
  if (is.data.frame(table)) {
    tables[-(1:2)] <- like(tables[-(1:2)], take_rows(as.data.frame(table), tables$.id))
  }
  tables
}

#' Pool the analyses of imputed copies
#'
#' Rubin's rules, with Barnard and Rubin's degrees of freedom.
#'
#' @param results A list with a fitted model for each copy, such as from [lm()], or what `with()`
#'   gives for a `mids` object. Or the estimates: one for each copy, or a matrix of copies by terms.
#' @param variances With estimates, their squared standard errors, in the same shape.
#' @param df The degrees of freedom that the analysis would have without gaps. By default the
#'   models' own, or infinite.
#' @returns A data frame with a row for each term.
#' @examplesIf has_latentia()
#' copies <- sample_imputations(imputer(airquality), 5)
#' pool(lapply(copies, lm, formula = Ozone ~ Temp))
#' @export
pool <- function(results, variances = NULL, df = NULL) {
  if (is.null(variances)) {
    models <- if (inherits(results, "mira")) results$analyses else results
    if (!is.list(models) || is.object(models)) fail("pool takes a list of models, one a copy.")
    estimates <- lapply(models, stats::coef)
    if (length(unique(lapply(estimates, names))) != 1 || !is.numeric(estimates[[1]])) {
      fail("Every copy's model must have the same named coefficients. Else give variances.")
    }
    variances <- do.call(rbind, lapply(models, function(model) {
      diag(as.matrix(stats::vcov(model)))[names(estimates[[1]])]
    }))
    results <- do.call(rbind, estimates)
    df <- df %||% min(unlist(lapply(models, stats::df.residual)), Inf)
  }
  by_term <- function(x) as.data.frame(cbind(estimate = x), optional = TRUE)
  invoke("pool", list(results = by_term(results), variances = by_term(variances), df = df))
}

#' @rdname imputer
#' @export
tidy.latentia_imputer <- function(x, ...) {
  data.frame(column = rownames(x$errors), x$errors, row.names = NULL)
}

#' @rdname imputer
#' @export
plot.latentia_imputer <- function(x, ...) {
  errors <- tidy(x)
  errors <- utils::head(errors[order(-errors$gaps), ], 30)
  errors$column <- factor(errors$column, rev(errors$column))
  ggplot2::ggplot(errors, ggplot2::aes(.data$relative_error, .data$column)) +
    ggplot2::geom_col(fill = "#2166ac", na.rm = TRUE) +
    ggplot2::geom_vline(xintercept = 1) +
    ggplot2::labs(x = "Error on held-out cells, over that of the mean or mode", y = NULL) +
    titled(x)
}
