"""The measures of error. Each is one file in `named`, which holds its `METRIC`: nothing else lists them.

`--help` reads their names, so this file imports no numpy.
"""

import importlib
import pkgutil
from functools import cache
from typing import TYPE_CHECKING

from fullrobin.common.errors import one_of
from fullrobin.common.metrics import named

if TYPE_CHECKING:
    from fullrobin.common.metrics.metric import Metric


def metric_names() -> list[str]:
    return [module.name.replace("_", "-") for module in pkgutil.iter_modules(named.__path__)]


@cache
def metric_named(name: str) -> "Metric":
    """Of a user's own, `module:callable`, this gives only the description."""
    if ":" in name:
        return importlib.import_module(f"{__name__}.own").described(name)  # type: ignore[no-any-return]
    one_of("metric", name, metric_names())  # The name may come off the wire.
    metric: Metric = importlib.import_module(f"{named.__name__}.{name.replace('-', '_')}").METRIC
    return metric
