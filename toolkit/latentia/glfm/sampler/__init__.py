"""The Gibbs sampler. Read `sweep` first: it calls the other modules in the order of the method.

1. `rows` redraws each row's features.
2. `moves` changes whole features.
3. `gaussian_weights` or `plugin_weights` draws the weights and the noise.

`collapsed` gives these steps the posterior with the weights integrated out, using `sums`.
"""
