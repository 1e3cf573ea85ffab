# A formula as the arguments that name columns. It is walked as a call, and never pasted as text.
formula_arguments <- function(formula, data, args) {
  if (length(formula) != 3) fail("The formula needs an outcome, as in Surv(time, event) ~ .")
  if (is.matrix(data)) data <- as.data.frame(data)
  if (!is.data.frame(data)) fail("data must be a data frame, with a row for each patient.")
  left <- outcome_columns(formula[[2]], data, environment(formula))
  given <- names(data)
  for (name in names(left)) data[[name]] <- left[[name]]
  names(data)[seq_along(given)] <- given # adding a column renames those whose names repeat
  terms <- formula_terms(formula[[3]])
  role <- function(name) unname(terms[names(terms) == name])
  behind <- setdiff(intersect(all.vars(formula[[2]]), names(data)), names(left))
  roles <- list(adjust = role("adjust"), strata = role("strata"), exclude = c(role("-"), behind))
  if (!"." %in% role("+")) roles$markers <- setdiff(role("+"), role("-"))
  for (name in names(roles)) args[[name]] <- c(args[[name]], roles[[name]])
  if (length(left) == 2) {
    args$event_value <- args[["event_value"]] %||% surv_event(as_read(left[[2]]))
    args <- c(args, event = names(left)[2])
  }
  c(list(trial = data, outcome = names(left)[1]), args)
}

# The outcome, or the time and the event, as named columns.
outcome_columns <- function(left, data, env) {
  parts <- list(left)
  if (is.call(left) && deparse1(left[[1]]) %in% c("Surv", "survival::Surv")) {
    parts <- as.list(match.call(function(time, event, ...) NULL, left))[-1]
    if (!identical(names(parts), c("time", "event"))) fail(right_censored)
  }
  names(parts) <- vapply(parts, function(x) if (is.name(x)) as.character(x) else deparse1(x), "")
  columns <- lapply(parts, function(x) {
    if (is.name(x)) data[[as.character(x)]] else computed(x, data, env)
  })
  if (is.name(left) && is.null(columns[[1]])) {
    outside <- get0(names(parts), env)
    if (inherits(outside, "Surv")) columns[[1]] <- outside
  }
  if (inherits(surv <- columns[[1]], "Surv")) {
    if (attr(surv, "type") != "right") fail(right_censored)
    columns <- list(unclass(surv)[, "time"], unclass(surv)[, "status"])
    names(columns) <- paste0(names(parts), c("", " event"))
  }
  if (inherits(columns[[1]], "difftime")) columns[[1]] <- as.numeric(columns[[1]])
  if (!all(lengths(columns) %in% c(0, nrow(data)))) fail("The outcome needs a value in each row.")
  columns
}

# An outcome such as log(y), or end - start, which is no date though it has the format of one.
computed <- function(call, data, env) {
  used <- as.list(data)[intersect(all.vars(call), names(data))]
  value <- eval(call, lapply(used, without_missing_codes), env)
  if (is.object(value)) value else as.vector(value)
}

right_censored <- "Only right-censored times are supported. Write Surv(time, event)."

# The value that Surv() takes for an event. Python reads any other coding, or asks.
surv_event <- function(event) {
  if (is.logical(event)) {
    TRUE
  } else if (is.numeric(event) && (all(event %in% c(0, 1, NA)) || all(event %in% c(1, 2, NA)))) {
    max(1, event, na.rm = TRUE)
  }
}

# Column names, each named by its role: "+", "-", "adjust" or "strata".
formula_terms <- function(term, role = "+") {
  if (is.name(term)) {
    return(stats::setNames(as.character(term), role))
  }
  if (is.numeric(term)) {
    return(character())
  }
  parts <- unname(as.list(term)[-1])
  roles <- switch(sub("survival::", "", deparse1(term[[1]])),
    `(` = ,
    `+` = role,
    `-` = if (role == "+") utils::tail(c("+", "-"), length(parts)),
    adjust = if (role == "+") "adjust",
    strata = if (role == "+") "strata"
  )
  if (is.null(roles)) {
    fail(
      "The formula cannot hold ", deparse1(term), ". It takes column names, ., +, -, adjust() ",
      "and strata(). Add a transformed marker to data as a column."
    )
  }
  unlist(Map(formula_terms, parts, roles))
}
