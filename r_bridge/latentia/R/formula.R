# A formula as the arguments that name columns. Each expression in it becomes a column of the
# trial, computed from all rows, as in lm(). `rows` are those that will be analysed.
formula_arguments <- function(formula, data, args, rows) {
  if (length(formula) != 3) fail("The formula needs an outcome, as in Surv(time, event) ~ .")
  env <- environment(formula)
  columns_of <- function(term) term_columns(term, data, env, args[["missing"]], rows)
  outcome <- outcome_terms(formula[[2]], env)
  left <- outcome_columns(outcome, columns_of, nrow(data), env)
  terms <- formula_terms(formula[[3]])
  right <- lapply(terms, function(term) if (term$kept) columns_of(term))
  roles <- formula_roles(terms, right, args, sources(outcome, data), sources(terms, data))
  for (name in names(roles)) args[[name]] <- c(args[[name]], roles[[name]])
  if (length(left) == 2) {
    args$event_value <- args[["event_value"]] %||% surv_event(left[[2]], outcome[-1])
    args <- c(args, event = names(left)[2])
  }
  given <- names(data)
  added <- Filter(Negate(is.null), c(left, unlist(right, recursive = FALSE)))
  for (name in setdiff(names(added), given)) data[[name]] <- added[[name]]
  names(data)[seq_along(given)] <- given # adding a column renames those whose names repeat
  data[[names(left)[1]]] <- left[[1]]
  c(list(trial = data, outcome = names(left)[1]), args)
}

# An expression stands for the columns that it is computed from, so the dot leaves those out.
formula_roles <- function(terms, columns, args, behind_outcome, behind_terms) {
  named <- function(role) unlist(lapply(columns[vapply(terms, `[[`, "", "role") == role], names))
  roles <- sapply(c("adjust", "strata", "cluster", "exposure"), named, simplify = FALSE)
  removed <- Filter(function(term) {
    !term$kept && term$role == "markers" && is.name(term$expression)
  }, terms)
  markers <- as.character(setdiff(named("markers"), unlist(roles)))
  roles$exclude <- c(
    vapply(removed, `[[`, "", "label"), behind_outcome,
    setdiff(behind_terms, c(markers, args[["markers"]]))
  )
  if (!"." %in% markers) roles$markers <- markers
  roles
}

# The columns from which these terms are computed.
sources <- function(terms, data) {
  computed <- Filter(function(term) term$kept && !is.name(term$expression), terms)
  intersect(unlist(lapply(computed, function(term) all.vars(term$expression))), names(data))
}

# The outcome, or the time and the event.
outcome_terms <- function(left, env) {
  if (function_name(left) != "Surv") {
    return(list(new_term(left, "outcome")))
  }
  parts <- as.list(match.call(function(time, event, ..., type) NULL, left))[-1]
  type <- eval(parts$type, env) %||% "right"
  parts$type <- NULL
  if (!identical(names(parts), c("time", "event")) || !identical(pmatch(type, "right"), 1L)) {
    fail(right_censored)
  }
  list(new_term(parts$time, "outcome"), new_term(parts$event, "event"))
}

outcome_columns <- function(terms, columns_of, n_rows, env) {
  columns <- unlist(lapply(terms, columns_of), recursive = FALSE)
  if (length(columns) == 1 && is.null(columns[[1]])) {
    outside <- get0(names(columns), env)
    if (inherits(outside, "Surv")) columns[[1]] <- outside
  }
  if (inherits(surv <- columns[[1]], "Surv")) {
    if (attr(surv, "type") != "right") fail(right_censored)
    if (nrow(surv) != n_rows) fail("The outcome needs a value in each row.")
    columns <- list(unclass(surv)[, "time"], unclass(surv)[, "status"])
    names(columns) <- paste0(terms[[1]]$label, c("", " event"))
  }
  if (inherits(columns[[1]], "difftime")) columns[[1]] <- as.numeric(columns[[1]])
  columns
}

right_censored <- "Only right-censored times are supported. Write Surv(time, event)."

# The value that Surv() takes for an event. Python reads any other coding, or asks. It also asks if
# a column's name, such as CNSR, suggests the reverse. `terms` is empty for a ready-made Surv.
surv_event <- function(event, terms) {
  for (term in terms) {
    column <- term$expression
    if (function_name(column) %in% c("$", "[[")) column <- column[[3]]
    if (!is.call(column) && invoke("may_mark_censoring", list(as.character(column)))) {
      return(NULL)
    }
  }
  event <- as_read(event)
  if (is.logical(event)) {
    TRUE
  } else if (is.numeric(event) && (all(event %in% c(0, 1, NA)) || all(event %in% c(1, 2, NA)))) {
    max(1, event, na.rm = TRUE)
  }
}

# A named list of one column or, for a basis such as adjust(poly(age, 2)), of several. A name that
# the data lack gives NULL, and Python then suggests another.
term_columns <- function(term, data, env, missing, rows) {
  if (is.name(term$expression)) {
    return(stats::setNames(list(data[[term$label]]), term$label))
  }
  value <- computed(term$expression, data, env, if (term$role != "cluster") missing)
  if (NROW(value) != nrow(data)) fail(term$label, " needs a value in each row.")
  is_label <- function_name(term$expression) %in% c("factor", "as.factor")
  if (!is_label && !term$role %in% c("event", "strata", "cluster")) {
    used <- data[sources(list(term), data)]
    refuse_hidden_codes(used, intersect(rows, which(stats::complete.cases(value))), missing)
  }
  if (NCOL(value) > 1 && !inherits(value, "Surv")) {
    if (term$role != "adjust") fail(term$label, " has several columns, as only adjust() allows.")
    basis <- lapply(seq_len(ncol(value)), function(j) as.vector(value[, j]))
    return(stats::setNames(basis, paste0(term$label, seq_along(basis))))
  }
  # end - start is no date, though it has the format of one.
  stats::setNames(list(if (is.object(value)) value else as.vector(value)), term$label)
}

# An expression such as log(y), in which the codes for a gap are NA.
computed <- function(expression, data, env, missing) {
  used <- data[intersect(all.vars(expression), names(data))]
  used[] <- lapply(used, without_missing_codes)
  used <- with_gaps(used, missing)
  tryCatch(eval(expression, used, env), error = function(cause) {
    fail(deparse1(expression), " cannot be computed: ", conditionMessage(cause))
  })
}

# Python would question a 999, but cannot recognise its logarithm.
refuse_hidden_codes <- function(table, rows, missing) {
  numbers <- Filter(is.numeric, take_rows(table, rows))
  if (all(dim(numbers) > 0)) invoke("refuse_codes", list(numbers, missing = missing))
}

# The positions of the rows that `subset` chooses. As in lm(), an NA chooses none.
subset_rows <- function(subset, data, env, missing) {
  chosen <- computed(subset, data, env, missing) %||% TRUE
  if (is.factor(chosen) || (is.logical(chosen) && !length(chosen) %in% c(1, nrow(data)))) {
    fail("subset needs TRUE or FALSE for each row, or the numbers or names of rows.")
  }
  rows <- stats::setNames(seq_len(nrow(data)), rownames(data))[chosen]
  if (all(is.na(rows)) && !is.null(subset)) fail("subset chooses no row.")
  unname(rows[!is.na(rows)])
}
