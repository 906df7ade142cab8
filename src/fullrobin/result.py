"""The answer of a round robin, a comparison or a judgement, for programs and notebooks."""

import csv
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import msgspec
import numpy as np

from fullrobin.common.errors import InputError, one_of
from fullrobin.coordinator.compare import summary as comparisons
from fullrobin.coordinator.engine.about import Ranking
from fullrobin.coordinator.engine.folder import REPORT_NAMES, claimed
from fullrobin.coordinator.engine.store import Store
from fullrobin.coordinator.evaluation.intervals import Interval
from fullrobin.coordinator.evaluation.predictions import Predictions
from fullrobin.coordinator.judge import summary as judgements
from fullrobin.coordinator.roundrobin.findings.conclude import Findings, conclude
from fullrobin.coordinator.roundrobin.findings.subsets import Cube
from fullrobin.coordinator.roundrobin.findings.summary import Summary
from fullrobin.coordinator.roundrobin.search.status import Status
from fullrobin.model import Model
from fullrobin.views.csv_files import held_out_columns, read_held_out, subset_columns, written_vectors
from fullrobin.views.figures import comparison_figure, judgement_figure, run_figure
from fullrobin.views.html.roundrobin import notebook_html
from fullrobin.views.outputs import write_comparison, write_judgement, write_outputs
from fullrobin.views.text.comparison import comparison_text
from fullrobin.views.text.judgement import judgement_text
from fullrobin.views.text.roundrobin import summary_text


class Figures(dict[str, Any]):
    """A part of summary.json. Its keys are attributes too."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(name)
        found = self[name]
        if isinstance(found, list):
            return [Figures(each) if isinstance(each, dict) else each for each in found]
        return Figures(found) if isinstance(found, dict) else found


class _Summarised:
    """What every summary.json has."""

    _summary: Summary | Ranking

    @cached_property
    def summary(self) -> dict[str, Any]:
        """All that summary.json holds."""
        summary: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(self._summary))
        return summary

    @property
    def by_group(self) -> list[Figures]:
        """For each tested group: `group`, `rows`, `error`, `baseline_error`, and measures such as `r2`."""
        return [Figures(each) for each in self.summary["by_group"]]

    @property
    def by_series(self) -> list[Figures]:
        """Likewise for each series of a panel, whose name is under `group`."""
        return [Figures(each) for each in self.summary["by_series"]]


class Result(_Summarised):
    """Comes from `round_robin` or `Result.load`. It holds every outcome, so it can answer again.

    Print it for the summary. `verdict` is the answer, `passed_share` the share of subsets that pass, and
    `save(folder)` writes the report.

    >>> import numpy as np
    >>> import fullrobin
    >>> X, site = np.random.default_rng(0).normal(size=(120, 3)), np.repeat(list("ABCD"), 30)
    >>> result = fullrobin.round_robin(X[:, :2], X @ [3, -3, 1], site, learner="linear")
    >>> result.verdict.answer, [each.group for each in result.by_group]
    ('better', ['A', 'B', 'C', 'D'])
    >>> result.passed_share, result.at(0.0).passed_share
    (1.0, 0.0)
    >>> result.errors_by_group().shape
    (14, 4)
    """

    def __init__(self, findings: Findings, folder: Path | None = None) -> None:
        self._findings, self._folder, self._summary = findings, folder, findings.summary

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        """The run in an output folder, finished or not."""
        store = Store.read(Path(folder))
        if store.kind == "compare":
            raise InputError(f"{folder} holds a comparison. Open it with fullrobin.Comparison.load.")
        if store.kind != "run":
            raise InputError(f"{folder} holds a {store.kind}, not a round robin.")
        return cls(conclude(store), Path(folder).absolute())

    @property
    def verdict(self) -> Figures | None:
        """Whether the model beats the baseline on unseen rows: `answer` is "better", "worse" or "unclear".

        It also has `scope`, `error`, `baseline_error` and `gain`, with `error_interval` and `gain_interval`.
        `within_groups` is the second answer, and `rivals` has every guess.
        """
        return self.summary["verdict"] and Figures(self.summary["verdict"])

    def predictions(self) -> Any:
        """The verdict's held-out predictions, as a pandas frame with the columns of predictions.csv."""
        return _frame_of(self._held_out(), self._findings.summary.classes)

    def model(self, with_test_rows: bool = False) -> Model:
        """The learner, fitted on all the training rows. It predicts from a table like the original.

        Rows that were held back for the test, such as the last years, are used only `with_test_rows`.
        """
        return Model(self._findings.final, with_test_rows)

    def errors_by_group(self) -> Any:
        """Each measured subset's error on each group, as a pandas frame: vectors by groups.

        A cell is NaN where the subset trained on that group. A test file's group with a training
        group's name has " (test file)" added. Where groups were dealt into folds, the columns are folds.
        """
        import pandas

        cube, subsets = Cube.of(self._findings.store), self._findings.subsets
        if cube is None:
            raise InputError(f"There are no errors by group: {self._findings.summary.withheld}")
        measured = np.flatnonzero(subsets.status == Status.MEASURED)
        vectors = pandas.Index(written_vectors(subsets.members(measured)), name="vector")
        names = [name + " (test file)" * (name in cube.names[:at]) for at, name in enumerate(cube.names)]
        return pandas.DataFrame(cube.errors(subsets, measured), vectors, names)

    @property
    def passed_share(self) -> float | None:
        """The share of subsets that pass, or None if the search cannot tell."""
        return self._findings.summary.passed_share

    @property
    def passed_share_interval(self) -> Interval | None:
        """At 95%, or None where the share is exact."""
        return self._findings.summary.passed_share_interval

    @property
    def minimal_passing(self) -> list[list[str]]:
        """The subsets that pass though no part of them does, as lists of group names."""
        return self._findings.summary.minimal_passing

    @property
    def maximal_failing(self) -> list[list[str]]:
        """The subsets that fail though all that contain them pass, as lists of group names."""
        return self._findings.summary.maximal_failing

    def at(self, tolerance: float | str) -> Self:
        """The answer at another tolerance, such as 0.03, "3%" or "baseline", without training."""
        own, found = self._findings, conclude(self._findings.store, tolerance)
        return type(self)(replace(found, held_out=own.held_out, final=own.final), self._folder)

    def plot(self, kind: str = "gain") -> Any:
        """One of the report's charts, as a matplotlib figure. It needs the extra `plot`.

        `kind` is "gain" (in each tested group), "series" (in each of a panel), "calibration" or "decision"
        (for classes), "matrix" (who predicts whom), "sizes" (errors by number of groups) or "values" (which
        groups help).
        """
        return run_figure(self._findings, kind)

    def to_pandas(self) -> Any:
        """The rows of subsets.csv."""
        import pandas

        return pandas.DataFrame(self._columns()).astype({"passed": "Int8"})

    def to_polars(self) -> Any:
        """The rows of subsets.csv."""
        import polars

        return polars.DataFrame(self._columns(), nan_to_null=True).cast({"passed": polars.Int8})

    def save(self, folder: str | Path) -> Path:
        """Write the same output folder as the command does. One that holds another job is refused."""
        folder = Path(folder)
        with claimed(folder):
            self._findings.store.save_to(folder)
            write_outputs(replace(self._findings, held_out=self._held_out()), folder)
        return folder

    def _held_out(self) -> Predictions | None:
        summary = self._findings.summary
        if not summary.by_group:
            return None  # A file of that name would be the user's own.
        groups, rows = [each.group for each in summary.by_group], sum(each.rows for each in summary.by_group)
        return self._findings.held_out or _written(self._folder, groups, rows, summary)

    def _columns(self) -> dict[str, Any]:
        return subset_columns(self._findings.subsets, self._findings.summary.groups)

    def __repr__(self) -> str:
        return summary_text(self._findings.summary)

    def _repr_html_(self) -> str:
        return notebook_html(self._findings.summary, self._findings.subsets)


class _Ranked(_Summarised):
    """What is known where several models meet the same rows."""

    _summary: Ranking

    @property
    def selection(self) -> Figures | None:
        """The verdict on choosing a model: `answer`, `error`, `error_interval` and `overfit_probability`."""
        return self.summary["selection"] and Figures(self.summary["selection"])

    @property
    def best(self) -> str | None:
        """The name of the model with the lowest error."""
        return self._summary.best

    @property
    def tied_with_best(self) -> list[str]:
        """The other models that cannot be told from the best, allowing for how many were tried."""
        return self._summary.tied_with_best

    @property
    def models(self) -> list[Figures]:
        """In the order given: `name`, `error`, `error_interval`, and `answer` against the baseline."""
        return [Figures(each) for each in self.summary["models"]]

    @property
    def pairs(self) -> list[Figures]:
        """For each two models `a` and `b`: the `gain` of a, `gain_interval`, and its `share` of wins."""
        return [Figures(each) for each in self.summary["pairs"]]


class Judgement(_Ranked):
    """Comes from `judge` or `Judgement.load`. Print it for the summary. `save(folder)` writes the report."""

    def __init__(self, judged: judgements.Judged) -> None:
        self._judged, self._summary = judged, judged.summary

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        """The judgement in an output folder."""
        store = Store.read(Path(folder))
        if store.kind != "judge":
            raise InputError(f"{folder} holds a {store.kind}, not a judgement.")
        return cls(judgements.conclude(store))

    @property
    def verdict(self) -> Figures:
        """As a `Result`'s. With several models, it is the verdict on choosing between them."""
        return Figures(self.summary["verdict"])

    def plot(self, kind: str = "gain") -> Any:
        """The "gain", "series", "calibration", "decision" or "models", as a matplotlib figure."""
        return judgement_figure(self._judged.summary, kind)

    def save(self, folder: str | Path) -> Path:
        """Write the same output folder as the command does. One that holds another job is refused."""
        folder = Path(folder)
        with claimed(folder, REPORT_NAMES):
            self._judged.store.save_to(folder)
            write_judgement(self._judged, folder)
        return folder

    def __repr__(self) -> str:
        return judgement_text(self._judged.summary)


class Comparison(_Ranked):
    """Comes from `compare` or `Comparison.load`. `comparison[name]` is that model's own `Result`."""

    def __init__(self, compared: comparisons.Compared, folder: Path | None = None) -> None:
        self._compared, self._folder, self._summary = compared, folder, compared.summary

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        """The comparison in an output folder, finished or not."""
        store = Store.read(Path(folder))
        if store.kind != "compare":
            raise InputError(f"{folder} holds a {store.kind}, not a comparison.")
        return cls(comparisons.conclude(store), Path(folder).absolute())

    verdict = _Ranked.selection

    @property
    def input_values(self) -> list[Figures]:
        """For each `drop=`: `model`, `inputs`, their `gain` with `gain_interval`, and `answer`."""
        return [Figures(each) for each in self.summary["input_values"]]

    def predictions(self) -> Any:
        """Each tested row's prediction by the model that was chosen without it, as a pandas frame."""
        return _frame_of(self._held_out(), self._compared.summary.classes)

    def model(self, with_test_rows: bool = False) -> Model:
        """The chosen model, fitted as in `Result.model`.

        It is the `best`. With fixed test rows, it is the one that was chosen without them.
        """
        if (name := self._compared.summary.choice) is None:
            raise InputError("No model could be chosen, since none has predictions for all the tested rows.")
        return Model(self._compared.finals.get(name), with_test_rows)

    def plot(self, kind: str = "models") -> Any:
        """The "models", the "inputs" that matter, or a `Judgement`'s charts, as a matplotlib figure."""
        return comparison_figure(self._compared.summary, kind)

    def save(self, folder: str | Path) -> Path:
        """Write the same output folder as the command does. One that holds another job is refused."""
        folder, compared = Path(folder), self._compared
        with claimed(folder):
            compared.store.save_to(folder)
            for model in compared.summary.models:
                if model.answer is not None:
                    self[model.name].save(folder / model.folder)
            write_comparison(replace(compared, held_out=self._held_out()), folder)
        return folder

    def __getitem__(self, name: str) -> Result:
        folders = {model.name: model.folder for model in self._compared.summary.models}
        one_of("model", name, list(folders))
        if self._folder is None:
            return Result(self._compared.runs[name])
        found = conclude(Store.read(place := self._folder / folders[name]))
        return Result(replace(found, final=self._compared.finals.get(name)), place)

    def _held_out(self) -> Predictions | None:
        summary = self._compared.summary
        if summary.finished and summary.selection and summary.selection.chosen:
            groups, rows = summary.tested_groups, summary.rows
            return self._compared.held_out or _written(self._folder, groups, rows, summary)
        return None  # The file would be an earlier comparison's.

    def __repr__(self) -> str:
        return comparison_text(self._compared.summary)


def _written(
    folder: Path | None, groups: list[str], rows: int, summary: Summary | Ranking
) -> Predictions | None:
    """The predictions that a folder has."""
    if folder is None or not (path := folder / "predictions.csv").exists():
        return None
    series = [each.group for each in summary.by_series]
    with suppress(ValueError, LookupError, csv.Error):
        if len((found := read_held_out(path, groups, summary.classes, series)).rows) == rows:
            return found
    raise InputError(f"{path} was changed after the run wrote it. Run the job again to mend it.")


def _frame_of(held_out: Predictions | None, classes: list[str]) -> Any:
    import pandas

    if held_out is None:
        raise InputError("This result has no predictions. They are kept only in a run's predictions.csv.")
    return pandas.DataFrame(held_out_columns(held_out, classes))
