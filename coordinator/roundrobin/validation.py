"""The few trainings that the verdict rests on, and the errors that they give.

| Scope           | Each tested row is predicted by          | For the interval                         |
|-----------------|------------------------------------------|------------------------------------------|
| new groups      | the training on all the other groups     | also those that leave out two groups     |
| later periods   | the training on all earlier periods      | stretches of the tested time             |
| these test rows | the training on all the training groups  | its groups, stretches of time or rows    |
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from fullrobin.common.arrays import Bools, Floats, Ints, Tasks
from fullrobin.common.baselines import Baseline, Guess, simple_guesses
from fullrobin.common.dataset import Dataset, Problem
from fullrobin.common.errors import InputError
from fullrobin.common.metrics import PROBABILITY_METRICS, row_loss_of, row_losses, score
from fullrobin.common.workload import Folds, Trainings
from fullrobin.coordinator.engine.results import Results
from fullrobin.coordinator.inference import LEAST_UNITS, Units

MOST_FOLDS = 20
ENOUGH_TEST_GROUPS = 5
"""With fewer, the evidence on chosen test rows is the rows themselves."""
LARGEST_BORDER_STEP = 2
"""From one period to the next of an unbroken series, on average and in its usual steps."""


@dataclass(frozen=True, eq=False)
class Scores:
    """How a model, or a guess, did on the verdict's splits."""

    predictions: Floats
    """Of the tested rows."""
    judged: Floats
    """The same, but where the metric counts mistakes, the class that the model chose is the likeliest."""
    losses: Floats
    """Of each of them."""
    without_each: Floats | None
    """For new groups: units by strata, the sum of the losses had that unit never been collected."""


class Validation:
    """Trainings are listed as `Folds`. The first `predicting` of them predict the tested rows between them.

    Where groups are held back, the last is the training on all the others.
    """

    def __init__(self, problem: Problem, metric: str, order: Ints) -> None:
        """Many groups are dealt into units in that `order`."""
        self.problem, self.data, self.metric, self.scope = problem, problem.dataset, metric, problem.scope
        splits = self.data.splits
        each = np.eye(splits.groups, dtype=np.bool_)
        held_back = np.arange(splits.groups)[None] >= splits.training_groups
        self._group_units: Units | None = None
        if self.scope == "new groups":
            self._group_units = self._deal(order)
            pairs = self._pairs(self._group_units.count)
            unit_groups = self._unit_of_group == np.arange(self._group_units.count)[:, None]
            tested = np.concatenate([each, unit_groups[pairs].any(axis=1)])
            trained, self.predicting = ~tested, splits.groups
        elif self.scope == "later periods":
            tested = each[splits.groups // 2 :]
            self.predicting, tested = len(tested), np.concatenate([tested, held_back])
            trained = np.cumsum(tested, axis=1) == 0
        else:
            tested, trained, self.predicting = held_back, ~held_back, 1
        self.folds = Folds(trained.astype(np.uint16), tested)
        self.trainings: Trainings = self.folds.trainings(splits)
        if not (self.trainings.draws[: self.predicting] @ splits.rows).all():
            raise InputError(
                "The groups are too short for the lags and the horizon: some test leaves no row to train on. "
                "Use fewer --lags, a shorter --horizon, or longer groups."
            )

    @property
    def predicts(self) -> Bools:
        """Which trainings have to keep their predictions."""
        predicts = np.arange(len(self.folds)) < self.predicting
        predicts[-1] |= self.data.splits.held_back > 0
        return predicts

    @cached_property
    def tested_groups(self) -> Ints:
        return np.flatnonzero(self.folds.tested[: self.predicting].any(axis=0))

    @cached_property
    def rows(self) -> Ints:
        """The tested rows of the data set."""
        return np.flatnonzero(np.isin(self.data.group, self.tested_groups))

    @cached_property
    def y(self) -> Floats:
        return self.data.y[self.rows]

    @cached_property
    def baseline(self) -> Guess:
        """The simple guess that does best on the tested rows."""
        return min(
            simple_guesses(self.data, self.metric),
            key=lambda guess: score(
                self.metric, self.y, self._guessed(Baseline(self.data, self.metric, guess))
            ),
        )

    @cached_property
    def baseline_scores(self) -> Scores:
        return self.scores_of_guess(self.baseline)

    def scores_of_guess(self, guess: Guess) -> Scores:
        baseline = Baseline(self.data, self.metric, guess)
        guessed = self._guessed(baseline)
        return self._scores(guessed, guessed, baseline.group_losses(self.trainings.draws))

    def baseline_on_the_subsets_test(self, guess: Guess | None = None) -> tuple[Floats, Floats]:
        """The targets of the held-back rows, or else of all, and the baseline's or a guess's for them."""
        if not self.data.splits.held_back:
            return self.y, self.baseline_scores.predictions
        rows = np.flatnonzero(self.data.is_held_back)
        baseline = Baseline(self.data, self.metric, guess or self.baseline)
        return self.data.y[rows], baseline.predict(self.trainings.draws[-1], rows)

    def losses(self, y: Floats, predictions: Floats) -> Floats:
        return row_losses(row_loss_of(self.metric), y, predictions)

    def scores(self, results: Results, tasks: Tasks) -> Scores | None:
        """`tasks` are the job's own numbers for the folds. None if a row has no prediction."""
        predicting = tasks[: self.predicting].tolist()
        if any(task not in results.extras for task in predicting):
            return None
        extras = [results.extras[task] for task in predicting]
        predictions = self._joined([extra["held_out"] for extra in extras])
        judged = self._joined([self.judged(extra) for extra in extras])
        return self._scores(predictions, judged, results.of("group_losses", tasks))

    def judged(self, extra: dict[str, Floats]) -> Floats:
        """What the metric is taken of, from a training that kept its predictions."""
        if "chosen" not in extra or self.metric in PROBABILITY_METRICS:
            return extra["held_out"]
        return np.asarray(extra["chosen"][:, None] == np.arange(self.data.classes), np.float64)

    def units(self, *losses: Floats) -> Units:
        """The evidence in the tested rows. In a series it depends on how long these losses remember."""
        if self.scope == "later periods" and self._moments is not None:
            return Units.stretches(self._moments[self.rows], self.problem.horizon, *losses)
        return self._group_units or self.units_of(self.rows, *losses)

    def units_of(self, rows: Ints, *losses: Floats) -> Units:
        """The evidence about just these rows, which models from elsewhere have predicted."""
        moments, group = self._moments, self.data.group[rows]
        if len(np.unique(group)) >= ENOUGH_TEST_GROUPS and not self._groups_are_times:
            return Units.groups(group)
        if moments is None:
            return Units.rows(len(rows))
        if self.data.latest is None and len(np.unique(moments[rows])) < ENOUGH_TEST_GROUPS:
            return Units.as_listed(len(rows), *losses)  # All that is known of a row's time is, say, its year.
        return Units.stretches(moments[rows], self.problem.horizon, *losses)

    def errors(self, scores: Scores, units: Units) -> Floats:
        """The replicates of the error."""
        return units.errors(self.metric, self.y, self.data.classes, scores.losses, scores.without_each)

    def _guessed(self, baseline: Baseline) -> Floats:
        parts = zip(self.trainings.draws, self._places, strict=False)
        return self._joined([baseline.predict(draws, self.rows[places]) for draws, places in parts])

    def _joined(self, parts: list[Floats]) -> Floats:
        predictions = np.empty((len(self.rows), self.data.outputs))
        for places, part in zip(self._places, parts, strict=True):
            predictions[places] = part
        return predictions

    @cached_property
    def _places(self) -> list[Ints]:
        """For each training that predicts, where its rows are among the tested ones."""
        training = self.folds.tested[: self.predicting].argmax(axis=0)[self.data.group[self.rows]]
        return np.split(np.argsort(training, kind="stable"), np.cumsum(np.bincount(training))[:-1])

    def _scores(self, predictions: Floats, judged: Floats, cube: Floats) -> Scores:
        without_each, units = None, self._group_units
        if units is not None and len(pairs := self._pairs(units.count)):
            # A training that lacks units a and b scores b for the study without a, and the reverse.
            without_each = np.zeros((units.count, cube.shape[2]))
            for cells, pair in zip(cube[self.predicting :], pairs.tolist(), strict=True):
                for deleted, scored in (pair, pair[::-1]):
                    without_each[deleted] += cells[self._unit_of_group == scored].sum(axis=0)
        return Scores(predictions, judged, self.losses(self.y, judged), without_each)

    @staticmethod
    def _pairs(units: int) -> Ints:
        return np.array(list(combinations(range(units * (units >= LEAST_UNITS)), 2)), np.int64).reshape(-1, 2)

    def _deal(self, order: Ints) -> Units:
        """Each group is a unit, unless there are too many, or they are times that the horizon spans."""
        data, moments = self.data, self.problem.moments
        if self._groups_are_times and moments is not None:
            count = min(data.groups, MOST_FOLDS)
            if self.problem.horizon > 1:
                count = min(count, Units.stretches(moments, self.problem.horizon).count)
            ranks = np.argsort(np.argsort(self._spans[0]))
            return Units("stretch", (ranks * count // data.groups)[data.group])
        if data.groups <= MOST_FOLDS:
            return Units("group", data.group)
        return Units("group", (np.argsort(order) % MOST_FOLDS)[data.group])

    @cached_property
    def _unit_of_group(self) -> Ints:
        assert self._group_units is not None
        units = np.empty(self.data.groups, np.int64)
        units[self.data.group] = self._group_units.of_row
        return units

    @cached_property
    def _moments(self) -> Ints | None:
        """Rows of one period are in time order too, if the target runs smoothly through them and on."""
        moments, y = self.problem.moments, self.data.y
        if moments is None or self.data.latest is not None:
            return moments
        order = np.argsort(moments, kind="stable")
        steps, at_border = np.diff(y[order]) ** 2, np.diff(moments[order]) > 0
        if at_border.all() or not at_border.any():
            return moments
        means = np.bincount(moments, y)[moments] / np.bincount(moments)[moments]
        usual = steps[~at_border].mean()
        # Rows that are sorted by anything else jump where the next period begins.
        runs_on = usual < np.var(y - means) and steps[at_border].mean() < LARGEST_BORDER_STEP**2 * usual
        return np.argsort(order) if runs_on else moments

    @cached_property
    def _spans(self) -> tuple[Floats, Floats]:
        """Each group's first and last moment."""
        first, last = np.full(self.data.groups, np.inf), np.full(self.data.groups, -np.inf)
        np.minimum.at(first, self.data.group, np.asarray(self.problem.moments))
        np.maximum.at(last, self.data.group, np.asarray(self.problem.moments))
        return first, last

    @cached_property
    def _groups_are_times(self) -> bool:
        """Whether they follow one another."""
        if self.problem.moments is None:
            return False
        first, last = self._spans
        order = np.argsort(first)
        follows: Bools = first[order][1:] > last[order][:-1]
        return bool(follows.all())


def content_order(data: Dataset) -> Ints:
    """The groups in an order that neither their names nor the order of the rows can change."""
    # Sums of whole numbers are exact in any order, and these wrap around harmlessly.
    bits = np.nan_to_num(data.x[:, :8]).view(np.uint64).sum(axis=1) ^ data.y.view(np.uint64)
    marks = np.zeros(data.groups, np.uint64)
    np.add.at(marks, data.group, bits)
    return np.lexsort((marks, data.splits.group_rows))
