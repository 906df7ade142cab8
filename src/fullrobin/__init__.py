"""Train on every subset of your data's groups, and see whether a result is real."""

import importlib
from typing import TYPE_CHECKING, Any

from fullrobin.common import VERSION

__version__ = VERSION
# The committee estimators are left out, since `import *` must work without scikit-learn.
__all__ = [
    "Comparison",
    "InputError",
    "Judgement",
    "Metric",
    "Model",
    "Result",
    "compare",
    "hansel_chains",
    "judge",
    "round_robin",
]

if TYPE_CHECKING:
    from fullrobin.api import compare, judge, round_robin
    from fullrobin.common.errors import InputError
    from fullrobin.common.scorer import Metric
    from fullrobin.coordinator.roundrobin.search.lattice import hansel_chains
    from fullrobin.estimators import CommitteeClassifier as CommitteeClassifier
    from fullrobin.estimators import CommitteeRegressor as CommitteeRegressor
    from fullrobin.model import Model
    from fullrobin.result import Comparison, Judgement, Result

# Each name is imported on first use, so that the command starts quickly and the extras stay optional.
_HOMES = {
    "CommitteeClassifier": "estimators",
    "CommitteeRegressor": "estimators",
    "Comparison": "result",
    "InputError": "common.errors",
    "Judgement": "result",
    "Metric": "common.scorer",
    "Model": "model",
    "Result": "result",
    "compare": "api",
    "hansel_chains": "coordinator.roundrobin.search.lattice",
    "judge": "api",
    "round_robin": "api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
