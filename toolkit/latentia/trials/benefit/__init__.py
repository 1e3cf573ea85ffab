"""Who benefits: each patient's predicted benefit, its check out of sample, and a rule."""
