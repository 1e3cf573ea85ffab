"""Python's end of the R package, which reaches it through reticulate. It needs no rpy2."""
