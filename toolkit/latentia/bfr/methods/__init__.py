"""The three ways to fit: `variational`, `em` and `gibbs`. Each has its iteration in `step`.

They share the `state`, the updates in `conditionals`, and, but for `em`, the `noise` model.
"""
