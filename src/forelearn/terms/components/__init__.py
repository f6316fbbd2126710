"""The model's components: each is a named basis whose coefficients have a Gaussian prior."""
