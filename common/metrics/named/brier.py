from fullrobin.common.metrics.losses import squared_probability_miss
from fullrobin.common.metrics.metric import Metric

METRIC = Metric(
    name="brier",
    title="Brier score",
    meaning="the mean squared error of the probabilities",
    needs="probabilities",
    loss=squared_probability_miss,
    constant="shares",
    highest=lambda classes: 2.0 if classes > 2 else 1.0,
)
