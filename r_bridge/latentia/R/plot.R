utils::globalVariables(".data")

#' Plot a fit
#'
#' A heat map of the loadings, the weights or the effect sizes; for [find_biomarkers()], the
#' strongest markers with their intervals, or the forest plot of the prespecified subgroups.
#'
#' @param x A fit or result.
#' @param y The name of another of its matrices, such as `"inclusion"`, `"scores"` or
#'   `"membership"`. For a trial, `"prognostic"` for those markers, `"forest"`, or `"benefit"`
#'   for predicted against observed benefit.
#' @param n The most markers to show.
#' @param ... Not used.
#' @returns A ggplot.
#' @examplesIf has_latentia()
#' fit <- bfr(simulate_studies(100, 60, n_factors = 3, n_batches = 0)$X)
#' plot(fit)
#' plot(fit, "inclusion")
#' @export
plot.latentia_fit <- function(x, y = NULL, ...) {
  y <- y %||% intersect(c("loadings", "weights", "effect_size"), names(x))[1]
  values <- as.matrix(x[[match.arg(y, names(Filter(function(part) length(dim(part)) == 2, x)))]])
  if (ncol(values) > nrow(values)) values <- t(values)
  cells <- data.frame(row = c(row(values)), column = c(col(values)), value = as.numeric(values))
  ggplot2::ggplot(cells, ggplot2::aes(.data$column, .data$row, fill = .data$value)) +
    ggplot2::geom_tile() +
    axis(ggplot2::scale_x_continuous, colnames(values), guide = ggplot2::guide_axis(angle = 45)) +
    axis(ggplot2::scale_y_reverse, rownames(values)) +
    ggplot2::scale_fill_gradient2(y, low = "#2166ac", high = "#b2182b") +
    titled(x)
}

#' @rdname plot.latentia_fit
#' @export
plot.latentia_biomarkers <- function(x, y = c("predictive", "prognostic", "forest", "benefit"),
                                     n = 15, ...) {
  y <- match.arg(y)
  if (y == "forest") {
    return(subgroup_forest(x))
  }
  if (y == "benefit") {
    return(benefit_plot(x))
  }
  table <- tidy(x)
  table <- utils::head(table[table$role == y & is.finite(table$estimate), ], n)
  forest(table, table$marker, table$scale[1], colour = .data$selected) +
    ggplot2::scale_colour_manual(values = c(`FALSE` = "grey50", `TRUE` = "#b2182b")) +
    ggplot2::labs(y = paste(y, "marker")) +
    titled(x)
}

# A panel for all patients and one for each way to split them, with its test of interaction.
subgroup_forest <- function(found) {
  overall <- tidy(found, "effects")[1, ]
  groups <- needed(found, "prespecified")
  labels <- sprintf("%s (n = %d)", groups$subgroup, groups$patients)
  panels <- sprintf("%s\ninteraction p = %.2g", groups$source, groups$interaction_p)
  rows <- function(kind, label, panel, ends) {
    ends <- stats::setNames(ends, c("estimate", "conf.low", "conf.high"))
    data.frame(kind = rep(kind, length(label)), label, panel, ends)
  }
  everyone <- sprintf("All patients (n = %d)", sum(found$counts$patients))
  table <- rbind(
    rows("raw", everyone, "", overall[c("estimate", "conf.low", "conf.high")]),
    rows("raw", labels, panels, groups[c("estimate", "ci_low", "ci_high")]),
    rows("shrunken", labels, panels, groups[c("shrunken", "shrunken_low", "shrunken_high")])
  )
  table$panel <- factor(table$panel, unique(table$panel))
  apart <- ggplot2::position_dodge(0.6, orientation = "y", reverse = TRUE)
  forest(table, table$label, overall$scale, colour = .data$kind, position = apart) +
    ggplot2::coord_cartesian(xlim = readable_range(table, is_ratio(overall$scale))) +
    ggplot2::geom_vline(xintercept = overall$estimate, linetype = "dashed", na.rm = TRUE) +
    ggplot2::facet_grid(rows = ggplot2::vars(.data$panel), scales = "free_y", space = "free_y") +
    ggplot2::scale_colour_manual(NULL, values = c(raw = "black", shrunken = "#2166ac")) +
    ggplot2::labs(subtitle = paste(rev(rownames(found$counts)), collapse = " against ")) +
    ggplot2::theme_minimal() +
    ggplot2::theme(
      legend.position = "bottom", strip.text.y = ggplot2::element_text(angle = 0, hjust = 0)
    )
}

# A tiny subgroup's interval would squeeze all others to points, so it runs off the plot instead.
readable_range <- function(table, ratio) {
  ends <- as.matrix(table[c("conf.low", "conf.high")])
  width <- if (ratio) log(ends[, 2] / ends[, 1]) else ends[, 2] - ends[, 1]
  shown <- which(width <= 5 * stats::median(width, na.rm = TRUE))
  if (length(shown)) range(ends[shown, ], as.numeric(ratio))
}

is_ratio <- function(scale) any(grepl("\\bratio", scale))

#' @export
plot.latentia_survival <- function(x, ...) {
  forest(tidy(x), rownames(x$factors), "hazard ratio") + titled(x)
}

#' @export
plot.latentia_choice <- function(x, ...) {
  behind <- x$table$behind
  error <- 2 * x$table$behind_error
  labels <- do.call(paste, c(x$table[names(x$best_params)], sep = ", "))
  table <- data.frame(estimate = behind, conf.low = behind - error, conf.high = behind + error)
  forest(table, labels, "log density behind the best, with two standard errors") + titled(x)
}

forest <- function(table, labels, scale, ..., position = "identity") {
  table$label <- factor(labels, rev(unique(labels)))
  ratio <- is_ratio(scale)
  ggplot2::ggplot(table, ggplot2::aes(.data$estimate, .data$label, ...)) +
    ggplot2::geom_vline(xintercept = as.numeric(ratio), colour = "grey60") +
    ggplot2::geom_pointrange(ggplot2::aes(xmin = .data$conf.low, xmax = .data$conf.high),
      position = position, size = 0.3, na.rm = TRUE
    ) +
    ggplot2::scale_x_continuous(scale, transform = if (ratio) "log10" else "identity") +
    ggplot2::labs(y = NULL)
}

# At most 40 labels, evenly spaced.
axis <- function(scale, labels, ...) {
  shown <- which((seq_along(labels) - 1) %% ceiling(length(labels) / 40) == 0)
  scale(NULL, breaks = shown, labels = as.character(labels[shown]), expand = c(0, 0), ...)
}

titled <- function(fit) {
  lines <- strwrap(strsplit(fit$finding, "\n")[[1]], 80, exdent = 2)
  list(ggplot2::labs(subtitle = paste(lines, collapse = "\n")), ggplot2::theme_minimal())
}
