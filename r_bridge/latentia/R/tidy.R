#' Tidy a fit into data frames
#'
#' * `tidy()` has a row for each loading, weight, test of a marker, or comparison of a variable.
#' * `glance()` has one row, of every single number or flag in the fit.
#' * `augment()` adds each sample's scores or feature probabilities to its row, as `.factor1`,
#'   `.feature1` and so on. A row that was left out of the fit gets `NA`.
#'
#' @param x A fit or result.
#' @param component For [find_biomarkers()]: the tests of the `"markers"`, the treatment's
#'   `"effects"` on each scale, or its effect in the `"prespecified"` subgroups. A ratio's
#'   `std.error` is that of its logarithm.
#' @param data A data frame of the fitted samples, such as their metadata. By default, the data.
#' @param newdata New rows, in place of `data`.
#' @param ... For `augment()`, the `batch` and `covariates` of `newdata`.
#' @returns A data frame.
#' @examplesIf has_latentia()
#' fit <- glfm(iris, n_sweeps = 200)
#' head(tidy(fit))
#' glance(fit)
#' head(augment(fit))
#' @export
tidy.latentia_fit <- function(x, ...) {
  long(c("feature", "term"), estimate = x$weights)
}

#' @export
tidy.latentia_bfr <- function(x, ...) {
  long(c("variable", "factor"), estimate = x$loadings, inclusion = x$inclusion)
}

#' @export
tidy.latentia_comparison <- function(x, ...) {
  table <- long(c("comparison", "variable"),
    estimate = x$effect_size, p.value = x$p_value, q.value = x$q_value, significant = x$significant
  )
  cbind(table, scale = unname(x$effect_kind[table$variable]))
}

#' @export
tidy.latentia_choice <- function(x, ...) x$table

#' @export
tidy.latentia_survival <- function(x, ...) {
  tidy_names(data.frame(factor = rownames(x$factors), x$factors, row.names = NULL))
}

#' @rdname tidy.latentia_fit
#' @export
tidy.latentia_biomarkers <- function(x, component = c("markers", "effects", "prespecified"), ...) {
  tidy_names(switch(match.arg(component),
    markers = marker_tests(x),
    effects = {
      effects <- needed(x, "effects")
      names(effects)[names(effects) == "standard_error"] <- "std.error"
      data.frame(scale = rownames(effects), effects, row.names = NULL)
    },
    prespecified = needed(x, "prespecified")
  ))
}

# Both tables of markers, with NA in a column that only the other has.
marker_tests <- function(found) {
  columns <- union(names(found$predictive), names(found$prognostic))
  do.call(rbind, lapply(c("predictive", "prognostic"), function(role) {
    table <- found[[role]]
    table[setdiff(columns, names(table))] <- NA
    data.frame(marker = rownames(table), role = role, table[columns], row.names = NULL)
  }))
}

#' @rdname tidy.latentia_fit
#' @export
glance.latentia_fit <- function(x, ...) {
  is_single <- function(part) is.vector(part) && !is.character(part) && !is.list(part)
  parts <- Filter(function(part) is_single(part) && length(part) == 1 && is.null(names(part)), x)
  parts$objective <- utils::tail(x[["objective"]], 1)
  parts$nobs <- nrow(x[["scores"]] %||% x[["membership"]])
  parts$n_significant <- if (!is.null(x[["significant"]])) sum(x$significant)
  for (role in intersect(c("predictive", "prognostic"), names(x))) {
    parts[[paste0("n_", role)]] <- sum(x[[role]]$selected)
  }
  tidy_names(data.frame(c(x[["treatment_effect"]], parts)))
}

#' @export
glance.latentia_choice <- function(x, ...) x$table[1, ]

#' @rdname tidy.latentia_fit
#' @export
augment.latentia_fit <- function(x, data = NULL, newdata = NULL, ...) {
  lacks_benefit <- inherits(x, "latentia_biomarkers") && is.null(x[["benefit"]])
  scores <- if (lacks_benefit) predict.latentia_fit(x, newdata) else stats::predict(x, newdata, ...)
  if (is.data.frame(scores)) { # a trial's benefit
    benefit <- stats::setNames(scores, c("benefit", "benefit_low", "benefit_high"))
    scores <- cbind(if (is.null(newdata)) x$membership, as.matrix(benefit))
  }
  if (!is.matrix(scores)) scores <- cbind(risk = scores)
  given <- if (is.null(newdata)) x[["data"]] else with_rows(newdata, ...)
  data <- data %||% given$.meta %||% given$X %||% given$trial %||% scores[, 0]
  if (!is.null(rownames(scores)) && identical(colnames(data), rownames(scores))) data <- t(data)
  if (!is.data.frame(data)) data <- as.data.frame(data, optional = !is.null(colnames(data)))
  by_id <- is.character(ids(data)) && !is.null(rownames(scores)) && !anyDuplicated(rownames(scores))
  if (by_id || nrow(data) != nrow(scores)) {
    labels <- rownames(scores) %||% seq_len(nrow(scores))
    if (!all(labels %in% rownames(data))) fail("data must have a row for each fitted sample.")
    scores <- scores[match(rownames(data), labels), , drop = FALSE]
  }
  for (name in colnames(scores)) data[[paste0(".", name)]] <- unname(scores[, name])
  data
}

# Matrices of one shape, with a row for each cell.
long <- function(axes, ...) {
  first <- as.matrix(..1)
  labels <- lapply(1:2, function(axis) {
    (dimnames(first)[[axis]] %||% as.character(seq_len(dim(first)[axis])))[slice.index(first, axis)]
  })
  data.frame(stats::setNames(labels, axes), lapply(list(...), function(x) c(as.matrix(x))))
}

tidy_names <- function(table) {
  usual <- c(
    hazard_ratio = "estimate", ci_low = "conf.low", ci_high = "conf.high", p_value = "p.value",
    q_value = "q.value"
  )
  known <- names(table) %in% names(usual)
  names(table)[known] <- usual[names(table)[known]]
  table
}

#' @importFrom generics tidy
#' @export
generics::tidy

#' @importFrom generics glance
#' @export
generics::glance

#' @importFrom generics augment
#' @export
generics::augment
