"""Judging held-out predictions. These are pure functions, which know nothing of jobs, stores or learners.

A run, a comparison and a committee each give `Predictions`. A rival is other predictions of the same rows.
`verdict.judge` takes those and a metric, and every summary embeds the `Verdict` that it returns.
"""
