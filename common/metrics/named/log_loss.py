from fullrobin.common.metrics.losses import surprise
from fullrobin.common.metrics.metric import Metric

METRIC = Metric(
    name="log-loss",
    title="log-loss",
    meaning="the mean negative logarithm of the probability given to the true class",
    needs="probabilities",
    loss=surprise,
    constant="shares",
)
