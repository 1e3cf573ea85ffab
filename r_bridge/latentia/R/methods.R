#' Summarise and predict from a fit
#'
#' * `predict()` gives each row's factor scores or feature probabilities, its fitted mean, or its
#'   log density.
#' * `fitted()` and `residuals()` split the data into the fitted mean and the noise. A label has no
#'   residual.
#' * `coef()` gives a [bfr()]'s covariate effects, a feature model's weights, a comparison's effect
#'   sizes, or the markers' estimates.
#'
#' @param object,x A fit or result.
#' @param type What to predict.
#' @param ... The `batch` and `covariates` of `newdata`.
#' @inheritParams correct
#' @returns A matrix of scores, a table like the data, or a vector of log densities.
#' @examplesIf has_latentia()
#' studies <- simulate_studies(100, 60, n_factors = 3)
#' fit <- bfr(studies$X, studies$batch, studies$covariates)
#' summary(fit)
#' head(coef(fit))
#' sd(residuals(fit))
#' predict(fit, studies$X[1:2, ], batch = studies$batch, covariates = studies$covariates)
#' @export
predict.latentia_fit <- function(object, newdata = NULL,
                                 type = c("scores", "response", "log_density"), ...) {
  type <- match.arg(type)
  if (type == "scores" && is.null(newdata) && ...length() == 0) {
    return(object[["scores"]] %||% object[["membership"]] %||% fail("This result has no scores."))
  }
  name <- c(scores = "transform", response = "reconstruct", log_density = "score_samples")[[type]]
  on_rows(name, object, newdata, ..., same_shape = type == "response")
}

#' @export
predict.latentia_survival <- function(object, newdata = NULL, ...) {
  if (is.null(newdata)) object$risk else invoke("predict", list(newdata, ...), object)
}

#' @rdname predict.latentia_fit
#' @export
fitted.latentia_fit <- function(object, newdata = NULL, ...) {
  stats::predict(object, newdata, "response", ...)
}

#' @rdname predict.latentia_fit
#' @export
residuals.latentia_fit <- function(object, newdata = NULL, ...) {
  mean <- stats::fitted(object, newdata, ...)
  observed <- if (is.null(newdata)) object$data$X else with_rows(newdata, ...)$X
  observed <- with_gaps(observed, object$settings[["missing"]])
  if (!identical(dim(observed), dim(mean))) {
    mean <- as.data.frame(mean)
    observed <- as.data.frame(observed)[rownames(mean), names(mean), drop = FALSE]
  }
  if (!is.data.frame(observed)) {
    return(as.matrix(observed) - mean)
  }
  residual <- function(x, mean) if (is.numeric(x)) x - mean else NA_real_
  observed[] <- Map(residual, lapply(observed, as_read), lapply(mean, as_read))
  observed
}

#' @rdname predict.latentia_fit
#' @export
coef.latentia_fit <- function(object, ...) {
  object[["coef"]] %||% object[["weights"]] %||% object[["effect_size"]]
}

#' @export
coef.latentia_choice <- function(object, ...) stats::coef(object$best)

#' @export
coef.latentia_survival <- function(object, ...) {
  stats::setNames(object$factors[, "weight"], rownames(object$factors))
}

#' @export
coef.latentia_biomarkers <- function(object, ...) {
  markers <- intersect(rownames(object$columns), rownames(object$predictive))
  estimates <- function(table) stats::setNames(table$estimate, rownames(table))[markers]
  do.call(cbind, lapply(object[c("predictive", "prognostic")], estimates))
}

#' @rdname predict.latentia_fit
#' @export
print.latentia_fit <- function(x, ...) {
  lines <- c(strsplit(x$finding, "\n")[[1]], sprintf("Note: %s", x$notes))
  writeLines(strwrap(lines, exdent = 2))
  invisible(x)
}

#' @export
print.latentia_biomarkers <- function(x, digits = 3, ...) {
  NextMethod()
  print_effects(x[["effects"]], digits)
  invisible(x)
}

print_effects <- function(effects, digits) {
  shown <- c("estimate", "ci_low", "ci_high", "p_value", "estimand")
  horizon <- stats::na.omit(effects$horizon)
  title <- paste0("Treatment effect", if (length(horizon)) paste(", with a horizon of", horizon[1]))
  print_table(title, effects[shown], digits)
}

print_table <- function(title, table, digits, ...) {
  if (NROW(table)) {
    writeLines(c("", paste0(title, ":")))
    # Each number by itself, or one huge interval would give its whole column exponents.
    numbers <- vapply(table, is.double, NA)
    table[numbers] <- lapply(table[numbers], vapply, format, "", digits = digits)
    print(table, ...)
  }
}

#' @rdname predict.latentia_fit
#' @export
summary.latentia_fit <- function(object, ...) {
  table <- switch(class(object)[1],
    latentia_bfr = data.frame(
      variance_explained = object$variance_explained, variables = colSums(object$inclusion > 0.5)
    ),
    latentia_imputer = ,
    latentia_choice = ,
    latentia_survival = tidy(object),
    latentia_comparison = data.frame(significant = rowSums(object$significant)),
    data.frame(Filter(length, list(
      share = colMeans(object$membership), presence = object$presence, kind = object$feature_kind
    )))
  )
  structure(c(object[c("finding", "notes")], list(table = table)), class = "summary.latentia_fit")
}

#' @export
summary.latentia_biomarkers <- function(object, ...) {
  markers <- tidy(object)
  shown <- c("marker", "role", "estimate", "conf.low", "conf.high", "q.value", "via")
  parts <- object[intersect(c("finding", "notes", "effects", "prespecified"), names(object))]
  parts$table <- data.frame(markers[markers$selected, shown], row.names = NULL)
  structure(parts, class = c("summary.latentia_biomarkers", "summary.latentia_fit"))
}

#' @export
print.summary.latentia_biomarkers <- function(x, digits = 3, ...) {
  print.latentia_fit(x)
  print_effects(x[["effects"]], digits)
  subgroups <- x[["prespecified"]]
  shown <- c("subgroup", "patients", "estimate", "ci_low", "ci_high", "shrunken", "interaction_p")
  title <- paste("Prespecified subgroups, by", subgroups$scale[1])
  print_table(title, subgroups[shown], digits, row.names = FALSE)
  print_table("Selected markers", x$table, digits, ...)
  invisible(x)
}

#' @export
print.summary.latentia_fit <- function(x, digits = 3, ...) {
  print.latentia_fit(x)
  if (nrow(x$table)) print(x$table, digits = digits, ...)
  invisible(x)
}
