from dataclasses import replace

import numpy as np

from fullrobin.common.metrics.named import mse

ALL_ZERO = "Every test target is 0, and nrmse divides by their mean size. Use --metric rmse."

METRIC = replace(
    mse.METRIC,
    name="nrmse",
    title="normalised root mean squared error",
    meaning="the root mean squared error divided by the target's mean size",
    pool=lambda loss, rows, size: np.where(size > 0, np.sqrt(loss / rows) / (size / rows), np.nan),
    unscaled="rmse",
    objection=lambda whole, tested: None if tested.y.any() else ALL_ZERO,
)
