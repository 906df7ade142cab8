"""Every comparison with a peer, in one run and one table.

    python benchmarks/side_by_side.py [COMPARISON ...]

A comparison is a module here whose `rows()` yields `measuring.Row`s. Install the `bench` extra first.
"""

import importlib
import os
import sys

from rich.console import Console
from rich.table import Table

COMPARISONS = [
    "against_sklearn",
    "new_groups",
    "against_linear",
    "against_batching",
    "against_online",
    "share_of_peak",
    "scoring_by_group",
    "growth",
    "cold_compile",
    "against_dask",
    "whole_command",
    "own_model",
    "linear_command",
    "real_sizes",
    "tenfold",
]


def give_peers_their_best():
    """One BLAS thread per job, on the processor's own kernel. This must happen before numpy is imported."""
    os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", MKL_NUM_THREADS="1")
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(name, None)


def main(names):
    give_peers_their_best()
    table, verdicts = Table("Measure", "Ours", "Peer", "Ratio", "Floor", "Goal", "Reached", box=None), []
    for name in names or COMPARISONS:
        print(f"Running {name}.", file=sys.stderr)
        for row in importlib.import_module(name).rows():
            bars = ["" if bar is None else f"{bar:g}" for bar in (row.floor, row.goal)]
            table.add_row(row.measure, row.ours, row.peer, f"{row.ratio:.3g}", *bars, row.verdict)
            verdicts.append(row.verdict)
    Console(width=None if sys.stdout.isatty() else 200, markup=False).print(table)
    return "MISSED" in verdicts


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
