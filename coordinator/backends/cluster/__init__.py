"""Training on worker servers.

`scheduler` is the logic. Its parts are `roster` (who is there), `attendance` (when to start, and when to step
in), `ledger` (what is where), `dispatch` (who gets what) and `probation` (whose failures to believe). None of
them has a socket, a thread or a clock: `backend` supplies those.
"""

from fullrobin.coordinator.backends.cluster.backend import ClusterBackend, check_cluster

__all__ = ["ClusterBackend", "check_cluster"]
