# Run the user's own copy of GLFM, print the seconds it took, and save its imputation.
# Usage: Rscript time_glfm.R SOURCE_FOLDER X.csv LETTERS Z.csv SWEEPS FILLED.csv
# Labels are coded from 1, and −1 is missing. A dash for FILLED.csv times the sampler alone.
arguments <- commandArgs(trailingOnly = TRUE)
x <- unname(as.matrix(read.csv(arguments[2], header = FALSE)))
z <- unname(as.matrix(read.csv(arguments[4], header = FALSE)))
kinds <- strsplit(arguments[3], "")[[1]]
sweeps <- as.integer(arguments[5])
suppressPackageStartupMessages({
  library(RcppGSLExample)
  library(matrixStats)
})
if (arguments[6] == "-") {
  z <- t(cbind(1, z))
  took <- system.time(
    IBPsampler(t(x), kinds, z, 1, rep(1, ncol(x)), 0.01, 1, 1, sweeps, ncol(x), -1)
  )
} else {
  setwd(file.path(arguments[1], "src", "GLFMR"))
  helpers <- c("aux/init_default_params.R", Sys.glob("mapping_functions/f_[gpnco].R"))
  for (file in c(helpers, "GLFM_infer.R", "GLFM_computeMAP.R")) source(file)
  data <- list(X = x, C = kinds)
  took <- system.time(fit <- GLFM_infer(data, list(z, list(bias = 1, Niter = sweeps))))
  for (cell in which(x == -1)) {
    at <- arrayInd(cell, dim(x))
    x[cell] <- GLFM_computeMAP(
      kinds, fit$hidden$Z[at[1], , drop = FALSE], fit$hidden, fit$params, at[2]
    )
  }
  write.table(x, arguments[6], sep = ",", row.names = FALSE, col.names = FALSE)
}
cat("\n", took[["elapsed"]], "\n")
