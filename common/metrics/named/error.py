from fullrobin.common.metrics.losses import mistake
from fullrobin.common.metrics.metric import Metric

METRIC = Metric(
    name="error",
    title="error rate",
    meaning="the share of rows given the wrong class",
    needs="classes",
    loss=mistake,
    constant="class",
    highest=lambda classes: 1.0,
)
