twins <- lapply(source("twins.R")$value, function(members) do.call(plugin, members))

test_that("plugins written in R keep their contracts", {
  expect_null(check_prior(twins$prior))
  expect_null(check_likelihood(twins$likelihood))
  expect_null(check_test(twins$test))
  twins$prior$em_update <- function(a, b, inclusion, scales) b / a
  expect_error(check_prior(twins$prior), "r_gaussian", class = "latentia_error")
})

test_that("each agrees with its built-in twin, with two jobs", {
  expect_equal(bfr(x, prior = twins$prior)$loadings, bfr(x, prior = "gaussian")$loadings)
  ours <- short(glfm, x[, 1:8], types = twins$likelihood, prior = twins$prior, n_jobs = 2)
  expect_equal(ours$weights, short(glfm, x[, 1:8], types = "real", n_jobs = 2)$weights)
  fit <- short(cibp, trial[-3], "arm", "placebo", n_jobs = 2)
  p_value <- function(test) {
    compare(fit, n_draws = 2, n_bootstrap = 3, tests = list(numbers = test))$p_value
  }
  expect_equal(p_value(twins$test), p_value("welch"))
})

test_that("a plugin's draws follow the fit's seed, and leave R's generator alone", {
  twins$prior$gaussian <- FALSE
  withr::local_seed(1)
  before <- .Random.seed
  fits <- lapply(1:2, function(n_jobs) short(glfm, iris, prior = twins$prior, n_jobs = n_jobs))
  expect_identical(fits[[1]]$weights, fits[[2]]$weights)
  sampled <- lapply(list(twins$prior, "gaussian"), function(prior) {
    fitted(short(bfr, x, meta$study, meta$dose, prior = prior, method = "gibbs", n_jobs = 2))
  })
  expect_equal(sampled[[1]], sampled[[2]], tolerance = 0.05)
  expect_identical(.Random.seed, before)
})

test_that("a fit keeps its plugins, and a file needs them", {
  fit <- short(glfm, airquality[1:4], types = twins$likelihood)
  expect_false(anyNA(impute(unserialize(serialize(fit, NULL)))))
  path <- write_fit(fit, withr::local_tempfile())
  expect_refusal(read_fit(path), "r_real")
  expect_equal(impute(read_fit(path, plugins = twins$likelihood)), impute(fit))
})

test_that("a faulty plugin is named", {
  expect_refusal(check_test(plugin("TwoSampleTest", name = "t")), "also needs 'p_values'")
  expect_refusal(check_test(plugin("TwoSampleTest", p_value = identity)), "has no 'p_value'")
  twins$prior$posterior <- function(...) stop("out of cheese")
  expect_refusal(bfr(x, prior = twins$prior), "'posterior' of .*'r_gaussian'.*out of cheese")
})
