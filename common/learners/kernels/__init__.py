"""The built-in learners' compiled code.

`layout`, `priors`, `call`, `workspace` and `cache` are ordinary Python. The rest is numba source, which only
`compiler` imports, in a process of its own: a run with a warm cache never imports numba.
"""
