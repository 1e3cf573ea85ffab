"""Files and other containers as tables, and tables as files."""
