from fullrobin.common.metrics.losses import absolute_miss
from fullrobin.common.metrics.metric import Metric

METRIC = Metric(
    name="mae",
    title="mean absolute error",
    meaning="the mean absolute error",
    needs="numbers",
    loss=absolute_miss,
    constant="median",
)
