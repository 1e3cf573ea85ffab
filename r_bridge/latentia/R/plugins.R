#' List plugins, or write one in R
#'
#' `plugins()` lists the likelihoods, priors and tests that can be chosen by name. `plugin()` makes
#' one from R functions, which is accepted wherever a name is. The `check_` functions stop, with
#' the reason, if a plugin breaks its contract.
#'
#' A method gets its contract's arguments in order, as vectors, matrices and named lists. It gets
#' no `rng`: R's generator is seeded for the call, and restored afterwards. Chains that use such a
#' plugin run one at a time.
#'
#' @param contract `"Prior"`, `"Likelihood"`, `"IntervalLikelihood"`, `"TwoSampleTest"` or
#'   `"OutcomeModel"`. [options_of()] describes each.
#' @param ... For `plugin()`, the `name`, the contract's methods and any of its attributes. For a
#'   check, the plugin or its name, and any options.
#' @returns `plugins()` returns a data frame, and `plugin()` a list.
#' @examplesIf has_latentia()
#' plugins()
#'
#' proportion <- plugin("IntervalLikelihood",
#'   name = "proportion",
#'   accepts = function(values) values > 0 & values < 1,
#'   learn = function(cells) list(shift = colMeans(qlogis(cells$values), na.rm = TRUE)),
#'   interval = function(cells, parameters) {
#'     latent <- sweep(qlogis(cells$values), 2, parameters$shift)
#'     list(latent, latent)
#'   },
#'   log_slope = function(cells, parameters) -log(cells$values * (1 - cells$values)),
#'   decode = function(latent, parameters) plogis(sweep(latent, 2, parameters$shift, "+"))
#' )
#' check_likelihood(proportion)
#' glfm(iris[1:4] / 10, types = proportion, n_sweeps = 200)
#' @export
plugins <- function() invoke("plugins", list())

#' @rdname plugins
#' @export
plugin <- function(contract, ...) {
  structure(list(contract = contract, ...), class = "latentia_plugin")
}

#' @rdname plugins
#' @export
check_likelihood <- function(...) invisible(invoke("check_likelihood", list(...)))

#' @rdname plugins
#' @export
check_prior <- function(...) invisible(invoke("check_prior", list(...)))

#' @rdname plugins
#' @export
check_test <- function(...) invisible(invoke("check_test", list(...)))
