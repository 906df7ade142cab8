"""What every summary.json says of its job and its table."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from fullrobin.common.dataset import Decision, Forecast, Labels, Leak, Scope
from fullrobin.common.metrics.metric import Score
from fullrobin.coordinator.evaluation.contest import Pair, Selection, Standing
from fullrobin.coordinator.evaluation.verdict import GroupResult


@dataclass(frozen=True, kw_only=True)
class About:
    version: str
    command: str | None
    """The command that reproduces the job. None for one from Python."""
    withheld: str | None = None
    """What a job that an earlier release stored cannot show, why, and what to run."""
    table: str | None
    """The file's name. None for a frame or an array."""
    grouped_by: list[str] = field(default_factory=list)
    folds: dict[str, list[str]] = field(default_factory=dict)
    """Where many groups were dealt into folds, those in each. Subsets are then made of folds."""
    target: str
    horizon: int | None = None
    """How many steps ahead a forecast looks. None for any other job."""
    forecast: Forecast | None = None
    inputs: list[str]
    classes: list[str]
    decisions: list[Decision] = field(default_factory=list)
    left_out_columns: dict[str, str]
    dropped_rows: dict[str, int]
    giveaways: list[str]
    """The inputs among the leaks."""
    leaks: list[Leak] = field(default_factory=list)
    vouched: list[str] = field(default_factory=list)
    weights: str | None = None
    mean_weight: float | None = None
    baseline_column: str | None = None
    known: list[str] = field(default_factory=list)
    inputs_are: Literal["raw", "prepared"] | None = None
    unchecked_inputs: list[str] = field(default_factory=list)
    """Both as in `Labels`."""
    score: Score | None = None
    """How errors are shown, if people know the metric by another figure."""

    @property
    def dealt_groups(self) -> int:
        """How many the folds hold, or 0 if there are none."""
        return sum(map(len, self.folds.values()))

    @staticmethod
    def of(
        labels: Labels,
        version: str,
        command: str | None,
        horizon: int | None,
        score: Score | None,
        withheld: str | None = None,
    ) -> "About":
        return About(
            version=version,
            command=command,
            withheld=withheld,
            table=labels.table,
            grouped_by=list(labels.grouped_by),
            folds=labels.folds,
            target=labels.target,
            horizon=horizon,
            forecast=labels.forecast,
            inputs=list(labels.inputs),
            classes=list(labels.classes),
            decisions=list(labels.decisions),
            left_out_columns=labels.left_out,
            dropped_rows=labels.dropped_rows,
            giveaways=[leak.name for leak in labels.all_leaks if leak.kind in ("copy", "blank")],
            leaks=labels.all_leaks,
            vouched=list(labels.vouched),
            weights=labels.weights,
            mean_weight=labels.mean_weight,
            baseline_column=labels.baseline,
            known=list(labels.known),
            inputs_are=labels.inputs_are,
            unchecked_inputs=list(labels.unchecked_inputs),
            score=score,
        )


@dataclass(frozen=True, kw_only=True)
class Ranking(About):
    """What it says where several models meet the same rows."""

    selection: Selection | None = None
    """None until every model has its verdict, and so are the findings that follow."""
    best: str | None = None
    tied_with_best: list[str] = field(default_factory=list)
    """The other models that cannot be told from it, the lowest error first."""
    behind_in_every_group: list[str] = field(default_factory=list)
    """Those with a higher error than the best in each of several tested groups, which may yet be too few."""
    models: Sequence[Standing]
    pairs: list[Pair] = field(default_factory=list)
    by_group: list[GroupResult] = field(default_factory=list)
    by_series: list[GroupResult] = field(default_factory=list)
    """Both of the predictions that the verdict is on."""
    scope: Scope
    tested_groups: list[str]
    rows: int
    """How many were tested."""
    metric: str
    baseline: str
    baseline_error: float

    @property
    def choice(self) -> str | None:
        """The model to use."""
        return self.best

    @property
    def ranked(self) -> list[Standing]:
        """The lowest error first, and those with none last."""
        return sorted(self.models, key=lambda model: (model.error is None, model.error or 0.0))
