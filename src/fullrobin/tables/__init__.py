"""A user's file or arrays, turned into typed columns and then into a Problem.

files or arrays -> Source (named cells) -> Table (typed columns) -> building (rows, groups, inputs) -> Problem
"""

import importlib
from typing import TYPE_CHECKING, Any

from fullrobin.tables.options import Reading, Roles

if TYPE_CHECKING:
    from fullrobin.tables.arrays import committee_from_arrays, new_inputs_from_arrays, problem_from_arrays
    from fullrobin.tables.encoding import Encoding
    from fullrobin.tables.new_rows import NewRows, new_inputs
    from fullrobin.tables.problems import committee_problem, round_robin_problem

__all__ = [
    "Encoding",
    "NewRows",
    "Reading",
    "Roles",
    "committee_from_arrays",
    "committee_problem",
    "new_inputs",
    "new_inputs_from_arrays",
    "problem_from_arrays",
    "round_robin_problem",
]


def __getattr__(name: str) -> Any:
    """Imports on first use, so that the options alone cost nothing."""
    for module in ("problems", "new_rows", "arrays") if name in __all__ else ():
        if found := getattr(importlib.import_module(f"{__name__}.{module}"), name, None):
            return found
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
