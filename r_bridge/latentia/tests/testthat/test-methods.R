features <- short(glfm, airquality)
case_control <- short(cibp, trial, "arm", "placebo", outcome = "outcome", event = "event")
comparison <- compare(case_control, "rest", n_draws = 3, n_bootstrap = 3)
found <- search(Surv(outcome, event) ~ ., trial)
noise <- withr::with_seed(1, matrix(rnorm(2000), 100))
nothing <- short(cibp, data.frame(noise, arm = c("a", "b")), "arm", "a")

test_that("Python's plots are written by kind", {
  path <- withr::local_tempfile(fileext = ".svg")
  expect_match(readChar(write_plot(found, path, "outcome"), 1e7), "At risk")
  expect_match(readChar(write_plot(found, path, columns = "m17"), 1e7), "m17")
  expect_refusal(write_plot(found, path, "curves"), "outcome")
})

test_that("every result prints, tidies, plots and reports, also when nothing was found", {
  results <- list(merged, features, case_control, comparison, found, quietly(bfr(noise)), nothing)
  for (fit in c(results, list(compare(nothing)))) {
    expect_output(print(fit), substr(fit$finding, 1, 15), fixed = TRUE)
    expect_output(print(summary(fit)), substr(fit$finding, 1, 15), fixed = TRUE)
    expect_equal(nrow(tidy(fit)), prod(dim(fit[["loadings"]] %||% coef(fit))))
    expect_equal(nrow(glance(fit)), 1)
    expect_no_warning(ggplot2::ggplot_build(plot(fit)))
  }
  expect_match(readChar(report(found, withr::local_tempfile()), 1e7), "hazard ratio")
})

test_that("tidy tables put each number beside its labels", {
  row <- tidy(merged)[47, ]
  expect_equal(row$estimate, merged$loadings[row$variable, row$factor])
  expect_equal(row$inclusion, merged$inclusion[row$variable, row$factor])
  row <- tidy(comparison)[8, ]
  expect_equal(row$q.value, comparison$q_value[row$comparison, row$variable])
  expect_equal(coef(found)["m7", "prognostic"], found$prognostic["m7", "estimate"])
  expect_equal(glance(found)$conf.low, found$treatment_effect$ci_low)
  expect_equal(glance(merged)[c("n_factors", "nobs")], data.frame(n_factors = 3, nobs = 90))
  expect_equal(augment(merged, meta[90:1, ])$.factor2, unname(merged$scores[90:1, 2]))
  expect_equal(augment(features)[1:6], airquality)
})

test_that("predictions agree with the fit", {
  expect_equal(predict(merged, x, batch = meta$study, covariates = meta$dose), merged$scores)
  expect_equal(fitted(merged) + residuals(merged), x)
  expect_lt(mean((fitted(merged) - studies$mean)^2), mean((x - studies$mean)^2) / 3)
  expect_named(predict(merged, type = "log_density"), rownames(x))
  expect_equal(dim(predict(features, airquality[1:2, ])), c(2, features$n_features))
  expect_refusal(correct(features), "not defined for a GLFM")
  expect_refusal(correct(x), "must be a fit")
})

test_that("bfr takes gaps, labels and counts, and samples its posterior", {
  table <- data.frame(replace(x[, 1:12], 5, NA), sex = factor(ifelse(x[, 1] > 0, "f", "m")))
  fit <- short(bfr, table, meta$study, meta$dose, method = "gibbs")
  expect_equal(fit$types[c("x1", "sex")], c(x1 = "real", sex = "binary"))
  expect_false(anyNA(impute(fit)))
  expect_equal(lapply(correct(fit, reference = "study1"), class), lapply(table, class))
  expect_equal(residuals(fit)$x2, table$x2 - fitted(fit)$x2)
  bounds <- credible_interval(fit, "loadings", level = 0.99)
  expect_true(all(bounds$lower <= fit$loadings & fit$loadings <= bounds$upper))
  expect_named(dimnames(draws(fit)$coef), c("chain", "draw", "term", "variable"))
  expect_s3_class(diagnostics(fit), "data.frame")

  counts <- withr::with_seed(1, array(rpois(length(x), exp(2 + scale(x) / 2)), dim(x), dimnames(x)))
  expect_refusal(bfr(counts), "raw counts")
  fit <- quietly(bfr(t(counts), meta["study"], size_factor = rowSums(counts)))
  expect_identical(attributes(correct(fit)), attributes(t(counts)))
  expect_type(correct(fit), "integer")
})

test_that("the chosen fit is a fit like any other", {
  choice <- choose_bfr(x, list(n_factors = c(1, 3)),
    batch = meta$study, covariates = meta["dose"], noise = "shared", n_folds = 2
  )
  expect_equal(tidy(choice)$n_factors, c("3", "1"))
  expected <- bfr(x, meta$study, meta["dose"], n_factors = 3, noise = "shared")
  expect_equal(correct(choice$best), correct(expected))
  expect_output(print(summary(choice)), "log_density")
  expect_equal(nrow(ggplot2::layer_data(plot(choice), 2)), 2)
})

test_that("survival times are matched to the fitted samples", {
  meta$months <- withr::with_seed(1, rexp(90, exp(2 * studies$scores[, 1])))
  meta$died <- c("dead", "dead", "alive")
  related <- survival(merged, survival::Surv(meta$months, meta$died == "dead"), random_state = 0)
  expect_gt(related$concordance, 0.7)
  other <- meta[90:1, ]
  fit <- bfr(x, other["study"], other["dose"])
  expect_equal(survival(fit, other["months"], other["died"], random_state = 0)$risk, related$risk)
  expect_refusal(survival(fit, other$months, other$died), "time has no names")
  reread <- read_fit(write_fit(fit, withr::local_tempfile()))
  expect_equal(survival(reread, meta$months, meta$died, random_state = 0)$risk, related$risk)
  expect_equal(predict(related, merged$scores), drop(merged$scores %*% coef(related)))
  expect_equal(augment(related, other)$.risk, unname(rev(related$risk)))
  expect_equal(glance(related)$concordance, related$concordance)
  expect_equal(10^ggplot2::layer_data(plot(related), 2)$x, tidy(related)$estimate)
})

test_that("the views of a feature model are data frames", {
  expect_equal(sum(patterns(features)$count), 153)
  expect_equal(predictive(features, "Wind", "feature1", c(9.5, 1))$Wind, c(9.5, 1))
  expect_s3_class(diagnostics(features), "data.frame")
  expect_equal(dim(draws(features)$weights), c(2, 20, features$n_features, 6))
  expect_equal(sum(subpopulations(case_control)$size), 200)
  pair <- rownames(subpopulations(case_control))[1:2]
  one <- compare(case_control, list(pair), n_draws = 2, tests = c(numbers = "welch"))
  expect_equal(rownames(one$p_value), paste(pair, collapse = " vs "))
  expect_s3_class(quietly(trial_model(search(outcome ~ m1 + m2, trial))), "latentia_cibp")
  expect_contains(plugins()$name, c("mom", "cox", "ordinal"))
})

test_that("set.seed makes a fit repeatable", {
  for (fit in list(
    function() glfm(airquality, n_sweeps = 10),
    function() cibp(trial, "arm", "placebo", n_sweeps = 10),
    function() find_biomarkers(outcome ~ m6 + m7 + m8, trial, "arm", "placebo"),
    function() bfr(x),
    simulate_trial
  )) {
    runs <- lapply(c(1, 1, 2), function(seed) quietly(withr::with_seed(seed, fit())))
    expect_identical(runs[[1]], runs[[2]])
    expect_false(identical(runs[[1]], runs[[3]]))
  }
})

test_that("a saved file opens again, and a damaged one is refused", {
  path <- write_fit(merged, withr::local_tempfile())
  expect_identical(read_fit(path)$loadings, merged$loadings)
  expect_refusal(correct(read_fit(path)), "Give newdata")
  writeBin(readBin(path, "raw", 1000), path)
  expect_refusal(read_fit(path), "cut short")
})

test_that("Python's errors and warnings are R conditions, with no traceback", {
  error <- expect_error(bfr(x, prior = "mum"), class = "latentia_plugin_error")
  expect_s3_class(error, "latentia_error")
  expect_match(conditionMessage(error), "^There is no prior named 'mum'[^\n]*$")
  for (again in 1:2) expect_warning(bfr(cbind(x, flat = 1)), "'flat'", class = "latentia_warning")
})

test_that("feature models have fitted values and residuals", {
  fit <- short(glfm, iris)
  expect_equal(levels(fitted(fit)$Species), levels(iris$Species))
  expect_lt(sd(residuals(fit)$Petal.Length), sd(iris$Petal.Length) / 2)
  trial$arm[2] <- NA
  fit <- short(cibp, trial, "arm", "placebo")
  expect_equal(dim(residuals(fit)), dim(trial) - 1)
  expect_equal(residuals(fit)$m1, trial$m1[-2] - unname(fitted(fit)[, "m1"]))
})
