# Print the least CPU time of each operation, in Python and from R. r_speed.py runs this.
# Usage: Rscript time_bridge.R GROUP RUNS SEED SIZE...
library(latentia)
given <- commandArgs(trailingOnly = TRUE)
numbers <- as.list(as.integer(given[-1]))
reticulate::py_run_string("import warnings; warnings.simplefilter('ignore')")
for_r <- reticulate::import_from_path("validation.r_speed")$for_r
operations <- do.call(for_r, c(tempdir(), numbers[2], given[1], numbers[-(1:2)]))

bridge <- asNamespace("latentia")
in_r <- function(name) {
  if (name == "score_samples") {
    return(function(...) predict(..., type = "log_density"))
  }
  get(c(names(bridge$python_names)[bridge$python_names == name], name)[1])
}
seconds <- function(code) sum(system.time(suppressWarnings(code))[c("user.self", "sys.self")])

fits <- list()
while (!is.null(operation <- reticulate::iter_next(operations))) {
  arguments <- with(bridge$unpack(operation$given), c(fits[operation$on], arguments, options))
  names(arguments)[seq_along(operation$on)] <- ""
  times <- matrix(NA, 2, numbers[[1]])
  for (run in seq_len(ncol(times))) {
    times[1, run] <- seconds(operation$run())
    times[2, run] <- seconds(result <- do.call(in_r(operation$called), arguments))
  }
  if (is.null(operation$on)) fits[[operation$name]] <- result
  cat(operation$name, apply(times, 1, min), sep = "\t")
  cat("\n")
}
