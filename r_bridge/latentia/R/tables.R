# The arguments that hand Python a table. A SummarizedExperiment brings its samples' metadata.
with_rows <- function(x, ..., assay = 1) {
  if (!inherits(x, "SummarizedExperiment")) {
    return(list(X = x, ...))
  }
  list(
    X = as.matrix(SummarizedExperiment::assay(x, assay)), ...,
    .meta = as.data.frame(SummarizedExperiment::colData(x), optional = TRUE)
  )
}

# Call a method on new rows or, without any, on those that were fitted.
on_rows <- function(name, fit, newdata, ..., same_shape = FALSE) {
  check_fit(fit)
  data <- if (is.null(newdata)) fit[["data"]] else with_rows(newdata, ...)
  args <- if (is.null(newdata)) list(..., .stored = as.list(data), .meta = data$.meta) else data
  result <- invoke(name, args, fit)
  if (same_shape) like(result, data$X) else result
}

check_fit <- function(fit) {
  if (!inherits(fit, "latentia_fit")) {
    fail("The first argument must be a fit, as from bfr(), not a ", class(fit)[1], ".")
  }
  fit
}

# These values, with the class and the labels of the table that they came from.
like <- function(values, table) {
  # A cibp() leaves out the arm, and patients without one.
  if (!identical(dim(values), dim(table))) {
    return(values)
  }
  if (!is.data.frame(table)) {
    values <- as.matrix(values)
    if (!identical(dimnames(values), dimnames(table))) dimnames(values) <- dimnames(table)
    return(values)
  }
  if (is.matrix(values)) values <- lapply(seq_len(ncol(values)), function(j) unname(values[, j]))
  table[] <- Map(like_column, values, table)
  table
}

is_numeric_table <- function(x) {
  is.data.frame(x) && length(x) > 100 && !is.integer(ids(x)) &&
    all(vapply(x, function(column) is.double(column) && is.null(attributes(column)), NA))
}

as_block <- function(x) {
  structure(unlist(x, use.names = FALSE), dim = dim(x), dimnames = list(ids(x), names(x)))
}

# The row names, unless they are automatic.
ids <- function(x) if (.row_names_info(x) > 0) attr(x, "row.names")

# These rows, with their names, and with the labels and formats that `[` would drop.
take_rows <- function(table, rows) {
  taken <- table[rows, , drop = FALSE]
  taken[] <- Map(function(new, old) {
    lost <- setdiff(names(attributes(old)), c(names(attributes(new)), "tsp"))
    `attributes<-`(new, c(attributes(new), attributes(old)[lost]))
  }, taken, table)
  taken
}

# The same table or matrix, with NA for the codes that the option `missing` declares.
with_gaps <- function(table, missing) {
  if (length(missing) && all(dim(table) > 0)) {
    if (!is.data.frame(table)) table <- as.matrix(table)
    gaps <- invoke("gaps", list(as.data.frame(table), missing = missing))
    if (is.matrix(table)) {
      table[gaps] <- NA
    } else {
      for (j in which(colSums(gaps) > 0)) table[[j]][gaps[, j]] <- NA
    }
  }
  table
}
