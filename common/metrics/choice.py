"""From what a user gives as the metric, to the `Metric` for one table."""

from typing import Any

from fullrobin.common.dataset import Problem
from fullrobin.common.metrics import metric_named
from fullrobin.common.metrics.metric import Metric
from fullrobin.common.metrics.own import OwnMetric
from fullrobin.common.scorer import Metric as Scorer


def is_built_in(given: Any) -> bool:
    return isinstance(given, str) and ":" not in given


def needs_classes(given: Any) -> bool:
    """Then a target of numbers, such as 0 and 1, holds classes."""
    if given is None:
        return False
    return metric_named(given).needs != "numbers" if is_built_in(given) else Scorer.of(given).probabilities


def metric_for(given: Any, problem: Problem) -> Metric:
    """Raises InputError unless it suits the table."""
    data, labels = problem.dataset, problem.labels
    if is_built_in(given):
        metric = metric_named(given)
    else:
        groups = () if data.truth.is_ungrouped else labels.own_groups
        metric = OwnMetric.of(given, data.truth, labels.classes, groups).metric
    metric.check(data)
    return metric
