"""Users' tables: reading, checking, the design matrix, and simulators."""
