small <- withr::with_seed(1, data.frame(
  trial[c("arm", "outcome", "event", "m1", "m6")],
  age = round(rnorm(200, 62, 8)), crp = rlnorm(200), stage = sample(4, 200, replace = TRUE),
  sex = sample(c("f", "m"), 200, replace = TRUE)
))
found <- find_biomarkers(Surv(outcome, event) ~ ., small, "arm", "placebo",
  subgroups = c("sex", "age >= 65"), horizon = 12, random_state = 0
)

expect_same_analysis <- function(one, other) {
  testthat::expect_equal(one$effects, other$effects)
  for (role in c("predictive", "prognostic")) {
    testthat::expect_equal(sort(one[[role]]$p_value), sort(other[[role]]$p_value))
  }
}

test_that("an expression gives what its column would, and takes its source's place", {
  ours <- search(
    Surv(outcome, event) ~ . + factor(stage) + adjust(log(crp)) + strata(age >= 65), small
  )
  made <- transform(small, stage = factor(stage), crp = log(crp), age = age >= 65)
  expect_same_analysis(ours, search(Surv(outcome, event) ~ . + adjust(crp) + strata(age), made))
  expect_setequal(
    rownames(coef(ours)), c("m1", "m6", "sex", "factor(stage)", "log(crp)", "age >= 65")
  )
  both <- search(Surv(outcome, event) ~ crp + log(crp), small)
  expect_equal(both$prognostic["log(crp)", "per_unit"], tolerance = 1e-5, exp(
    coef(survival::coxph(survival::Surv(outcome, event) ~ log(crp) + arm, small))[[1]]
  ))
  expect_setequal(rownames(coef(both)), c("crp", "log(crp)"))
  curved <- search(Surv(outcome, event) ~ m6 + adjust(poly(age, 2)), small)
  expect_equal(curved$effects, search(Surv(outcome, event) ~ adjust(age, age^2), small)$effects,
    tolerance = 1e-5
  )
})

test_that("cluster() and offset() are Python's cluster and exposure", {
  visits <- transform(MASS::epil, arm = trt, weeks = period + 1)
  expect_refusal(search(y ~ age, visits), "cluster")
  ours <- search(y ~ age + survival::cluster(subject) + offset(log(weeks)), visits)
  named <- search(visits, outcome = "y", markers = "age", cluster = "subject", exposure = "weeks")
  expect_same_analysis(ours, named)
  expect_equal(c(nobs(ours), sum(ours$counts$patients)), c(236, 59))
  days <- update(ours, ~ . - offset(log(weeks)) + offset(log(7 * weeks)), data = visits)
  expect_equal(days$counts$exposure, 7 * ours$counts$exposure)
  expect_refusal(search(y ~ age + offset(weeks), visits), "offset\\(log\\(time\\)\\)")
  expect_refusal(search(y ~ age + cluster(subject, period), visits), "one column")
})

test_that("a term with two readings, or none, is refused", {
  expect_refusal(search(m1 ~ adjust(age * crp), small), "cannot hold age \\* crp")
  expect_refusal(search(m1 ~ age^2, small), "inside I\\(\\)")
  expect_refusal(search(m1 ~ log(cpr), small), "log\\(cpr\\) cannot be computed")
  expect_refusal(search(m1 ~ mean(age), small), "a value in each row")
  expect_refusal(search(m1 ~ poly(age, 2), small), "only adjust")
  expect_refusal(search(Surv(outcome, event, type = "left") ~ ., small), "right-censored")
})

test_that("a column that marks censoring is not taken for the event", {
  adam <- data.frame(small[c("arm", "m1")], AVAL = small$outcome, CNSR = 1 - small$event)
  for (coding in list(adam$CNSR, adam$CNSR == 1, adam$CNSR + 1)) {
    expect_refusal(search(Surv(AVAL, CNSR) ~ ., replace(adam, "CNSR", coding)), "not certain")
  }
  expect_refusal(search(Surv(AVAL, adam$CNSR) ~ ., adam), "not certain")
  for (ours in list(
    search(Surv(AVAL, 1 - CNSR) ~ ., adam),
    search(Surv(AVAL, CNSR == 0, type = "right") ~ ., adam),
    search(Surv(AVAL, CNSR) ~ ., adam, event_value = 0)
  )) {
    expect_equal(ours$counts, found$counts)
    expect_equal(rownames(coef(ours)), "m1")
  }
})

test_that("subset chooses rows as in lm, and keeps their names and labels", {
  small$age[3] <- NA
  least <- 60
  rows <- which(small$age >= least)
  ours <- search(Surv(outcome, event) ~ m1, tibble::as_tibble(small), subset = age >= least)
  expect_same_analysis(ours, search(Surv(outcome, event) ~ m1, small[rows, ]))
  expect_equal(rownames(augment(ours)), names(residuals(lm(m1 ~ 1, small, subset = age >= least))))
  expect_equal(nobs(search(small, outcome = "m1", markers = "m6", subset = -(1:20))), 180)
  small$arm <- structure(1 + (small$arm == "drug"), labels = c(placebo = 1, drug = 2))
  class(small$arm) <- "labelled"
  expect_same_analysis(ours, search(Surv(outcome, event) ~ m1, small, subset = rows))
  expect_refusal(search(m1 ~ m6, small, subset = age > 200), "no row")
  expect_refusal(search(m1 ~ m6, small, subset = c(TRUE, FALSE)), "each row")
})

test_that("codes for a gap are gaps, also inside an expression", {
  coded <- transform(small, age = replace(age, 1:4, c(999, 999, -99, -99)))
  blank <- transform(small, age = replace(age, 1:4, NA))
  for (formula in c(m1 ~ age, m1 ~ adjust(abs(age)))) {
    expect_refusal(search(formula, coded), "c\\(-99, 999\\).*missing = numeric\\(0\\)")
    expected <- search(formula, blank)
    for (codes in list(c(999, -99), list(age = c(999, -99)), c(age = 999, age = -99))) {
      expect_same_analysis(search(formula, coded, missing = codes), expected)
    }
    for (none in list(numeric(0), character(0))) {
      expect_equal(search(formula, coded, missing = none)$predictive$n_missing, 0)
    }
  }
  expect_equal(nobs(search(m1 ~ log(age + 100), coded, subset = abs(age) < 99)), 196)
  older <- search(m1 ~ m6, coded, subset = age > 60, missing = c(999, -99))
  expect_equal(nobs(older), sum(blank$age > 60, na.rm = TRUE))
})

test_that("the three models take codes for a gap", {
  blank <- replace(x, 1:3, NA)
  coded <- replace(x, 1:3, 999)
  for (codes in list(999, c(x1 = 999))) {
    fits <- list(
      bfr(coded, meta$study, meta$dose, missing = codes), bfr(blank, meta$study, meta$dose)
    )
    for (use in list(impute, correct, residuals)) expect_equal(use(fits[[1]]), use(fits[[2]]))
  }
  blank <- transform(small[c("arm", "m1", "age")], age = replace(age, 1:3, NA))
  coded <- replace(blank, is.na(blank), 999)
  fits <- list(short(glfm, coded, missing = list(age = 999)), short(glfm, blank))
  for (use in list(impute, residuals)) expect_equal(use(fits[[1]]), use(fits[[2]]))
  expect_equal(
    short(cibp, coded, "arm", "placebo", missing = 999)$weights,
    short(cibp, blank, "arm", "placebo")$weights
  )
  expect_refusal(short(glfm, coded), "missing = c\\(999\\)")
  expect_equal(impute(short(glfm, coded, missing = character(0)))$age, coded$age)
})

test_that("arms pool, events take several labels, and an ordered factor is ordinal", {
  small$arm <- ifelse(small$arm == "placebo", "placebo", c("low", "high"))
  small$state <- ifelse(small$event == 1, c("Dead", "Died"), "Alive")
  small$code <- small$event + 1
  pooled <- function(...) search(..., small, treated = c("low", "high"), horizon = 12)
  for (ours in list(
    pooled(Surv(outcome, state) ~ m1, event_value = c("Dead", "Died")),
    pooled(Surv(outcome, state) ~ m1, event_value = c(Dead = "event", Died = "event")),
    pooled(Surv(outcome, code) ~ m1, event_value = c("2" = 1, "1" = 0), subgroups = "sex")
  )) {
    expect_equal(ours$effects, found$effects)
  }
  expect_equal(ours$prespecified, found$prespecified[1:2, ])
  small$grade <- cut(small$outcome, c(0, 5, 20, Inf), c("poor", "fair", "good"), ordered = TRUE)
  ours <- search(grade ~ m1, small, treated = "low", subset = arm != "high")
  theirs <- MASS::polr(grade ~ I(arm == "low"), small, subset = arm != "high")
  expect_equal(ours$effects["odds ratio", "estimate"], exp(coef(theirs)[[1]]), tolerance = 1e-4)
})

test_that("the effects are printed, tidied and bounded", {
  expect_output(print(found), "horizon of 12.*restricted mean difference")
  expect_output(print(summary(found)), "survival difference.*age < 65")
  expect_equal(unname(confint(found)), unname(as.matrix(found$effects[c("ci_low", "ci_high")])))
  expect_equal(confint(found, "survival difference"), confint(found)[2, , drop = FALSE])
  expect_equal(confint(found, -1), confint(found, 2:3))
  expect_refusal(confint(found, "m1"), "'hazard ratio'")
  expect_refusal(confint(found, level = 0.9), "0.95")
  expect_equal(tidy(found, "effects")$std.error, found$effects$standard_error)
  expect_equal(tidy(found, "prespecified")$conf.low, found$prespecified$ci_low)
  expect_equal(tidy(found)$controls_p_value, c(rep(NA, 6), found$prognostic$controls_p_value))
  expect_equal(glance(found)$nobs, nobs(found))
})

test_that("the forest plot has each raw and shrunken effect", {
  drawn <- 10^ggplot2::layer_data(plot(found, "forest"), 2)$x
  expected <- c(found$effects$estimate[1], unlist(found$prespecified[c("estimate", "shrunken")]))
  expect_equal(sort(drawn), sort(unname(expected)))
  few <- update(found, subgroups = c(crp = "crp > 7", "sex"))
  expect_equal(few$prespecified$subgroup[1], "crp > 7")
  few$prespecified$ci_high[1] <- 1e20
  expect_lt(plot(few, "forest")$coordinates$limits$x[2], 100)
  plain <- search(m1 ~ m6, small)
  expect_equal(ggplot2::layer_data(plot(plain, "forest"), 2)$x, plain$effects$estimate)
})

test_that("update changes the formula and the arguments", {
  expect_identical(update(found), found)
  adjusted <- update(found, ~ . - m6 + adjust(log(crp)), subgroups = NULL, subset = stage > 1)
  expected <- search(Surv(outcome, event) ~ . - m6 + adjust(log(crp)), small[small$stage > 1, ],
    horizon = 12
  )
  expect_same_analysis(adjusted, expected)
  expect_equal(nrow(adjusted$prespecified), 0)
  reread <- unserialize(serialize(adjusted, NULL))
  expect_same_analysis(update(reread, . ~ . + m6 - adjust(log(crp)), subset = NULL), found)
  piped <- small |> search(m1 ~ m6 + age)
  changed <- update(piped, exp(.) ~ . + adjust(age))
  expect_equal(changed$columns[c("exp(m1)", "age"), "role"], c("outcome", "adjust"))
  expect_equal(nobs(update(search(small, outcome = "m1", markers = "m6"), subset = 1:99)), 99)
})

test_that("the call holds no data and no environment", {
  made <- local({
    ballast <- seq_len(1e5) / 2
    do.call(find_biomarkers, list(m1 ~ m6, small, "arm", "placebo"))
  })
  expect_lt(length(serialize(made$call, NULL)), 1000)
  expect_refusal(update(made, fdr = 0.1), "Give data")
  expect_equal(update(made, data = small)$effects, made$effects)
})
