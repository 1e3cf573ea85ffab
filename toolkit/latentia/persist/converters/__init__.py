"""Between the live classes and the content that `schema.py` declares. Only these know both."""
