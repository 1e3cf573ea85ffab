"""Comparing subpopulations, and calling markers. See docs/biomarker-method.md."""
