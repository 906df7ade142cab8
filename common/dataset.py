"""The numbers that learners see, and the names that people see."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np

from fullrobin.common.arrays import Bools, Floats, Ints
from fullrobin.common.errors import InputError
from fullrobin.common.frame import Frame
from fullrobin.common.given import Given
from fullrobin.common.guess import Guess
from fullrobin.common.limits import LEAST_WEIGHT, MAX_CLASSES, MAX_INPUTS, MAX_WEIGHT
from fullrobin.common.metrics.truth import Truth
from fullrobin.common.splits import Splits, Windows, cut_into_pieces


@dataclass(frozen=True, eq=False)
class Dataset:
    """Rows ready for training. Nothing here is scaled or imputed: each training does that on its own rows."""

    x: Floats
    """Rows by inputs, NaN where missing. A text category is one 0/1 input per value."""
    y: Floats
    """The target in its own units, or the number of its class."""
    piece: Ints
    """Each row's piece of its group: see `splits`."""
    splits: Splits
    classes: int = 0
    """How many classes there are, or 0 for regression."""
    latest: Floats | None = None
    """In a forecast, each row's latest known target."""
    changes: bool = False
    """Whether learners are taught `y / latest - 1`. Errors are on `y` all the same."""
    frame: Frame | None = field(default=None, kw_only=True)
    """The same rows' columns as they are, if the learner takes those in place of `x`."""
    given: Given | None = field(default=None, kw_only=True)
    """Whatever else a user's learner gets as it was given. Where the inputs are no table, `x` is all 0."""
    dealt: Ints | None = field(default=None, kw_only=True)
    """Each row's own group, where so many were dealt into folds. The splits' groups are then those folds."""
    weights: Floats | None = field(default=None, kw_only=True)
    naive: Floats | None = field(default=None, kw_only=True)
    is_ungrouped: bool = field(default=False, kw_only=True)
    """These three are as in `Truth`."""

    @staticmethod
    def of(
        x: Floats,
        y: Floats,
        group: Ints,
        classes: int = 0,
        latest: Floats | None = None,
        changes: bool = False,
        *,
        held_back: int = 0,
        windows: Windows | None = None,
        weights: Floats | None = None,
    ) -> "Dataset":
        """From each row's group. Groups are numbered from 0, and the last `held_back` are for testing."""
        piece, splits = cut_into_pieces(group, windows)
        return Dataset(x, y, piece, splits.holding_back(held_back), classes, latest, changes, weights=weights)

    def __post_init__(self) -> None:
        # Kernels read out of range without complaint, and a Dataset may come off the wire.
        problem = self._problem()
        if problem:
            raise InputError(f"The data set is malformed: {problem}.")

    def _problem(self) -> str | None:
        if self.x.ndim != 2 or not len(self.x) or not 1 <= self.x.shape[1] <= MAX_INPUTS:
            return f"its inputs have the shape {self.x.shape}"
        targets = [self.y] if self.latest is None else [self.y, self.latest]
        scales = [column for column in (self.weights, self.naive, self.dealt) if column is not None]
        if any(column.shape != (len(self.x),) for column in [self.piece, *targets, *scales]):
            return "its columns differ in length"
        if self.piece.dtype != np.int64 or any(array.dtype != np.float64 for array in [self.x, *targets]):
            return "an array has the wrong type"
        if np.isinf(self.x).any() or not all(np.isfinite(column).all() for column in targets):
            return "it holds an infinite value or a missing target"
        if (
            self.weights is not None
            and not LEAST_WEIGHT <= self.weights.min() <= self.weights.max() <= MAX_WEIGHT
        ):
            return "a weight is out of range"
        rows = self.splits.rows
        in_range = 0 <= self.piece.min() <= self.piece.max() < len(rows)
        if not in_range or (np.bincount(self.piece, minlength=len(rows)) != rows).any():
            return "its rows do not fit its groups"
        if self.dealt is not None and not 0 <= self.dealt.min() <= self.dealt.max() < len(self.dealt):
            return "a row's group is out of range"
        if not 0 <= self.classes <= MAX_CLASSES:
            return f"it has {self.classes} classes"
        if self.classes and not all(np.isin(column, np.arange(self.classes)).all() for column in targets):
            return "a class is out of range"
        if self.given and (
            len(self.given.classes) not in (0, self.classes)
            or len(self.given.groups) not in (0, self.own_group.max() + 1)
        ):
            return "its labels do not fit its classes or groups"
        if self.changes and (self.classes or self.latest is None or not self.latest.all()):
            return "changes need latest known values other than zero"
        return None

    @cached_property
    def group(self) -> Ints:
        """Each row's group."""
        return self.splits.group[self.piece]

    @property
    def own_group(self) -> Ints:
        """Each row's group as the user knows it."""
        return self.group if self.dealt is None else self.dealt

    @property
    def groups(self) -> int:
        return self.splits.groups

    @cached_property
    def truth(self) -> Truth:
        return Truth(
            y=self.y,
            classes=self.classes,
            group=self.own_group,
            weights=self.weights,
            naive=self.naive,
            is_ungrouped=self.is_ungrouped,
        )

    @cached_property
    def is_held_back(self) -> Bools:
        """By row."""
        return self.group >= self.splits.training_groups

    @cached_property
    def is_binary(self) -> bool:
        return bool(((self.y == 0) | (self.y == 1)).all())

    @property
    def outputs(self) -> int:
        """The width of a prediction: one number, or a probability for each class."""
        return self.classes or 1

    @cached_property
    def taught(self) -> Floats:
        """What learners are asked to predict."""
        return self.y / self.latest - 1 if self.changes and self.latest is not None else self.y


@dataclass(frozen=True)
class Leak:
    """A way for the model to see the answers. `name` is what vouches for it."""

    kind: Literal["copy", "blank", "subjects", "rows", "repeats", "interpolated"]
    name: str

    def __str__(self) -> str:
        return {
            "copy": f"{self.name} gives the target away",
            "blank": f"the blanks in {self.name} give the target away",
            "subjects": f"the same {self.name}, with the same target, is both trained and tested on",
            "rows": "copies of the tested rows are trained on",
            "repeats": "each row seems to be judged several times over",
            "interpolated": f"{self.name} was interpolated from later values",
        }[self.kind]


IN_TIME, SEASONS = "in time order", "seasons that come round again"
"""A choice and a reason that are acted on later."""


@dataclass(frozen=True)
class Decision:
    """What some columns were taken for, and why. It quotes no cell."""

    role: Literal["target", "groups", "time", "inputs"]
    columns: tuple[str, ...]
    choice: str
    reason: str
    option: str | None = None
    """The one that decides otherwise."""


@dataclass(frozen=True)
class Forecast:
    """How its rows were made from the table's."""

    lags: int
    every: str | None
    changes: bool
    series: str | None


@dataclass(frozen=True)
class Labels:
    """What a Dataset's numbers are called, and what was done to the table to get them."""

    target: str
    inputs: tuple[str, ...]
    groups: tuple[str, ...]
    test_groups: tuple[str, ...] = ()
    classes: tuple[str, ...] = ()
    left_out: dict[str, str] = field(default_factory=dict)
    """Columns that were not used as inputs, each with its reason, such as "a row number"."""
    dropped_rows: dict[str, int] = field(default_factory=dict)
    """How many rows were dropped for each reason, such as "no target"."""
    giveaways: tuple[str, ...] = ()
    """Columns that, alone or together, give the target away."""
    leaks: tuple[Leak, ...] = ()
    """Those of other kinds."""
    vouched: tuple[str, ...] = ()
    """The names of leaks that the user says are none. They are in neither list above."""
    test_file_groups: tuple[str, ...] = ()
    """The names of the held-back groups, where they are those of a test file."""
    identifier: str | None = None
    """The column whose repeats a committee took for its groups, unasked."""
    differenced: tuple[str, ...] = ()
    """The columns that a committee's forecast learns as differences from their latest values."""
    table: str | None = field(default=None, compare=False)
    """The file's name, and never its path, since reports are passed on. None for a frame or an array."""
    grouped_by: tuple[str, ...] = field(default=(), compare=False)
    """The columns that make the groups, if the user named them."""
    weights: str | None = None
    baseline: str | None = None
    """The columns that hold these."""
    mean_weight: float | None = None
    """As given, if the weights are trained with."""
    known: tuple[str, ...] = ()
    """A forecast's columns that are read at the target's own time."""
    series: tuple[str, ...] = ()
    """The names of a panel's series."""
    dealt: tuple[str, ...] = ()
    fold_of: tuple[int, ...] = ()
    """Where many groups were dealt into folds: their names, and the number of each one's fold."""
    inputs_are: Literal["raw", "prepared"] | None = field(default=None, compare=False)
    """For a user's own learner."""
    unchecked_inputs: tuple[str, ...] = ()
    """Those that only it can read, such as free text. The linear model and the checks lack them."""
    decisions: tuple[Decision, ...] = field(default=(), compare=False)
    forecast: Forecast | None = field(default=None, compare=False)
    columns: tuple[str, ...] = field(default=(), compare=False)
    """Those that a committee needs in order to predict."""

    @property
    def all_leaks(self) -> list[Leak]:
        return [*(Leak("copy", name) for name in self.giveaways), *self.leaks]

    @property
    def all_groups(self) -> tuple[str, ...]:
        """In the order of their numbers. The last name is spare unless a test file has no groups."""
        return (*self.groups, *self.test_groups, *self.test_file_groups, "the test file")

    @property
    def own_groups(self) -> tuple[str, ...]:
        """The names of `Dataset.own_group`."""
        return self.dealt or self.all_groups

    @property
    def folds(self) -> dict[str, list[str]]:
        """The groups in each training fold. Empty unless those were dealt."""
        found: dict[str, list[str]] = {name: [] for name in self.groups}
        for name, fold in zip(self.dealt, self.fold_of, strict=True):
            if fold < len(self.groups):
                found[self.groups[fold]].append(name)
        return found if any(len(names) > 1 for names in found.values()) else {}


Scope = Literal["new groups", "new rows", "later periods", "these test rows"]


@dataclass(frozen=True)
class Problem:
    dataset: Dataset
    labels: Labels
    scope: Scope = "these test rows"
    """What a round robin's verdict speaks of. For "later periods", all groups are numbered in time order."""
    row_numbers: Ints | None = field(default=None, compare=False)
    """Each row's number in its file, as messages count them, or its position in an array."""
    moments: Ints | None = field(default=None, compare=False)
    """Each row's rank in time, if the rows have an order. Rows of the same time share one."""
    horizon: int = 1
    guesses: tuple[Guess, ...] = field(default=(), compare=False)
    """Rivals that take more than the targets: the same point of the last season, or a copy of an input.

    The user's own baseline is one of them.
    """
    category_means: tuple[Guess, ...] = field(default=(), compare=False)
    """Named by their inputs. They are no rivals, since one may be the very model under test."""
    sequence: Ints | None = field(default=None, compare=False)
    """Each row's place by a column of time that no option names, if that shows a series more clearly."""
    series: Ints | None = field(default=None, compare=False)
    """In a panel, each row's."""
    x_names: tuple[str, ...] = field(default=(), compare=False, kw_only=True)
    """Those of the columns of the data set's `x`, where they are not the labels' inputs."""
    encoding: Any = field(default=None, compare=False, kw_only=True)
    """What the tables need to make the same inputs from new rows."""

    @property
    def has_table(self) -> bool:
        """Whether `x` holds any of the inputs."""
        return not self.labels.inputs or len(self.labels.unchecked_inputs) < len(self.labels.inputs)
