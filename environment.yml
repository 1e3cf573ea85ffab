# Python and R together. From a clone: conda env create -f environment.yml
name: latentia
channels:
  - conda-forge
dependencies:
  - python=3.14
  - pip
  - rpy2>=3.6
  - r-base>=4.5
  - r-generics
  - r-ggplot2
  - r-reticulate>=1.46
  - r-withr
  # To build, check and test the R package
  - r-bit64
  - r-callr
  - r-haven
  - r-knitr
  - r-lintr
  - r-mass
  - r-mice
  - r-rmarkdown
  - r-roxygen2
  - r-survival
  - r-testthat
  - r-tibble
  - pip:
      - --editable .
