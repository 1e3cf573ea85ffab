shuffled <- withr::with_seed(1, sample(nrow(x)))

test_that("a batch may be text, a factor, numbers or an indicator matrix", {
  study <- factor(meta$study, c("unused", paste0("study", 1:3)))
  indicators <- stats::model.matrix(~ 0 + droplevels(study))
  for (batch in list(meta$study, study, as.numeric(study), indicators, unname(indicators))) {
    expect_same_scores(bfr(x, batch, meta$dose))
  }
  expect_equal(colnames(bfr(x, as.numeric(study))$batch_effects), c("2", "3", "4"))
})

test_that("named metadata is matched by ID, and other metadata by position", {
  expect_same_scores(bfr(x, meta[shuffled, "study", drop = FALSE], meta["dose"]))
  expect_same_scores(bfr(x, studies$batch[shuffled], meta["dose"]))
  expect_same_scores(bfr(x, meta$study, tibble::tibble(dose = meta$dose)))
  expect_same_scores(bfr(unname(x), meta["study"], meta["dose"]))
  sorted <- `rownames<-`(meta[shuffled, ], NULL)[order(shuffled), ]
  expect_same_scores(bfr(x, sorted["study"], sorted["dose"]))
  expect_refusal(bfr(x, meta[-2, "study", drop = FALSE]), "'s2'")
  expect_refusal(bfr(x, meta$study[-2]), "89 entries")
})

test_that("numbers serve as IDs, unless they could be row numbers", {
  rownames(x) <- rownames(meta) <- 101:190
  expect_same_scores(bfr(x, meta[shuffled, 1, drop = FALSE], meta[shuffled, 2, drop = FALSE]))
  rownames(x) <- rownames(meta) <- 1:90
  expect_refusal(bfr(x, meta[shuffled, 1, drop = FALSE]), "may or may not be IDs")
})

test_that("a bare batch is not paired with covariates that are in another order", {
  other <- meta[shuffled, ]
  expect_refusal(bfr(x, other$study, other["dose"]), "batch has no names")
})

test_that("genes in rows are recognised from the IDs, and come back in rows", {
  fit <- bfr(t(x), meta["study"], meta["dose"])
  expect_same_scores(fit)
  expect_equal(correct(fit), t(correct(merged)))
  expect_equal(residuals(fit), t(residuals(merged)))
  expect_equal(augment(fit), augment(merged))
})

test_that("a SummarizedExperiment brings its own metadata", {
  skip_if_not_installed("SummarizedExperiment")
  assays <- list(other = 0 * t(x), log = t(x))
  se <- SummarizedExperiment::SummarizedExperiment(assays, colData = meta)
  fit <- bfr(se, "study", "dose", assay = "log")
  expect_equal(fit$loadings, merged$loadings)
  expect_equal(correct(fit), t(correct(merged)))
  expect_equal(augment(fit), augment(merged, meta))
  one <- predict(fit, se[, 2], batch = "study", covariates = "dose", assay = 2)
  expect_equal(one, merged$scores[2, , drop = FALSE])
  dimnames(se) <- NULL
  expect_same_scores(bfr(se, se$study, SummarizedExperiment::colData(se)["dose"], assay = 2))
})

test_that("new rows may be single, or have their columns in another order", {
  one <- predict(merged, x[7, 40:1, drop = FALSE], batch = meta$study[7], covariates = meta$dose[7])
  expect_equal(one, merged$scores[7, , drop = FALSE])
  expect_refusal(predict(merged, x, covariates = meta["dose"]), "adapt")
  early <- meta$study != "study3"
  fit <- bfr(x[early, ], meta$study[early])
  expect_refusal(correct(fit, x, batch = meta$study), "adapt")
  expect_equal(dim(correct(adapt(fit, x, batch = meta$study), x, batch = meta$study)), dim(x))
})

test_that("awkward designs are named, with rows counted from 1", {
  expect_refusal(bfr(x, rownames(x)), "looks like a sample ID")
  expect_refusal(bfr(x, meta$study, data.frame(site = meta$study)), "confounded")
  expect_refusal(bfr(unname(x), replace(factor(meta$study), 3, NA)), "samples: '3'")
  expect_refusal(bfr(unname(x), addNA(replace(meta$study, 3, NA))), "samples: '3'")
  expect_refusal(bfr(unname(x), covariates = c(NA, 1:89)), "samples: '1'")
  expect_refusal(bfr(x, covariates = Sys.Date() + 1:90), "dates")
  expect_refusal(glfm(data.frame(crp = c(1:8, "<0.5"), b = 9:1)), "'<0.5' in the rows '9'")
  expect_warning(fit <- bfr(cbind(x, flat = 1, empty = NA), meta$study), "'flat'") |> quietly()
  expect_identical(correct(fit)[1, 41:42], c(flat = 1, empty = NA))
})
