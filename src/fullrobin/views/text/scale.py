"""What a metric and a baseline are called. Some metrics are known by another figure than their error."""

from dataclasses import dataclass
from typing import Protocol

from fullrobin.common.metrics import metric_named
from fullrobin.common.metrics.metric import Metric, Score
from fullrobin.coordinator.evaluation.intervals import Interval
from fullrobin.views.wording import number, shortened


class Scored(Protocol):
    @property
    def metric(self) -> str: ...
    @property
    def score(self) -> Score | None: ...
    @property
    def weights(self) -> str | None: ...
    @property
    def baseline_column(self) -> str | None: ...


@dataclass(frozen=True)
class Scale:
    summary: Scored

    @property
    def _metric(self) -> Metric:
        return metric_named(self.summary.metric)

    @property
    def name(self) -> str:
        """Of the figure that is shown: "nrmse" or "AUC"."""
        return shortened(self._metric.title) if self._metric.is_of_groups else self._metric.name

    @property
    def words(self) -> str:
        """The same, to follow "its"."""
        return self.name if self.summary.score else self.error_words

    @property
    def error_name(self) -> str:
        """Of the error itself: "nrmse" or "1 - AUC"."""
        if (score := self.summary.score) is None:
            return self.name
        if score.sign < 0:
            return f"{number(score.best)} - {self.name}"
        return f"{self.name} {'+' if score.best < 0 else '-'} {number(abs(score.best))}"

    @property
    def error_words(self) -> str:
        """A share of mistakes has a plain name. Any other is "error", with what it is."""
        return self._metric.title if self._metric.needs == "classes" else f"error ({self.error_name})"

    @property
    def short_words(self) -> str:
        """To stand before a figure that is shown: "nrmse", "error rate" or "AUC"."""
        return self.error_words if self._metric.needs == "classes" and not self.summary.score else self.name

    @property
    def meaning(self) -> str:
        """Of the error."""
        meaning, summary = self._metric.meaning, self.summary
        if summary.score and not self._metric.shown_as:
            meaning = f"how far {meaning} falls short of its best, {number(summary.score.best)}"
        return meaning + (
            f", with each row weighted by {shortened(summary.weights)}" if summary.weights else ""
        )

    @property
    def better(self) -> str:
        return "higher" if self.summary.score and self.summary.score.sign < 0 else "lower"

    @property
    def guess(self) -> str:
        """What the model is set against, to follow "the"."""
        return "baseline" if self.summary.baseline_column else "simple guess"

    def of(self, error: float | None) -> float | None:
        """The figure that is shown for it."""
        return None if error is None else self.shown(error)

    def shown(self, error: float) -> float:
        return self.summary.score.of(error) if self.summary.score else error

    def interval(self, interval: Interval | None) -> Interval | None:
        return self.summary.score.of_interval(interval) if self.summary.score and interval else interval
