from dataclasses import replace

from fullrobin.common.metrics.named import error

METRIC = replace(
    error.METRIC,
    name="balanced-error",
    title="balanced error rate",
    meaning="the share of rows given the wrong class, averaged over the classes",
    by_class=True,
)
