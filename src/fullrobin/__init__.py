"""Train on every subset of your data's groups, and see whether a result is real."""
