# Columns whose stored numbers are not their values: haven's labelled ones, and bit64's integers.

has_codes <- function(x) {
  inherits(x, c("haven_labelled", "labelled")) && !is.factor(x) &&
    any(c("labels", "na_values", "na_range") %in% names(attributes(x)))
}

# The values that the models see: labels for codes, and NA for the codes declared missing.
as_read <- function(x) {
  if (!has_codes(x) && !inherits(x, "integer64")) {
    return(x)
  }
  suppressWarnings(invoke("column", list(x)), classes = "latentia_warning") # the fit has warned
}

# The same column, with NA for its missing codes, on which arithmetic is then safe.
without_missing_codes <- function(x) {
  if (has_codes(x)) with_codes(replace(unclass(x), is.na(as_read(x)), NA), x) else x
}

# These values, in the form of the column that they came from.
like_column <- function(new, old) {
  dates <- c("Date", "POSIXt", "difftime")
  if (inherits(old, dates) || inherits(new, dates) || all(is.na(new))) {
    return(old)
  }
  if (has_codes(old)) {
    return(like_labelled(as.vector(new), old))
  }
  if (inherits(old, "integer64")) {
    return(like_integer64(as.vector(new), old))
  }
  extra <- attributes(old)[setdiff(names(attributes(old)), c("levels", names(attributes(new))))]
  `attributes<-`(new, c(attributes(new), extra))
}

# Labels become codes again. A cell that has not changed keeps its code, even a missing one.
like_labelled <- function(new, old) {
  labels <- attr(old, "labels", exact = TRUE)
  codes <- as.vector(unclass(old))
  changed <- changed_cells(new, old)
  values <- new[changed]
  if (is.character(values) && all(values %in% c(names(labels), NA))) {
    values <- c(labels, NA)[match(values, c(names(labels), NA))]
  }
  if (is.character(values) != is.character(codes)) {
    return(new)
  }
  column <- with_codes(replace(codes, changed, values), old)
  if (any(is.na(as_read(column)) & !is.na(new))) { # a new value is among the missing codes
    column <- with_codes(replace(unclass(column), is.na(new), NA), old)
    attributes(column)[c("na_values", "na_range")] <- NULL
  }
  column
}

changed_cells <- function(new, old) {
  read <- as.vector(as_read(old))
  is.na(new) != is.na(read) | (new != read) %in% TRUE
}

# haven requires a column's labels, missing codes and last class to be of its own type.
with_codes <- function(codes, old) {
  kept <- attributes(old)
  typed <- intersect(c("labels", "na_values", "na_range"), names(kept))
  if (typeof(codes) != typeof(old)) {
    kept[typed] <- lapply(kept[typed], `storage.mode<-`, typeof(codes))
    kept$class[kept$class == typeof(old)] <- typeof(codes)
  }
  `attributes<-`(codes, kept)
}

# Integers too long for a double come from Python as text.
like_integer64 <- function(new, old) {
  changed <- changed_cells(new, old)
  if (!any(changed)) {
    return(old)
  }
  whole <- is.character(new) || all(new == round(new), na.rm = TRUE)
  if (whole && requireNamespace("bit64", quietly = TRUE)) bit64::as.integer64(new) else new
}
