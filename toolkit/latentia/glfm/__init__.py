"""The general latent feature model, and its case-control form."""
