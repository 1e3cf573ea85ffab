# Python and R together. From a clone: conda env create -f environment.yml
name: latentia
channels:
  - conda-forge
dependencies:
  - python=3.14
  - pip
  - rpy2>=3.6
  - r-base>=4.4
  - r-generics
  - r-ggplot2
  - r-reticulate>=1.41
  - r-withr
  # To build and check the R package
  - r-callr
  - r-knitr
  - r-lintr
  - r-rmarkdown
  - r-roxygen2
  - r-survival
  - r-testthat
  - r-tibble
  - pip:
      - --editable .
