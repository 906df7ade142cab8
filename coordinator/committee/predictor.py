"""Predicting new rows, with intervals from the held-out residuals.

Built-in members are their stored weights, and a Python learner's are fitted again. One formula is jackknife+,
CV+ or jackknife+-after-bootstrap, according to how the members were resampled. See Barber, Candes, Ramdas and
Tibshirani (2021), and Kim, Xu and Barber (2020).
"""

import math
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from fullrobin.common.arrays import Floats, Tasks
from fullrobin.common.dataset import Dataset
from fullrobin.common.errors import FullrobinError, InputError
from fullrobin.common.learners.evaluate import load_kernel
from fullrobin.common.learners.fitted import WeightsFitter
from fullrobin.common.learners.python_learner import PythonFitter, describe_failure
from fullrobin.common.learners.registry import Learner
from fullrobin.common.workload import Workload
from fullrobin.coordinator.committee.estimates import Trained
from fullrobin.coordinator.committee.fusers import Fusion


def parse_level(given: str | float) -> Fraction:
    """`90%`, `90` and `0.9` are one level. It is exact, since 0.95 * 20 must not round up to 20."""
    text = str(given).strip().replace(",", ".")
    try:
        number = float(text.removesuffix("%"))
        level = Fraction(str(number)) / (100 if text.endswith("%") or number > 1 else 1)
    except ValueError:
        level = Fraction(0)
    if not Fraction(1, 2) <= level < 1:
        raise InputError(f"An interval's level must be from 50% to below 100%, such as 90%, not {given!r}.")
    return level


def refusal(data: Dataset, level: Fraction) -> str | None:
    """Why these rows cannot give such an interval, if they cannot."""
    if data.classes:
        return "Intervals are for numbers, and this committee predicts classes."
    name = f"A {float(100 * level):g}% interval"
    if len(data.y) < (needed := _fewest_for(level)):
        return f"{name} needs at least {needed} rows, and this committee was trained on {len(data.y)}."
    # A group's rows may be as good as one row, and so the guarantee of 1 - 2a has to hold on groups alone.
    if data.latest is None and data.groups < (needed := _fewest_for(2 * level - 1)):
        return f"{name} needs at least {needed} groups, and this committee was trained on {data.groups}."
    return None


def check_level(data: Dataset, level: Fraction) -> None:
    if why := refusal(data, level):
        raise InputError(why)


def bounds(fusion: Fusion, predictions: Floats, level: Fraction, latest: Floats | None) -> Floats:
    """New rows by (lower, upper), from the members' predictions and, in a forecast, the latest values."""
    data = fusion.members.data
    centres = fusion.blind_to_each_group(predictions)[data.group, :, 0].T
    reach = _scale(data, latest, len(centres))[:, None] * _misses(fusion)
    rank = _rank(len(data.y), level)
    lower = -np.partition(reach - centres, rank, axis=1)[:, rank]
    upper = np.partition(reach + centres, rank, axis=1)[:, rank]
    return np.column_stack([lower, upper])


def margins(fusion: Fusion, level: Fraction) -> Floats:
    """For each of the data set's own rows, the miss that this share of held-out predictions stay within."""
    data = fusion.members.data
    reach: Floats = np.sort(_misses(fusion))[_rank(len(data.y), level)] * _scale(
        data, data.latest, len(data.y)
    )
    return reach


def _misses(fusion: Fusion) -> Floats:
    data = fusion.members.data
    misses: Floats = np.abs(data.y - fusion.held_out[:, 0]) / _scale(data, data.latest, len(data.y))
    return misses


def _scale(data: Dataset, latest: Floats | None, rows: int) -> Floats:
    """A model of relative changes misses in proportion to the level, which may have moved far since."""
    return np.abs(latest) if data.changes and latest is not None else np.ones(rows)


def _rank(rows: int, level: Fraction) -> int:
    """From 0."""
    return math.ceil(level * (rows + 1)) - 1


def _fewest_for(level: Fraction) -> int:
    return math.ceil(level / (1 - level))


NUMBERS_AT_ONCE = 2_000_000


@dataclass(frozen=True, eq=False)
class _Stored:
    learner: Learner
    weights: Floats
    classes: int

    def predict(self, x: Floats, level: Floats | None) -> Floats:
        fitter: type[WeightsFitter] = self.learner.traits.fitter_class()
        return fitter.predict(self.learner, self.weights, x, self.classes, level)


class _Refitted:
    def __init__(self, workload: Workload, tasks: Tasks) -> None:
        fitter = PythonFitter(workload)
        with _users_code("be fitted again"):
            self._models = [fitter.fit_model(counts) for counts in workload.decode(tasks).draws]

    def predict(self, x: Floats, level: Floats | None) -> Floats:
        with _users_code("predict"):
            return np.array([model.predict(x, level) for model in self._models])


@contextmanager
def _users_code(doing: str) -> Iterator[None]:
    try:
        with redirect_stdout(sys.stderr):
            yield
    except (Exception, SystemExit) as error:
        raise FullrobinError(f"A member could not {doing}: {describe_failure(error)}") from error


class Predictor:
    """Its methods take the new rows' inputs and, for a forecast, their latest known values."""

    def __init__(self, trained: Trained, notify: Callable[[str], None]) -> None:
        if trained.pending:
            raise InputError(
                f"The committee is unfinished, with {trained.pending:,} trainings to go. "
                "Run its `fullrobin committee` command again to finish it."
            )
        if trained.fusion is None:
            raise InputError(f"Every member failed to train: {next(iter(trained.failures.values()))}")
        self._data = data = trained.workload.dataset
        self._fusion, members = trained.fusion, trained.fusion.members
        self._members: _Stored | _Refitted
        learner = trained.workload.learner
        if learner.traits.has_weights:
            load_kernel(learner, notify)
            self._members = _Stored(
                learner, trained.results.of("weights", trained.member_tasks), data.classes
            )
            return
        self._members = _Refitted(trained.workload, trained.member_tasks)
        # Weights and intervals have to rest on the members that will really predict.
        now = self._predict_each(data.x, data.latest)
        self._fusion = Fusion(replace(members, predictions=now), trained.config.fuser)
        if not np.allclose(now, members.predictions, rtol=0, atol=1e-3 * float(data.y.std()) + 1e-9):
            notify(
                "Fitted again, the members predict otherwise than when their errors were estimated. "
                "The learner has changed since, or draws random numbers without using its random_state."
            )

    def predict(self, x: Floats, latest: Floats | None = None) -> Floats:
        """Rows by outputs."""
        return np.concatenate([self._fusion.of_all(each) for each, _ in self._in_parts(x, latest, 1)])

    def bounds(self, level: Fraction, x: Floats, latest: Floats | None = None) -> Floats:
        """Rows by (lower, upper)."""
        check_level(self._data, level)
        if not self._fusion.members.leave_out_every_group:
            raise InputError("There are no intervals: every member that left out one of the rows failed.")
        parts = self._in_parts(x, latest, len(self._data.y))
        return np.concatenate([bounds(self._fusion, each, level, some) for each, some in parts])

    def _in_parts(
        self, x: Floats, latest: Floats | None, room_per_row: int
    ) -> Iterator[tuple[Floats, Floats | None]]:
        """Every member's predictions and the latest values, for as many rows at a time as fit in memory."""
        size = NUMBERS_AT_ONCE // max(len(self._fusion.members) * self._data.outputs, room_per_row)
        for first in range(0, len(x), size):
            some = None if latest is None else latest[first : first + size]
            yield self._predict_each(x[first : first + size], some), some

    def _predict_each(self, x: Floats, latest: Floats | None) -> Floats:
        return self._members.predict(x, latest if self._data.changes else None)
