"""Training on worker servers.

`scheduler` is the logic. Its parts are `roster` (who is there), `health` (who is making progress, and which
failures to believe), `ledger` (what is where) and `dispatch` (who gets what). None of them has a socket, a
thread or a clock: `backend` supplies those.
"""
