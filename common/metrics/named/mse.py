from fullrobin.common.metrics.losses import squared_miss
from fullrobin.common.metrics.metric import Metric

METRIC = Metric(
    name="mse",
    title="mean squared error",
    meaning="the mean squared error",
    needs="numbers",
    loss=squared_miss,
    power=2,
    constant="mean",
)
