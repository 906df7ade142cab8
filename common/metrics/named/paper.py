"""The formula of Kovalerchuk, Todd and Henderson (2000). It shrinks as rows are added."""

from dataclasses import replace

import numpy as np

from fullrobin.common.metrics.named import mse

NOT_POSITIVE = (
    "The metric 'paper' divides by the sum of the targets, so all of them must be positive, "
    "but the least is {:g}. Use --metric nrmse."
)

METRIC = replace(
    mse.METRIC,
    name="paper",
    title="relative error",
    meaning="the root of the summed squared errors divided by the sum of the targets",
    pool=lambda loss, rows, size: np.sqrt(loss) / size,
    unscaled="rmse",
    objection=lambda whole, tested: None if whole.y.min() > 0 else NOT_POSITIVE.format(whole.y.min()),
)
