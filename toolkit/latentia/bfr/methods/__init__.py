"""Variational inference, the published EM, and the Gibbs sampler."""
