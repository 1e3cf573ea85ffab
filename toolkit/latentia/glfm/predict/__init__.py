"""Predictions from a posterior: the features of new rows, and the distribution of a column."""
