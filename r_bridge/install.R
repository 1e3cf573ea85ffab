# Install the R package, and a Python environment for it: Rscript r_bridge/install.R
bridge <- dirname(sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
bridge <- gsub("~+~", " ", bridge, fixed = TRUE) # as Rscript writes a space
package <- file.path(bridge, "latentia")

imports <- strsplit(read.dcf(file.path(package, "DESCRIPTION"), "Imports"), ",")[[1]]
needed <- trimws(sub("\\(.*", "", imports))
absent <- setdiff(needed, rownames(installed.packages()))
if (length(absent)) {
  install.packages(absent, repos = sub("@CRAN@", "https://cloud.r-project.org", getOption("repos")))
}
install.packages(package, repos = NULL, type = "source")
latentia::install_latentia(file.path(bridge, ".."))
