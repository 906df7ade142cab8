"""Turning tasks into outcomes: preparation, learners, kernels and the thread pool."""
