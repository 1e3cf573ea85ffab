catalogue <- reticulate::import("latentia_r.session.catalogue")

test_that("R reaches every public function and method of Python", {
  otherwise <- c(
    fit = "bfr", fit_transform = "predict", score_samples = "predict", score = "predict",
    get_feature_names_out = "tidy", apply_rule = "predict"
  )
  in_python <- names(catalogue$offered())
  in_r <- c(getNamespaceExports("latentia"), "summary", "predict", python_names, names(otherwise))
  expect_gt(length(in_python), 25)
  expect_equal(setdiff(in_python, in_r), character())
  expect_equal(setdiff(c(python_names, names(otherwise)), in_python), character())
})

test_that("each function takes every option of its Python twin", {
  offered <- catalogue$offered()
  for (name in getNamespaceExports("latentia")) {
    for (twin in offered[[as.list(python_names)[[name]] %||% name]]) {
      parameters <- reticulate::iterate(catalogue$signature(twin)$parameters$keys())
      formal <- names(formals(get(name)))
      expect_true("..." %in% formal || all(parameters %in% c("self", formal)), label = name)
    }
  }
})

test_that("a fit has every public attribute, and holds no Python object", {
  fits <- list(BFR = merged, GLFM = short(glfm, iris), CIBP = short(cibp, trial, "arm", "placebo"))
  for (name in names(fits)) {
    attributes <- grep("^[a-z].*_$", names(reticulate::import("latentia")[[name]]), value = TRUE)
    expect_contains(names(fits[[name]]), sub("_$", "", attributes))
    types <- rapply(fits[[name]], typeof)
    expect_in(types, c("double", "integer", "logical", "character", "raw"))
  }
})

test_that("options pass through in R's own types, and defaults stay in Python", {
  start <- list(loadings = merged$loadings[, 1:2])
  fit <- quietly(bfr(x, method = "em", scale = FALSE, max_iter = 3, tol = 0, init = start))
  expect_equal(fit$n_iter, 3)
  expect_equal(merged$settings$prior, "mom")
  table <- data.frame(a = c(2, 4, 9), b = c("lo", "mid", "hi"), time = 1:30 / 2, dead = c("y", "n"))
  orders <- list(a = c(9, 4, 2), b = c("lo", "mid", "hi"))
  fit <- short(glfm, table, types = orders, events = c(time = "dead"))
  expect_equal(fit$types, c(a = "ordinal", b = "ordinal", time = "censored"))
  expect_named(simulate_table(10, 2, kinds = "real")$table, c("real1", "real2"))
  expect_output(options_of("glfm"), "n_sweeps=1000")
  expect_output(options_of("Prior"), "Prior.em_update(a, b", fixed = TRUE)
  expect_refusal(bfr(x, n_factor = 3), "Did you mean 'n_factors'")
})
