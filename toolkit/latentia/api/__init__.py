"""The estimators and functions that users call."""
