# The right side of a formula. It is walked as a call, and never pasted as text.

# Each term has an `expression`, a `label`, a `role`, and whether it is `kept` or taken away. As in
# lm(), the last mention of a term decides.
formula_terms <- function(right) {
  terms <- terms_in(right, "markers", TRUE)
  terms[!duplicated(lapply(terms, `[`, c("label", "role")), fromLast = TRUE)]
}

terms_in <- function(term, role, kept) {
  if (is.numeric(term)) {
    return(list())
  }
  name <- function_name(term)
  parts <- if (is.call(term)) unname(as.list(term)[-1])
  each <- function(parts, role, kept) unlist(Map(terms_in, parts, role, kept), recursive = FALSE)
  outside <- role == "markers"
  if (name %in% c("(", "+")) {
    each(parts, role, kept)
  } else if (outside && kept && name == "-") {
    each(parts, role, utils::tail(c(TRUE, FALSE), length(parts)))
  } else if (outside && name %in% c("adjust", "strata", "cluster")) {
    each(parts, name, kept)
  } else if (outside && name == "offset") {
    list(new_term(exposure_in(term), "exposure", kept))
  } else {
    refuse_ambiguous(term, outside)
    list(new_term(term, role, kept))
  }
}

new_term <- function(expression, role, kept = TRUE) {
  label <- if (is.name(expression)) as.character(expression) else deparse1(expression)
  list(expression = expression, label = label, role = role, kept = kept)
}

function_name <- function(x) {
  if (is.call(x)) sub("^(survival|stats)::", "", deparse1(x[[1]])) else ""
}

# Any other offset could as well be meant for a linear model.
exposure_in <- function(term) {
  if (length(term) != 2 || function_name(term[[2]]) != "log" || length(term[[2]]) != 2) {
    fail(
      "The formula cannot hold ", deparse1(term), ". An offset is the time over which a count was ",
      "taken: write offset(log(time))."
    )
  }
  term[[2]][[2]]
}

# Operators that may be meant as arithmetic or as a formula's own, and roles inside other terms.
refuse_ambiguous <- function(term, outside) {
  name <- function_name(term)
  crossed <- name %in% c("*", ":") && all(lengths(lapply(as.list(term)[-1], all.vars)) > 0)
  operator <- outside && name %in% c("-", "*", ":", "/", "^", "%in%", "|")
  if (crossed || operator || name %in% c("adjust", "strata", "cluster", "offset")) {
    fail(
      "The formula cannot hold ", deparse1(term), ". Join its terms by + or -, and put arithmetic ",
      "inside I(). Every marker's interaction with the arm is tested without being named."
    )
  }
}

# stats::update.formula() cannot take a formula that holds a dot.
updated_formula <- function(old, new) {
  with_dot <- function(side, dot) do.call(substitute, list(side, list(. = dot)))
  left <- if (length(new) == 3) with_dot(new[[2]], old[[2]]) else old[[2]]
  call("~", left, with_dot(new[[length(new)]], old[[3]]))
}
