the <- new.env()

#' Set up Python for latentia
#'
#' The models run in the Python package latentia, which starts on first use. It is looked for in
#' `RETICULATE_PYTHON`, in any Python chosen through reticulate, in the environment that
#' `install_latentia()` makes, and then on the `PATH`. Printing, plotting and tidying a fit need
#' no Python.
#'
#' @param source The folder of a clone of latentia, or a wheel built from one.
#' @returns `has_latentia()` says whether the Python package can be loaded.
#' @examples
#' has_latentia()
#' @export
install_latentia <- function(source) {
  source <- normalizePath(source, mustWork = TRUE)
  reticulate::virtualenv_create("r-latentia", version = ">=3.14", packages = FALSE)
  reticulate::virtualenv_install("r-latentia", source)
}

#' @rdname install_latentia
#' @export
has_latentia <- function() {
  !inherits(try(python(), silent = TRUE), "try-error")
}

python <- function() {
  if (is.null(the$python)) {
    # Left to itself, reticulate would download a new Python, which cannot have latentia.
    managed <- Sys.getenv("RETICULATE_USE_MANAGED_VENV", "no")
    withr::local_envvar(RETICULATE_USE_MANAGED_VENV = managed)
    the$python <- tryCatch(
      {
        reticulate::import("latentia")
        reticulate::import("latentia_r.session.calls")
      },
      error = function(cause) {
        fail(
          "No Python with the package latentia was found. Run ",
          'install_latentia("path/to/a/clone"), or set RETICULATE_PYTHON to a Python that has ',
          "it, and restart R.\nCause: ", sub("\n.*", "", conditionMessage(cause)),
          class = "latentia_setup_error"
        )
      }
    )
  }
  the$python
}

fail <- function(..., class = "latentia_input_error") {
  stop(errorCondition(paste0(...), class = c(class, "latentia_error")))
}

# Call the Python function `name`, or that method of `fit`.
invoke <- function(name, args, fit = NULL) {
  plugins <- unique(c(list(), fit$plugins, plugins_in(args)))
  handle <- if (!is.null(fit)) {
    list(digest = attr(fit$saved, "sha256"), plugins = plugins, fetch = function() fit$saved)
  }
  # Python keeps a table of numbers in one block, and gets it far sooner as one.
  if (is_numeric_table(args[["X"]])) args$X <- as_block(args$X)
  if (length(plugins)) withr::local_preserve_seed() # they seed the generator for their draws
  reply <- python()$call(name, pack(args), pack(handle))
  for (note in reply$warnings) warning(warningCondition(note, class = "latentia_warning"))
  if (!is.null(reply$error)) fail(reply$error, class = unlist(reply$classes))
  result <- unpack(reply$value)
  if (inherits(result, "latentia_fit")) result$plugins <- plugins
  result
}

plugins_in <- function(x) {
  if (inherits(x, "latentia_plugin")) {
    list(x)
  } else if (is.list(x) && !is.object(x)) {
    unlist(lapply(unname(x), plugins_in), recursive = FALSE)
  }
}

# The default seed is drawn from R's generator, so that set.seed() governs it.
new_seed <- function() sample.int(.Machine$integer.max, 1)
