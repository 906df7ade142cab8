from fullrobin.common.metrics.losses import poisson_deviance
from fullrobin.common.metrics.metric import Metric

NEGATIVE = "poisson is for counts or rates, but the least target is {:g}. Use --metric rmse."

METRIC = Metric(
    name="poisson",
    title="mean Poisson deviance",
    meaning="the mean Poisson deviance",
    needs="numbers",
    loss=poisson_deviance,
    is_of_counts=True,
    constant="mean",
    objection=lambda whole, tested: None if whole.y.min() >= 0 else NEGATIVE.format(whole.y.min()),
)
