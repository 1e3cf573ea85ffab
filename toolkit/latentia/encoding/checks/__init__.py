"""The checks on a table's contents. Each is one function, which passes or raises an InputError.

A check refuses only what has two readings or no valid one, and names the argument that settles it.
"""
