studies <- simulate_studies(90, 40, 3, n_batches = 3, random_state = 5)
x <- studies$X
meta <- data.frame(study = studies$batch, studies$covariates)
merged <- bfr(x, meta["study"], meta["dose"], random_state = 0)
trial <- simulate_trial(200, 20, outcome = "survival", random_state = 0)$table

# Short chains may disagree, and say so.
quietly <- function(code) suppressWarnings(code, classes = "latentia_warning")

short <- function(model, ..., random_state = 0) {
  quietly(model(..., n_sweeps = 40, n_chains = 2, random_state = random_state))
}

search <- function(...) find_biomarkers(..., arm = "arm", control = "placebo", random_state = 0)

expect_refusal <- function(code, message) {
  testthat::expect_error(code, message, class = "latentia_input_error")
}

expect_same_scores <- function(fit, rows = TRUE) {
  testthat::expect_equal(unname(fit$scores), unname(merged$scores[rows, ]), tolerance = 1e-6)
}
