"""A user's file or arrays, turned into typed columns and then into a Problem.

file -read-> Source (named cells) -parse-> Table (typed columns) -design-> Design -assembly-> Problem
"""

import importlib
from typing import TYPE_CHECKING, Any

from fullrobin.tables.options import Reading, Roles

if TYPE_CHECKING:
    from fullrobin.tables.assembly.encoding import Encoding, NewRows
    from fullrobin.tables.problems import (
        committee_from_arrays,
        committee_problem,
        new_inputs,
        new_inputs_from_arrays,
        problem_from_arrays,
        round_robin_problem,
        round_robin_variants,
        submission_from_arrays,
        submission_from_file,
        variants_from_arrays,
    )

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
    "round_robin_variants",
    "submission_from_arrays",
    "submission_from_file",
    "variants_from_arrays",
]


def __getattr__(name: str) -> Any:
    """Imports on first use, so that the options alone cost nothing."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.problems"), name)
