"""Saved fits, tables, plots and reports, made from plain result dataclasses."""
