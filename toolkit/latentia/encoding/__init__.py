"""A table as typed columns and arrays, and back; designs; the checks on input."""
