# Lint the R code, see that the help pages are current, then build and check the package.
# R CMD check runs the examples and the testthat tests. Any note fails too.
original <- normalizePath("r_bridge/latentia")
stopifnot(file.copy(original, tempdir(), recursive = TRUE))
copy <- file.path(tempdir(), "latentia")

suppressMessages(roxygen2::roxygenise(copy, clean = TRUE))
generated <- function(folder) {
  files <- c("NAMESPACE", file.path("man", dir(file.path(folder, "man"))))
  lapply(file.path(folder, files), readLines)
}
if (!identical(generated(copy), generated(original))) {
  stop('The help pages are stale. Run roxygen2::roxygenise("r_bridge/latentia").')
}

for (folder in c("r_bridge", "tests", "validation")) {
  print(lints <- lintr::lint_dir(folder))
  stopifnot(length(lints) == 0)
}

setwd(tempdir())
stopifnot(tools::Rcmd(c("build", shQuote(original))) == 0)
writeLines("options(repos = character())", "offline.R") # or the check would ask CRAN for its index
Sys.setenv(R_PROFILE_USER = normalizePath("offline.R"))
# Building has run the vignettes.
tools::Rcmd(c("check", "--no-manual", "--no-vignettes", Sys.glob("latentia_*.tar.gz")))
tested <- readLines(Sys.glob("latentia.Rcheck/tests/testthat.Rout*"))
writeLines(tested[cumsum(startsWith(tested, "[ FAIL")) > 0])
stopifnot("Status: OK" %in% readLines("latentia.Rcheck/00check.log"))
