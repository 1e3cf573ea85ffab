coded <- function(x, ...) {
  x <- factor(x)
  codes <- replace(as.numeric(x), is.na(x), 9)
  labels <- stats::setNames(c(seq_along(levels(x)), 9), c(levels(x), "lost"))
  haven::labelled_spss(codes, labels, na_values = 9, ...)
}

# One trial as haven holds it, and as a file.
held <- with(trial, tibble::tibble(
  arm = coded(arm), died = coded(c("alive", "dead")[event + 1]),
  months = haven::labelled_spss(replace(outcome, 1:3, -9), na_range = c(-Inf, -1)),
  age = haven::labelled_spss(replace(60 + 5 * m1, 4:9, 999), c(unknown = 999), na_values = 999),
  site = coded(rep(c("north", "south", "west", NA), 50), label = "Site"),
  sex = haven::labelled_spss(rep(c("F", "M", "M", "F", "U"), 40), c(female = "F", male = "M"), "U"),
  m2 = m2
))
path <- withr::local_tempfile(fileext = ".sav")
haven::write_sav(held, path)
direct <- read_data(path)

test_that("labelled columns give the fit that their file gives", {
  expect_equal(short(glfm, held)$weights, short(glfm, direct)$weights)
  for (formula in c(Surv(months, died) ~ ., log(age) ~ m2 + site, Surv(months / 12, died) ~ .)) {
    expect_equal(tidy(quietly(search(formula, held))), tidy(quietly(search(formula, direct))))
  }
})

test_that("labelled vectors serve as batch, covariates, time and event", {
  study <- coded(meta$study)
  group <- rep(c("a", "b", "c"), 30)
  fit <- bfr(x, study, coded(group), random_state = 0)
  plain <- bfr(x, meta$study, factor(group), random_state = 0)
  expect_equal(fit[c("coef", "batch_effects")], plain[c("coef", "batch_effects")])
  expect_refusal(bfr(x, coded(replace(meta$study, 1, NA))), "batch")
  rows <- 11:100
  expect_equal(
    survival(fit, held$months[rows], held$died[rows], random_state = 0)$risk,
    survival(fit, direct$months[rows], direct$died[rows], random_state = 0)$risk
  )
})

test_that("impute hands labelled columns back with their codes", {
  fit <- short(glfm, held)
  filled <- impute(fit)
  expected <- impute(short(glfm, direct))
  expect_identical(lapply(filled, attributes), lapply(held, attributes))
  expect_false(any(is.na(filled)))
  expect_equal(as.vector(unclass(filled$age)), expected$age)
  for (name in c("arm", "site", "sex")) {
    expect_equal(as.character(haven::as_factor(filled[[name]])), as.character(expected[[name]]))
  }
  expect_in(unclass(impute(fit, held[4, ])$site), 1:3)
  expect_equal(which(is.na(residuals(fit)$age)), 4:9)
})

test_that("a corrected value is not lost among the missing codes", {
  table <- as.data.frame(x)
  table[[1]] <- haven::labelled_spss(rep(c(1L, 8L, 30L), 30), c(lost = 99L), na_range = c(9L, 29L))
  fit <- quietly(bfr(table, meta$study, types = "real"))
  corrected <- correct(fit)[[1]]
  expect_false(anyNA(corrected))
  expect_type(attr(corrected, "labels"), "double")
  table[[1]] <- haven::zap_labels(table[[1]])
  plain <- quietly(bfr(table, meta$study, types = "real"))
  expect_equal(as.vector(unclass(corrected)), correct(plain)[[1]])
})

test_that("long integers, scaled columns and Stata's months survive a fit and a file", {
  table <- iris[c(1:20, 51:70), ]
  table$id <- bit64::as.integer64("9007199254740993") + 1:40
  table$visits <- bit64::as.integer64(c(NA, rep(0:2, 13) * 3))
  table$Sepal.Width <- scale(table$Sepal.Width)
  table$month <- structure(c(NA, 701:739), format.stata = "%tm")
  filled <- impute(short(glfm, table))
  kept <- c("id", "Sepal.Width", "month")
  expect_identical(filled[kept], table[kept])
  expect_identical(filled$visits[-1], table$visits[-1])
  expect_false(is.na(filled$visits[1]))
  saveRDS(table, file <- withr::local_tempfile(fileext = ".rds"))
  expect_equal(read_data(file)$id, as.character(table$id))
})

test_that("a formula does not rename repeated columns", {
  names(trial)[names(trial) == "m2"] <- "m1"
  expect_refusal(search(Surv(outcome / 12, event) ~ ., trial), "More than one column is named 'm1'")
})

test_that("a data set, an encoding and times of day reach R from a file", {
  path <- withr::local_tempfile(fileext = ".xpt")
  seen <- structure(c(60, NA), format.sas = "TIME8")
  haven::write_xpt(data.frame(word = c("Qt", "b"), seen), path, name = "DM")
  bytes <- readBin(path, "raw", file.size(path))
  writeBin(replace(bytes, grepRaw("Qt", bytes), as.raw(0xe9)), path)
  expect_refusal(read_data(path), "encoding=")
  table <- read_data(path, sheet = "DM", encoding = "latin1")
  expect_equal(table$word, c("\u00e9t", "b"))
  expect_equal(table$seen, as.difftime(c(60, NA), units = "secs"))
})
