there_and_back <- function(value) {
  wire <- reticulate::import("latentia_r.session.wire", convert = FALSE)
  converter <- reticulate::import("latentia_r.values", convert = FALSE)$Converter()
  unpack(reticulate::py_to_r(wire$pack(converter$to_r(converter$from_r(wire$unpack(pack(value)))))))
}

words <- c("NA", "", "a b", "=1+1", "`", "\u00e9", "\u4e2d", "TRUE", "1", "<script>")

random_column <- function(n) {
  pick <- function(...) sample(c(..., NA), n, replace = TRUE)
  levels <- sample(words, sample(4, 1))
  switch(sample(8, 1),
    pick(rnorm(3), -1, 0, NaN, Inf),
    pick(-1L, 0L, .Machine$integer.max, -.Machine$integer.max),
    pick(TRUE, FALSE),
    pick(words),
    factor(pick(levels), levels),
    ordered(pick(levels), levels),
    as.Date(pick(-4000, 0, 20000)),
    as.POSIXct(pick(-1e9, 0.25, 2e9), tz = sample(c("UTC", "Asia/Tokyo"), 1))
  )
}

test_that("random tables return from Python identical", {
  withr::local_seed(1)
  for (case in 1:200) {
    n <- sample(0:5, 1)
    names <- sample(words, sample(6, 1))
    table <- list2DF(stats::setNames(lapply(names, function(name) random_column(n)), names))
    if (n > 0) row.names(table) <- list(NULL, sample(words, n), sample(99, n))[[sample(3, 1)]]
    back <- there_and_back(table)
    expect(identical(back, table), paste("Case", case, all.equal(back, table)))
  }
})

test_that("impute keeps classes, levels, attributes and every observed cell", {
  table <- simulate_table(80, 6, random_state = 1)$table
  names(table)[1:2] <- c("a b", "=1+1")
  table$ordinal5 <- ordered(table$ordinal5, c(levels(table$ordinal5), "unused"))
  table$word <- rep(c("\u00e9", NA, "b", "b"), 20)
  table$day <- as.Date("2020-01-01") + c(NA, 1:79)
  table$`a b`[1:2] <- c(NaN, -1)
  attr(table$count3, "label") <- "Visits"
  table <- tibble::as_tibble(table)
  expect_warning(fit <- glfm(table, n_sweeps = 40, n_chains = 1), "'day'") |> quietly()
  expect_equal(unname(fit$types[3:7]), c("count", "binary", "ordinal", "categorical", "binary"))
  for (filled in list(impute(fit), impute(fit, table), sample_imputations(fit, 1)[[1]])) {
    expect_false(anyNA(filled[1:7]))
    for (name in names(table)) filled[[name]][is.na(table[[name]])] <- NA
    expect_equal(filled, table)
    expect_identical(lapply(filled, typeof), lapply(table, typeof))
  }
})

test_that("a bare NA in a new row stands for a gap of any type", {
  row <- impute(short(glfm, iris), transform(iris[1, ], Species = NA, Petal.Width = NA))
  expect_equal(row$Species, "setosa")
  expect_type(row$Petal.Width, "double")
})

test_that("what cannot be a column is named", {
  expect_refusal(glfm(tibble::tibble(a = 1:2, nested = list(1, 2))), "'nested'")
  expect_refusal(glfm(data.frame(a = 1:2, wide = I(diag(2)))), "'wide'")
  expect_refusal(glfm(data.frame(a = `Encoding<-`("caf\xe9", "UTF-8"))), "another encoding")
})

test_that("a matrix comes back as a matrix, and a data frame as a data frame", {
  air <- as.matrix(airquality)
  expect_identical(attributes(impute(short(glfm, air))), attributes(air))
  bare <- bfr(unname(x), meta$study, meta$dose)
  expect_equal(correct(bare), unname(correct(merged)))
  framed <- bfr(as.data.frame(x), meta$study, meta$dose)
  expect_equal(correct(framed), as.data.frame(correct(merged)))
  wide <- simulate_studies(30, 150, 2, n_batches = 0, random_state = 0)$X
  expect_equal(fitted(bfr(as.data.frame(wide))), as.data.frame(fitted(bfr(wide))))
})

test_that("a file is read as a data frame, whatever its decimal mark", {
  path <- withr::local_tempfile(fileext = ".csv")
  utils::write.csv2(x[1:5, 1:3], path)
  expect_equal(read_data(path, index = TRUE), as.data.frame(x[1:5, 1:3]))
})

test_that("a file's IDs, labels and missing codes can be named", {
  path <- withr::local_tempfile(lines = c("age,id,dose", "999,a,1.1", "-99,b,1.10", "50,c,999"))
  table <- read_data(path, index = "id", labels = "dose", missing = c(age = 999, age = -99))
  expected <- data.frame(age = c(NA, NA, 50), dose = c("1.1", "1.10", "999"))
  row.names(expected) <- letters[1:3]
  expect_equal(table, expected)
  expect_equal(read_data(path, missing = list(age = c(999, -99)))$age, expected$age)
  expect_equal(read_data(path, missing = 999)$dose, c("1.1", "1.10", NA))
})
