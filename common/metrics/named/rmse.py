from dataclasses import replace

import numpy as np

from fullrobin.common.metrics.named import mse

METRIC = replace(
    mse.METRIC,
    name="rmse",
    title="root mean squared error",
    meaning="the root mean squared error",
    pool=lambda loss, rows, size: np.sqrt(loss / rows),
)
