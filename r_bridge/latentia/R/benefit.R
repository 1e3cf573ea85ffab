#' Predict who benefits
#'
#' A patient's benefit is the outcome under treatment less that under control, on the absolute
#' scale of `treatment_effect`.
#'
#' @param object What [find_biomarkers()] returned.
#' @param newdata New patients' baseline markers, which may have gaps. Terms of the formula, such as
#'   `log(crp)`, are computed from it. By default, the trial's own patients.
#' @param type `"benefit"`; `"rule"`, for whether each patient is in the first row of `rule`; or
#'   `"scores"`, for the trial's own `membership`.
#' @param ... Not used.
#' @returns A data frame of `estimate`, `ci_low` and `ci_high`, or a logical vector. Without
#'   `newdata`, each patient's benefit comes from a model that has not seen them.
#' @examplesIf has_latentia()
#' trial <- simulate_trial(400, 20)$table
#' found <- find_biomarkers(outcome ~ ., trial, arm = "arm", control = "placebo")
#' found$rule
#' predict(found, simulate_trial(5, 20)$table)
#' plot(found, "benefit")
#' @export
predict.latentia_biomarkers <- function(object, newdata = NULL,
                                        type = c("benefit", "rule", "scores"), ...) {
  type <- match.arg(type)
  if (type == "scores") {
    return(predict.latentia_fit(object, newdata))
  }
  if (type == "benefit" && is.null(newdata)) {
    return(needed(object, "benefit"))
  }
  patients <- if (is.null(newdata)) {
    object$data$trial %||% fail("This fit does not hold its patients. Give newdata.")
  } else {
    with_terms(as.data.frame(newdata, optional = TRUE), object, parent.frame())
  }
  invoke(c(benefit = "predict", rule = "apply_rule")[[type]], list(patients), object)
}

# Terms are computed on old and new rows together. One such as scale(x), which new rows would
# change, then shows itself, where it would otherwise mean something else without a word.
with_terms <- function(newdata, found, env) {
  formula <- found$call$formula
  trial <- found$data$trial
  old <- seq_len(NROW(trial))
  for (term in if (!is.null(formula)) formula_terms(formula[[3]])) {
    used <- sources(list(term), trial)
    is_marker <- term$role %in% c("markers", "adjust", "strata")
    if (!is_marker || !length(used) || !all(used %in% names(newdata))) next
    both <- rbind(as.data.frame(trial)[used], newdata[used])
    columns <- term_columns(term, both, env, found$data[["missing"]], seq_len(nrow(both)))
    for (name in setdiff(names(columns), names(newdata))) {
      if (!isTRUE(all.equal(as.vector(columns[[name]][old]), as.vector(trial[[name]])))) {
        fail(
          term$label, " depends on the other patients, so it cannot be computed for new ones. ",
          "Make it a column of both tables, and refit."
        )
      }
      newdata[[name]] <- columns[[name]][-old]
    }
  }
  newdata
}

benefit_plot <- function(found) {
  groups <- needed(found, "benefit_groups")
  groups$group <- sprintf("%d\nn = %d", seq_len(nrow(groups)), groups$patients)
  overall <- found$treatment_effect
  ggplot2::ggplot(groups, ggplot2::aes(.data$group, .data$observed)) +
    ggplot2::geom_hline(yintercept = 0, colour = "grey60") +
    ggplot2::geom_hline(yintercept = overall[["absolute"]], linetype = "dashed", na.rm = TRUE) +
    ggplot2::geom_pointrange(
      ggplot2::aes(ymin = .data$ci_low, ymax = .data$ci_high, colour = "observed"),
      na.rm = TRUE
    ) +
    ggplot2::geom_point(ggplot2::aes(y = .data$predicted, colour = "predicted"),
      position = ggplot2::position_nudge(0.1), size = 2.5, na.rm = TRUE
    ) +
    ggplot2::scale_colour_manual(NULL, values = c(observed = "black", predicted = "#2166ac")) +
    ggplot2::labs(x = "Patients, by their prediction out of sample", y = overall$absolute_scale) +
    ggplot2::theme_minimal()
}
