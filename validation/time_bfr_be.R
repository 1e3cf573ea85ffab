# Time one fit of a copy of BFR.BE that the user supplies, and print the seconds it took.
# Usage: Rscript time_bfr_be.R SOURCE_FOLDER X.csv COVARIATES.csv BATCHES.csv FACTORS
# A dash stands for an absent table.
arguments <- commandArgs(trailingOnly = TRUE)
suppressPackageStartupMessages(
  for (name in c("MASS", "Matrix", "matrixcalc", "mvtnorm", "plyr")) {
    library(name, character.only = TRUE)
  }
)

# BFR.BE takes one formula each from mombf and LaplacesDemon. These are no slower.
dmom <- function(x, tau) x^2 / tau * dnorm(x, sd = sqrt(tau))
logdet <- function(x) 2 * sum(log(diag(chol(x))))

for (file in c("BFR.BE.EM.FUN.R", "BFR.BE.EM.R")) source(file.path(arguments[1], "R", file))
read_matrix <- function(path) {
  if (path != "-") unname(as.matrix(read.csv(path, header = FALSE)))
}
x <- read_matrix(arguments[2])
covariates <- read_matrix(arguments[3])
batches <- read_matrix(arguments[4])
took <- system.time(
  fit <- BFR.BE.EM(x, covariates, batches, as.integer(arguments[5]), varianceBE = !is.null(batches))
)
cat(took[["elapsed"]], "\n")
