"""Saved fits, CSV tables, plots and HTML reports."""
