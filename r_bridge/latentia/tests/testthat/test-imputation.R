table <- transform(airquality, hot = factor(ifelse(Temp > 80, "yes", "no"), c("yes", "no")))
table$hot[1:9] <- NA
fit <- imputer(table, bounds = list(Ozone = c(0, Inf)), random_state = 1)

test_that("only the gaps change, and the classes stay", {
  filled <- impute(fit)
  expect_false(anyNA(filled))
  expect_equal(lapply(filled, class), lapply(table, class))
  filled[is.na(table)] <- NA
  expect_equal(filled, table)
  expect_equal(predict(fit, table[1:5, ]), impute(fit)[1:5, ])
  expect_equal(tidy(fit)$gaps, unname(colSums(is.na(table))))
  expect_equal(ggplot2::layer_data(plot(fit))$x[1], fit$errors["Ozone", "relative_error"])
  expect_output(print(summary(fit)), "Filled 53 gaps")
})

test_that("mice takes the long form, and pools it as we do", {
  skip_if_not_installed("mice")
  long <- sample_imputations(fit, 4, long = TRUE)
  expect_equal(levels(long$hot), c("yes", "no"))
  analyses <- with(mice::as.mids(long), lm(Ozone ~ Temp + hot))
  theirs <- mice::pool(analyses)$pooled
  ours <- pool(lapply(sample_imputations(fit, 4), lm, formula = Ozone ~ Temp + hot))
  expect_equal(rownames(ours), as.character(theirs$term))
  expect_equal(ours$estimate, theirs$estimate)
  expect_equal(ours$standard_error^2, theirs$t)
  expect_equal(ours$degrees_of_freedom, theirs$df, tolerance = 1e-6)
  expect_equal(ours$missing_information, theirs$fmi, tolerance = 1e-6)
  expect_equal(pool(analyses), ours)
  expect_equal(pool(c(1, 2, 3), c(1, 1, 1))$standard_error, sqrt(1 + 4 / 3))
})

test_that("a column that is blank by design is refused in R's words", {
  table$Wind[table$Month == 7] <- NA
  expect_error(imputer(table), "structural = character(0)", fixed = TRUE)
  expect_false(anyNA(impute(imputer(table, structural = character(0)))))
  expect_equal(is.na(impute(imputer(table, structural = "Wind"))$Wind), table$Month == 7)
})
