trial <- simulate_trial(400, 10, n_modules = 2, random_state = 5)$table
trial$crp <- exp(trial$m6)
roles <- list(data = trial, arm = "arm", control = "placebo", higher_is_better = TRUE)
found <- do.call(find_biomarkers, c(list(outcome ~ m1 + log(crp) + factor(m7 > 1)), roles))

test_that("new patients get their benefit, with the formula's terms computed for them", {
  new <- data.frame(m1 = c(0, NA), crp = c(0.3, 20), m7 = c(0, 2), row.names = c("a", "b"))
  benefit <- predict(found, new)
  expect_named(benefit, c("estimate", "ci_low", "ci_high"))
  expect_equal(rownames(benefit), c("a", "b"))
  expect_gt(benefit["b", "estimate"], benefit["a", "estimate"] + 0.5)
  expect_equal(predict(found, new[2, ]), benefit[2, ])
  expect_equal(unname(predict(found, new, "rule")), c(FALSE, TRUE))
  expect_equal(predict(unserialize(serialize(found, NULL)), new), benefit)
  expect_error(predict(found, new[-1]), "lack the columns 'm1'")
})

test_that("the trial's own patients get theirs out of sample", {
  expect_equal(predict(found), found$benefit)
  expect_equal(augment(found)$.benefit, found$benefit$estimate)
  expect_equal(augment(found, newdata = trial[3:4, ])$.benefit, predict(found, trial)$estimate[3:4])
  expect_equal(sum(predict(found, type = "rule")), found$rule$patients[1])
  expect_equal(found$benefit_check$verdict, "modified")
  drawn <- ggplot2::layer_data(plot(found, "benefit"), 4)
  expect_equal(drawn$y, found$benefit_groups$predicted)
})

test_that("a term that depends on the other patients is refused", {
  centred <- do.call(find_biomarkers, c(list(outcome ~ I(crp - mean(crp))), roles))
  expect_error(predict(centred, data.frame(crp = 50)), "depends on the other patients")
})
