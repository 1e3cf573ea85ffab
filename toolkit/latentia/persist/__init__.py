"""Saved fits: the schema, its migrations, and the file."""
