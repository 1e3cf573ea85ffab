"""Numerical kernels that plugins and engines share."""
