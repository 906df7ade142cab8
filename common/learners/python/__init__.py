"""A user's own learner: anything with `fit` and `predict`."""
