"""The general latent feature model and its case-control form. See docs/glfm-method.md."""
