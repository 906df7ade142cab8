"""What can be read from an estimator that follows scikit-learn's conventions, and set on it.

scikit-learn is never imported for that. If the user has not imported it, nothing of theirs is from it.
"""

import copy
import inspect
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any

from fullrobin.common.arrays import Ints
from fullrobin.common.given import Label
from fullrobin.common.limits import MAX_CLASSES

_SCALARS = (str, int, float, type(None))
_ONLY_SHOWN = ("display", "print_changed_only")
"""Settings of scikit-learn that change no result."""


def is_instance(value: Any, module: str, name: str) -> bool:
    """Of a class of scikit-learn's."""
    return isinstance(value, getattr(sys.modules.get(f"sklearn.{module}"), name, ()))


def is_from(library: str, value: Any) -> bool:
    """Whether its class, or one that it extends, is."""
    return any(kind.__module__.partition(".")[0] == library for kind in type(value).__mro__)


def is_pipeline(value: Any) -> bool:
    return is_instance(value, "pipeline", "Pipeline")


def is_search(value: Any) -> bool:
    """Such as `GridSearchCV`. Their base class is private, so this goes by what they all take."""
    return is_estimator(value) and {"estimator", "cv", "scoring", "refit"} <= parameters(value).keys()


def is_estimator(value: Any) -> bool:
    return hasattr(value, "get_params") and not isinstance(value, type)


def is_sklearns_own(value: Any) -> bool:
    return type(value).__module__.startswith("sklearn.")


def parameters(estimator: Any) -> dict[str, Any]:
    if is_sklearns_own(estimator):  # They hold nothing else until fitted, and get_params is slow.
        return dict(vars(estimator))
    takes_deep = "deep" in arguments_of(getattr(type(estimator), "get_params", None))
    given = dict(estimator.get_params(deep=False) if takes_deep else estimator.get_params())
    if is_from("catboost", estimator):  # It lists only those that were set, and its seed has two names.
        unset = dict.fromkeys(("thread_count", "allow_writing_files"))
        return unset | {"random_state": given.get("random_seed")} | given
    return given


@cache
def arguments_of(method: Any) -> frozenset[str]:
    try:
        return frozenset(inspect.signature(method).parameters)
    except (TypeError, ValueError):
        return frozenset()


def parts(value: Any, skipped: tuple[str, ...] = ()) -> Iterator[Any]:
    """An estimator and all those within it, a search's candidates included. A frozen one is shut."""
    if is_estimator(value):
        yield value
        if is_instance(value, "frozen", "FrozenEstimator"):
            return
        value = [part for name, part in parameters(value).items() if name not in skipped]
    if isinstance(value, list | tuple | dict):
        for part in value.values() if isinstance(value, dict) else value:
            if not isinstance(part, _SCALARS):
                yield from parts(part, skipped)


def unfitted_copy(estimator: Any) -> Any:
    if hasattr(estimator, "__sklearn_clone__"):
        return estimator.__sklearn_clone__()
    return copy.deepcopy(estimator)


def simple_parameters(estimator: Any) -> dict[str, Any] | None:
    """All that makes it, if it is one of scikit-learn's own, has no parts, and has been asked for nothing."""
    if not (is_sklearns_own(estimator) and is_estimator(estimator)):
        return None
    given: dict[str, Any] = estimator.get_params(deep=False)
    return given if all(isinstance(value, _SCALARS) for value in vars(estimator).values()) else None


def may_skip_input_checks(kind: type, given: dict[str, Any]) -> bool:
    """A tree takes `check_input=False` with float32 inputs. Under Poisson's criterion it also checks y."""
    is_tree = issubclass(kind, getattr(sys.modules.get("sklearn.tree"), "BaseDecisionTree", ()))
    return is_tree and given["criterion"] != "poisson"


def set_seed(estimator: Any, seed: int) -> None:
    """Set each `random_state` that is None, also of its parts and their splitters."""
    if not is_estimator(estimator) and getattr(estimator, "random_state", seed) is None:
        estimator.random_state = seed
    for part in parts(estimator):
        for name, value in parameters(part).items():
            if name == "random_state" and value is None:
                set_parameter(part, name, seed)
            elif hasattr(value, "get_n_splits") and getattr(value, "random_state", seed) is None:
                splitter = copy.copy(value)  # It may be a global of the user's module.
                splitter.random_state = seed
                set_parameter(part, name, splitter)


def share_the_machine(estimator: Any) -> None:
    """Trainings run side by side, so none is to take every core, or to write where the others do."""
    for part in parts(estimator):
        for name, value in parameters(part).items():
            takes_all = (value is None and not is_sklearns_own(part)) or (
                isinstance(value, int) and value < 0
            )
            if name in ("n_jobs", "thread_count") and takes_all:
                set_parameter(part, name, 1)
            elif name == "allow_writing_files" and value is None:
                set_parameter(part, name, False)


def takes_only_numbered_classes(estimator: Any) -> bool:
    """XGBoost refuses any but 0, 1, 2 and so on, without gaps."""
    return any(is_from("xgboost", part) for part in parts(estimator))


def without_weights_of(absent: Sequence[Label], estimator: Any) -> None:
    """scikit-learn may refuse a `class_weight` that names a class which the training's rows lack."""
    for part in parts(estimator):
        if isinstance(weights := parameters(part).get("class_weight"), dict):
            kept = {label: weight for label, weight in weights.items() if label not in absent}
            set_parameter(part, "class_weight", kept or None)


def renumber_class_weights(present: Ints, names: Sequence[Label], estimator: Any) -> None:
    """Where a training numbers its own classes from 0, weights by name or by number have to follow."""
    for part in parts(estimator):
        if isinstance(given := parameters(part).get("class_weight"), dict):
            weights = {str(key).removesuffix(".0"): weight for key, weight in given.items()}
            keys = [str(name).removesuffix(".0") for name in names]
            keys = keys if weights.keys() <= set(keys) else [str(old) for old in range(MAX_CLASSES)]
            if weights and weights.keys() <= set(keys):  # Others are for the learner to refuse.
                renumbered = dict(enumerate(weights.get(keys[old], 1.0) for old in present))
                set_parameter(part, "class_weight", renumbered)


def set_parameter(estimator: Any, name: str, value: Any) -> None:
    if is_sklearns_own(estimator) or not hasattr(estimator, "set_params"):
        setattr(estimator, name, value)
    else:
        estimator.set_params(**{name: value})


def changed_config() -> dict[str, Any]:
    """What this thread has set by scikit-learn's `set_config`. A new thread has the defaults."""
    if (sklearn := sys.modules.get("sklearn")) is None:
        return {}
    with ThreadPoolExecutor(1) as fresh:
        defaults = fresh.submit(sklearn.get_config).result()
    changed = sklearn.get_config().items() - defaults.items()
    return {name: value for name, value in sorted(changed) if name not in _ONLY_SHOWN}


def configured(config: dict[str, Any]) -> AbstractContextManager[Any]:
    if not config:
        return nullcontext()
    import sklearn

    context: AbstractContextManager[Any] = sklearn.config_context(**config)
    return context
