plain <- search(trial, outcome = "outcome", event = "event")

test_that("every way to write the outcome gives the same answer", {
  coded <- transform(trial, event = event + 1)
  worded <- transform(trial, event = factor(c("alive", "dead")[event + 1]))
  whole <- trial[-(2:3)]
  whole$os <- survival::Surv(trial$outcome, trial$event)
  for (found in list(
    search(Surv(outcome, event) ~ ., coded),
    search(Surv(outcome, event) ~ ., worded),
    search(survival::Surv(event = event == 2, time = outcome) ~ ., coded),
    tibble::as_tibble(whole) |> search(os ~ .)
  )) {
    expect_equal(found$predictive, plain$predictive)
    expect_equal(found$counts$events, as.vector(tapply(trial$event, trial$arm, sum)[2:1]))
  }
})

test_that("the right side gives columns their roles, and odd names stay names", {
  names(trial)[4:7] <- c("a b", "=1+1", "stop('run')", "x - y")
  trial$site <- c("a", "b")
  found <- search(log1p(outcome) ~ . - event - `x - y` + adjust(`a b`) + strata(site), trial)
  roles <- found$columns[c("outcome", "event", "x - y", "a b", "site", "=1+1"), "role"]
  expect_equal(roles, c(rep("excluded", 3), "adjust", "strata", "marker"))
  found <- search(Surv(outcome, event) ~ `stop('run')`, trial)
  expect_equal(rownames(coef(found)), "stop('run')")
})

test_that("a formula that would be misread is refused", {
  expect_refusal(search(outcome ~ m1 * m2, trial), "cannot hold m1 \\* m2")
  expect_refusal(search(outcome ~ . - m99, trial), "no column 'm99'")
  expect_refusal(search(outcomes ~ ., trial), "Did you mean 'outcome'")
  expect_refusal(search(Surv(m1, outcome, event) ~ ., trial), "right-censored")
  expect_refusal(search(Surv(outcome, rep(0:2, length.out = 200)) ~ ., trial), "not certain")
  expect_refusal(search("outcome ~ .", trial), "must be a formula")
  expect_refusal(search(outcome ~ ., trial, outcome = "m1"), "twice")
})

test_that("patients who are left out keep their rows", {
  trial$arm[2] <- NA
  expect_warning(found <- search(Surv(outcome, event) ~ ., trial), "1 patient with no arm")
  expect_equal(which(is.na(augment(found)$.feature1)), 2)
  expect_equal(stats::na.omit(augment(found)$.feature1), found$membership[, 1], ignore_attr = TRUE)
})
