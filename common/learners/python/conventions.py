"""What can be read from an estimator that follows scikit-learn's conventions, without importing it."""

import copy
import inspect
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

from fullrobin.common.arrays import Ints
from fullrobin.common.limits import MAX_CLASSES

_NEVER_GIVEN_X = ("transformer", "final_estimator")
"""Parameters whose estimators get the target, or the predictions of others."""
_ENSEMBLES = ("StackingClassifier", "StackingRegressor", "VotingClassifier", "VotingRegressor")
"""They pass weights on to their models, though `fit` need not name the argument."""
_SCALARS = (str, int, float, type(None))


def is_instance(value: Any, module: str, name: str) -> bool:
    """Of a class of scikit-learn's. If its module was never imported, nothing is."""
    return isinstance(value, getattr(sys.modules.get(f"sklearn.{module}"), name, ()))


def _is_pipeline(value: Any) -> bool:
    return is_instance(value, "pipeline", "Pipeline")


def _is_search(value: Any) -> bool:
    """Such as `GridSearchCV`. Their base class is private, so this goes by what they all take."""
    return _is_estimator(value) and {"estimator", "cv", "scoring", "refit"} <= _parameters(value).keys()


def _is_estimator(value: Any) -> bool:
    return hasattr(value, "get_params") and not isinstance(value, type)


def _is_sklearns_own(value: Any) -> bool:
    return type(value).__module__.startswith("sklearn.")


def _parameters(estimator: Any) -> dict[str, Any]:
    if _is_sklearns_own(estimator):  # They hold nothing else until fitted, and get_params is slow.
        return dict(vars(estimator))
    takes_deep = "deep" in _arguments_of(getattr(type(estimator), "get_params", None))
    return dict(estimator.get_params(deep=False) if takes_deep else estimator.get_params())


@cache
def _arguments_of(method: Any) -> frozenset[str]:
    try:
        return frozenset(inspect.signature(method).parameters)
    except (TypeError, ValueError):
        return frozenset()


def _parts(value: Any, skipped: tuple[str, ...] = ()) -> Iterator[Any]:
    """An estimator and all those within it, a search's candidates included."""
    if _is_estimator(value):
        yield value
        value = [part for name, part in _parameters(value).items() if name not in skipped]
    if isinstance(value, list | tuple | dict):
        for part in value.values() if isinstance(value, dict) else value:
            if not isinstance(part, _SCALARS):
                yield from _parts(part, skipped)


def has_pipeline(estimator: Any) -> bool:
    return any(_is_pipeline(part) for part in _parts(estimator, _NEVER_GIVEN_X))


@dataclass(frozen=True)
class ColumnNeeds:
    """What a learner that takes raw columns expects of them."""

    named: frozenset[str] = frozenset()
    by_position: bool = False
    """It counts columns, so leaving one out would shift the rest."""
    selects_text: bool = False
    """It picks columns by the type of text, which categories do not have."""
    has_steps: bool = False
    """Something comes before the model."""

    @staticmethod
    def of(estimator: Any) -> "ColumnNeeds":
        parts = list(_parts(estimator, _NEVER_GIVEN_X))
        choices = [
            columns
            for part in parts
            if is_instance(part, "compose", "ColumnTransformer")
            for _, _, columns in part.transformers
        ]
        selectors = [vars(one) for one in choices if is_instance(one, "compose", "make_column_selector")]
        types = str([(one["dtype_include"], one["dtype_exclude"]) for one in selectors])
        keys = [key for one in choices if not callable(one) for key in _keys(one)]
        return ColumnNeeds(
            named=frozenset(key for key in keys if isinstance(key, str)),
            by_position=not all(isinstance(key, str) for key in keys),
            selects_text=bool(re.search("object|str|'O'", types)) and "ategor" not in types,
            has_steps=any(len(part.steps) > 1 for part in parts if _is_pipeline(part)),
        )


def _keys(columns: Any) -> list[Any]:
    if isinstance(columns, slice):
        return [columns.start, columns.stop, None]  # It also takes whatever lies between.
    return list(columns) if hasattr(columns, "__iter__") and not isinstance(columns, str) else [columns]


def unfitted_copy(estimator: Any) -> Any:
    if hasattr(estimator, "__sklearn_clone__"):
        return estimator.__sklearn_clone__()
    return copy.deepcopy(estimator)


def simple_parameters(estimator: Any) -> dict[str, Any] | None:
    """All that makes it, if it is one of scikit-learn's own and has no parts."""
    if not (_is_sklearns_own(estimator) and _is_estimator(estimator)):
        return None
    parameters: dict[str, Any] = estimator.get_params(deep=False)
    return parameters if all(isinstance(value, _SCALARS) for value in parameters.values()) else None


def may_skip_input_checks(kind: type, parameters: dict[str, Any]) -> bool:
    """A tree takes `check_input=False` with float32 inputs. Under Poisson's criterion it also checks y."""
    is_tree = issubclass(kind, getattr(sys.modules.get("sklearn.tree"), "BaseDecisionTree", ()))
    return is_tree and parameters["criterion"] != "poisson"


def set_seed(estimator: Any, seed: int) -> None:
    """Set each `random_state` that is None, also of its parts and their splitters."""
    if not _is_estimator(estimator) and getattr(estimator, "random_state", seed) is None:
        estimator.random_state = seed
    for part in _parts(estimator):
        for name, value in _parameters(part).items():
            if name == "random_state" and value is None:
                _set(part, name, seed)
            elif hasattr(value, "get_n_splits") and getattr(value, "random_state", seed) is None:
                splitter = copy.copy(value)  # It may be a global of the user's module.
                splitter.random_state = seed
                _set(part, name, splitter)


def with_class_weights_of(present: Ints, names: tuple[str, ...], estimator: Any) -> Any:
    """Each training numbers its own classes from 0, and weights by name or by number have to follow."""
    if not any(map(_class_weights, _parts(estimator))):
        return estimator
    estimator = unfitted_copy(estimator)  # It may be shared.
    for part in _parts(estimator):
        if weights := _class_weights(part):
            keys = names if weights.keys() <= set(names) else [str(old) for old in range(MAX_CLASSES)]
            if weights.keys() <= set(keys):  # Others are for the learner to refuse.
                _set(part, "class_weight", dict(enumerate(weights.get(keys[old], 1.0) for old in present)))
    return estimator


def _class_weights(estimator: Any) -> dict[str, float]:
    weights = _parameters(estimator).get("class_weight")
    pairs = weights.items() if isinstance(weights, dict) else ()
    return {str(key).removesuffix(".0"): weight for key, weight in pairs}


def _set(estimator: Any, name: str, value: Any) -> None:
    if _is_sklearns_own(estimator) or not hasattr(estimator, "set_params"):
        setattr(estimator, name, value)
    else:
        estimator.set_params(**{name: value})


def weight_keywords(estimator: Any) -> list[str]:
    """The arguments of its `fit` that take the rows' weights. None, unless every model in it takes them."""
    if "sklearn" in sys.modules and sys.modules["sklearn"].get_config()["enable_metadata_routing"]:
        return []  # Weights then go only where the user has asked for them.
    if _is_pipeline(estimator):
        steps = [(name, weight_keywords(step)) for name, step in estimator.steps]
        return [f"{name}__{keyword}" for name, some in steps for keyword in some] if steps[-1][1] else []
    models = [part for part in _parts(estimator) if part is not estimator and hasattr(part, "predict")]
    if not all(map(weight_keywords, models)):
        return []
    if _is_search(estimator):
        return weight_keywords(estimator.estimator)
    if is_instance(estimator, "compose", "TransformedTargetRegressor"):
        return ["sample_weight"] if estimator.regressor is None else weight_keywords(estimator.regressor)
    takes = "sample_weight" in _arguments_of(getattr(type(estimator), "fit", None))
    passes_on = any(is_instance(estimator, "ensemble", name) for name in _ENSEMBLES)
    if (takes or passes_on) and all(weight_keywords(model) == ["sample_weight"] for model in models):
        return ["sample_weight"]
    return []
