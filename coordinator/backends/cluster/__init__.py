"""Training on worker servers.

`scheduler` is the logic, built from `roster` (who is there), `ledger` (what is where) and `balance` (what to
move at the end). None of them has a socket, a thread or a clock: `backend` supplies those.
"""

from fullrobin.coordinator.backends.cluster.backend import ClusterBackend, check_cluster

__all__ = ["ClusterBackend", "check_cluster"]
