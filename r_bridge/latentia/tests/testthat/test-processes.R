test_that("a fit survives saveRDS, and needs Python only to predict", {
  fits <- list(bfr = merged, glfm = short(glfm, airquality))
  path <- withr::local_tempfile()
  saveRDS(fits, path)
  fresh <- callr::r(function(path, x, meta) {
    library(latentia)
    fits <- readRDS(path)
    list(
      tidy = tidy(fits$bfr), started = reticulate::py_available(), filled = impute(fits$glfm),
      scores = predict(fits$bfr, x, batch = meta$study, covariates = meta["dose"])
    )
  }, list(path, x, meta))
  expect_equal(unname(fresh), list(tidy(merged), FALSE, impute(fits$glfm), merged$scores))
})

test_that("without Python the package loads, and says what to do", {
  message <- callr::r(
    function() tryCatch(latentia::bfr(cars), latentia_setup_error = conditionMessage),
    env = c(callr::rcmd_safe_env(), RETICULATE_PYTHON = tempfile())
  )
  expect_match(message, "install_latentia")
})

test_that("Ctrl-C stops a fit, and the session carries on", {
  session <- callr::r_session$new()
  withr::defer(session$close())
  run <- function(n_sweeps, n_jobs) {
    fit <- function() latentia::glfm(iris, n_sweeps = n_sweeps, n_jobs = n_jobs)
    tryCatch(class(suppressWarnings(fit()))[1], interrupt = function(signal) "stopped")
  }
  for (n_jobs in 1:2) {
    expect_equal(session$run(run, list(10, n_jobs)), "latentia_glfm")
    session$call(run, list(1e8, n_jobs))
    expect_equal(session$poll_process(1000), "timeout")
    session$interrupt()
    expect_equal(session$poll_process(60000), "ready")
    expect_equal(session$read()$result, "stopped")
  }
})
