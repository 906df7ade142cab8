"""The learners that are compiled: a folder for each, `network` for what two of them share, and `runtime`.

A learner's `fitter` is ordinary Python, and its `kernel` is numba source. Only `runtime.compiler` imports a
kernel, in a process of its own: a run with a warm cache never imports numba.
"""
