"""Predicting new rows, with intervals from the held-out residuals.

Built-in members are their stored weights, and a Python learner's are fitted again. One formula is jackknife+,
CV+ or jackknife+-after-bootstrap, according to how the members were resampled. See Barber, Candes, Ramdas and
Tibshirani (2021), and Kim, Xu and Barber (2020). A forecast's residuals are those of its walk forward, and
its interval is centred on its prediction.
"""

import math
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from fullrobin.common.arrays import Floats, Ints
from fullrobin.common.errors import FullrobinError, InputError, describe_failure
from fullrobin.common.frame import Frame
from fullrobin.common.given import take
from fullrobin.common.learners.evaluate import load_kernel
from fullrobin.common.learners.fitted import WeightsFitter
from fullrobin.common.learners.python.fitter import PythonFitter
from fullrobin.common.learners.python.raw import RawRows
from fullrobin.coordinator.committee.estimates import Trained
from fullrobin.coordinator.committee.fusers import Fusion
from fullrobin.coordinator.committee.novelty import Column, Novelty

NUMBERS_AT_ONCE = 2_000_000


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


def refusal(trained: Trained, level: Fraction) -> str | None:
    """Why these rows cannot give such an interval, if they cannot."""
    data, rows = trained.data, len(trained.tested_rows)
    if data.classes:
        return "Intervals are for numbers, and this committee predicts classes."
    name = f"A {float(100 * level):g}% interval"
    if rows < (needed := _fewest_for(level)):
        return f"{name} needs at least {needed} rows, and this committee was tested on {rows}."
    # A group's rows may be as good as one row, and so the guarantee of 1 - 2a has to hold on groups alone.
    groups = len(np.unique(data.group[trained.tested_rows]))
    if data.latest is None and groups < (needed := _fewest_for(2 * level - 1)):
        return f"{name} needs at least {needed} groups, and this committee was tested on {groups}."
    return None


def check_level(trained: Trained, level: Fraction) -> None:
    if why := refusal(trained, level):
        raise InputError(why)


class Residuals:
    """The sizes of the held-out errors. For a model of relative changes, as shares of the latest value."""

    def __init__(self, trained: Trained, held_out: Floats) -> None:
        data, rows = trained.data, trained.tested_rows
        self._relative = data.changes
        self.sizes: Floats = np.abs(data.y[rows] - held_out[:, 0])
        if data.changes and data.latest is not None:
            self.sizes /= np.abs(data.latest[rows])
        clusters = data.group[rows] if trained.sample.errors_cluster else rows
        self._independent = _effective_count(self.sizes, clusters)

    def margin(self, level: Fraction) -> float:
        return float(np.sort(self.sizes)[self._rank(level)])

    def around(self, predicted: Floats, level: Fraction, latest: Floats | None) -> Floats:
        """New rows by (lower, upper), from their one prediction each."""
        reach = self._scale(latest) * self.margin(level)
        return np.hstack([predicted - reach, predicted + reach])

    def jackknife_plus(self, centres: Floats, level: Fraction, latest: Floats | None) -> Floats:
        """Likewise. `centres` is new rows by training rows: each by the members that never saw the latter."""
        reach, rank = self._scale(latest) * self.sizes, self._rank(level)
        lower = -np.partition(reach - centres, rank, axis=1)[:, rank]
        upper = np.partition(reach + centres, rank, axis=1)[:, rank]
        return np.column_stack([lower, upper])

    def _scale(self, latest: Floats | None) -> Floats:
        return np.abs(latest)[:, None] if self._relative and latest is not None else np.ones((1, 1))

    def _rank(self, level: Fraction) -> int:
        """From 0. The new row counts as one more of the independent residuals."""
        rows = len(self.sizes)
        return min(math.ceil(level * rows * (self._independent + 1) / self._independent), rows) - 1


def _effective_count(values: Floats, cluster: Ints) -> int:
    """How many independent values these are worth, by Kish's design effect on their ranks."""
    ranks = np.argsort(np.argsort(values)) - (len(values) - 1) / 2
    sums = np.bincount(np.unique(cluster, return_inverse=True)[1], ranks)
    design_effect = (sums**2).sum() / max((ranks**2).sum(), 1) * len(sums) / max(len(sums) - 1, 1)
    return max(int(len(values) / max(design_effect, 1)), len(sums))


def _fewest_for(level: Fraction) -> int:
    return math.ceil(level / (1 - level))


@contextmanager
def _users_code(doing: str) -> Iterator[None]:
    try:
        with redirect_stdout(sys.stderr):
            yield
    except (Exception, SystemExit) as error:
        raise FullrobinError(f"A member could not {doing}: {describe_failure(error)}") from error


class Predictor:
    """Its methods take the new rows' inputs, a forecast's latest known values, and any raw columns."""

    def __init__(self, trained: Trained, columns: Sequence[Column], notify: Callable[[str], None]) -> None:
        if trained.pending:
            raise InputError(
                f"The committee is unfinished, with {trained.pending:,} trainings to go. "
                "Run its `fullrobin committee` command again to finish it."
            )
        if trained.fusion is None:
            raise InputError(f"Every member failed to train: {next(iter(trained.failures.values()))}")
        self._trained, data = trained, trained.data
        self._novelty = Novelty(data, columns, trained.sample.levels is not None)
        self._fusion, members = trained.fusion, trained.fusion.members
        self._raw: RawRows | None = None
        learner = trained.workload.learner
        if learner.traits.has_weights:
            load_kernel(learner, notify)
            self._weights = trained.results.of("weights", trained.member_tasks)
            return
        fitter = PythonFitter(trained.workload)
        self._raw = fitter.raw
        with _users_code("be fitted again"):
            draws = trained.workload.decode(trained.member_tasks).draws
            self._models = [fitter.fit_model(counts) for counts in draws]
        # Weights and intervals have to rest on the members that will really predict.
        now = self._predict_each(fitter.inputs, data.latest)
        self._fusion = Fusion(replace(members, predictions=now), trained.config.fuser)
        if not np.allclose(
            now, members.predictions, rtol=0, atol=1e-3 * float(trained.workload.dataset.y.std()) + 1e-9
        ):
            notify(
                "Fitted again, the members predict otherwise than when their errors were estimated. "
                "The learner has changed since, or draws random numbers without using its random_state."
            )

    def predict(self, x: Floats, latest: Floats | None = None, frame: Frame | None = None) -> Floats:
        """Rows by outputs."""
        return np.concatenate([self._fusion.of_all(each) for each, _ in self._in_parts(x, latest, frame, 1)])

    def unlike_training(self, x: Floats, latest: Floats | None = None) -> list[str]:
        """For each row, why the quoted error may not hold for it. Empty for an ordinary row."""
        return self._novelty.reasons(x, latest)

    def bounds(
        self, level: Fraction, x: Floats, latest: Floats | None = None, frame: Frame | None = None
    ) -> Floats:
        """Rows by (lower, upper). NaN for a row that is unlike the training rows."""
        trained, fusion = self._trained, self._fusion
        check_level(trained, level)
        if trained.held_out is None:
            raise InputError("There are no intervals: every member that left out one of the rows failed.")
        if trained.layout.stages:
            bounds = Residuals(trained, trained.held_out).around(
                self.predict(x, latest, frame), level, latest
            )
        else:
            residuals, group = Residuals(trained, fusion.held_out), trained.data.group
            bounds = np.concatenate(
                [
                    residuals.jackknife_plus(fusion.blind_to_each_group(each)[group, :, 0].T, level, some)
                    for each, some in self._in_parts(x, latest, frame, len(group))
                ]
            )
        if trained.metric.is_of_counts:
            bounds = bounds.clip(0)
        bounds[np.array(self.unlike_training(x, latest)) != ""] = np.nan
        return bounds

    def _in_parts(
        self, x: Floats, latest: Floats | None, frame: Frame | None, room_per_row: int
    ) -> Iterator[tuple[Floats, Floats | None]]:
        """Every member's predictions and the latest values, for as many rows at a time as fit in memory."""
        size = NUMBERS_AT_ONCE // max(len(self._fusion.members) * self._trained.data.outputs, room_per_row)
        inputs = self._raw.of_new_rows(frame) if self._raw and frame else x
        for first in range(0, len(x), size):
            some = None if latest is None else latest[first : first + size]
            yield self._predict_each(take(inputs, np.arange(first, min(first + size, len(x)))), some), some

    def _predict_each(self, x: Any, latest: Floats | None) -> Floats:
        learner, data = self._trained.workload.learner, self._trained.data
        level = latest if data.changes else None
        if learner.traits.has_weights:
            fitter: type[WeightsFitter] = learner.traits.fitter_class()
            learnt = fitter.predict(learner, self._weights, x, data.classes, level)
        else:
            with _users_code("predict"):
                learnt = np.array([model.predict(x, level) for model in self._models])
        return self._trained.in_levels(learnt, latest)
