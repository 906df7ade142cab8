"""A comparison's problem, and the same rows and splits for each learner, or with fewer lags or inputs."""

from collections.abc import Sequence
from dataclasses import replace

from fullrobin.common.dataset import Problem
from fullrobin.common.errors import InputError
from fullrobin.common.learners.python.needs import Needs, needs_of
from fullrobin.common.learners.registry import Learner
from fullrobin.tables.assembly.problem import build_problem
from fullrobin.tables.design.decide import decide
from fullrobin.tables.names import listing, shown
from fullrobin.tables.options import Roles
from fullrobin.tables.parse.table import Table


class Variants:
    def __init__(self, table: Table, roles: Roles, needs: Sequence[Needs | None]) -> None:
        """`needs` are those of its learners."""
        self._design, self._roles = decide(table, roles, committee=False), roles
        self._built: dict[object, Problem] = {}
        try:
            self.whole = self._problem(None, roles.lags, ())
        except InputError:  # What is no use to the built-in learners may yet suit another.
            own = [each for each in needs if each and (each.inputs == "raw" or table.main.items is not None)]
            if not own:
                raise
            self.whole = self._problem(own[0], roles.lags, ())

    def columns(self, learner: Learner) -> list[str]:
        """The inputs that it could do without."""
        encoding = self._problem(needs_of(learner), self._roles.lags, ()).encoding
        inputs = encoding.raw.columns if encoding.raw else encoding.inputs
        spare = (encoding.target, *(encoding.raw.optional if encoding.raw else ()))
        return list(dict.fromkeys(one.column for one in inputs if one.column not in spare))

    def narrowed(self, lags: int | None, without: Sequence[str], learner: Learner) -> Problem:
        columns, inputs = self._design.table.find_all(without), self.columns(learner) if without else []
        for name in columns:
            if name not in inputs:
                choice = f"Choose from {listing(inputs)}." if inputs else "There is none."
                raise InputError(f"{shown(name)} is not an input that can be dropped. {choice}")
        if columns and len(columns) == len(inputs) and not lags:
            raise InputError(f"Without {listing(columns)}, no column is left to be an input.")
        problem = self._problem(needs_of(learner), lags, tuple(columns))
        return replace(problem, guesses=self.whole.guesses)  # So that all models have one baseline.

    def _problem(self, needs: Needs | None, lags: int | None, without: tuple[str, ...]) -> Problem:
        if (key := (needs, lags, without)) not in self._built:
            self._built[key] = build_problem(self._design, needs, lags, without)
        return self._built[key]
