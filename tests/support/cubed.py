"""A metric that is added as one file, whose loss no kernel knows."""

import numpy as np

from fullrobin.common.metrics.metric import Metric

METRIC = Metric(
    name="cubed",
    title="cubic error",
    meaning="the cube root of the mean cubed miss",
    needs="numbers",
    loss=lambda y, predictions: np.abs(predictions[:, 0] - y) ** 3,
    pool=lambda loss, rows, size: np.cbrt(loss / rows),
    power=3,
    constant="mean",
)
