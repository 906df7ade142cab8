"""Which arguments of an estimator's `fit` take the rows' weights and groups."""

import copy
import sys
from typing import Any

from fullrobin.common.learners.python.conventions import (
    arguments_of,
    is_instance,
    is_pipeline,
    is_search,
    parameters,
    parts,
    set_parameter,
)

_ENSEMBLES = ("StackingClassifier", "StackingRegressor", "VotingClassifier", "VotingRegressor")
"""They pass weights on to their models, though `fit` need not name the argument."""


def weight_keywords(estimator: Any) -> list[str]:
    """None, unless every model in it takes them."""
    if (routed := _routed(estimator, "sample_weight")) is not None:
        return routed
    if is_pipeline(estimator):
        # After a sampler, the rows are no longer those that the weights are of.
        if any(hasattr(step, "fit_resample") for _, step in estimator.steps):
            return []
        steps = [(name, weight_keywords(step)) for name, step in estimator.steps]
        return [f"{name}__{keyword}" for name, some in steps for keyword in some] if steps[-1][1] else []
    models = [part for part in parts(estimator) if part is not estimator and hasattr(part, "predict")]
    if not all(map(weight_keywords, models)):
        return []
    if is_search(estimator):
        return weight_keywords(estimator.estimator)
    if is_instance(estimator, "compose", "TransformedTargetRegressor"):
        return ["sample_weight"] if estimator.regressor is None else weight_keywords(estimator.regressor)
    passes_on = any(is_instance(estimator, "ensemble", name) for name in _ENSEMBLES)
    if (_takes(estimator, "sample_weight") or passes_on) and all(
        weight_keywords(model) == ["sample_weight"] for model in models
    ):
        return ["sample_weight"]
    return []


def group_keywords(estimator: Any) -> list[str]:
    """It asks for them by name, or by a splitter of groups."""
    if (routed := _routed(estimator, "groups")) is not None:
        return routed
    if is_pipeline(estimator):
        return [f"{name}__{keyword}" for name, step in estimator.steps for keyword in group_keywords(step)]
    splits_groups = _splits_groups(getattr(estimator, "cv", None))
    if is_search(estimator):
        inner = [keyword for keyword in group_keywords(estimator.estimator) if keyword != "groups"]
        return ["groups"] * splits_groups + inner
    if is_instance(estimator, "compose", "TransformedTargetRegressor"):
        return group_keywords(estimator.regressor)
    if is_instance(estimator, "feature_selection", "RFECV"):
        return ["groups"] * splits_groups
    return ["groups"] * _takes(estimator, "groups")


def needs_routing(estimator: Any) -> bool:
    """Whether groups can reach one of its splitters only by scikit-learn's metadata routing."""
    splitting = sum(_splits_groups(parameters(part).get("cv")) for part in parts(estimator))
    return splitting > len(group_keywords(estimator)) and _routed(estimator, "groups") is None


def limit_folds(estimator: Any, groups: int) -> None:
    """A subset may have fewer groups than an inner splitter has folds. Then each is a fold."""
    for part in parts(estimator):
        splitter = parameters(part).get("cv")
        is_folds = any(is_instance(splitter, "model_selection", f"{a}GroupKFold") for a in ("", "Stratified"))
        if splitter and is_folds and 2 <= groups < splitter.n_splits:
            splitter = copy.copy(splitter)
            splitter.n_splits = groups
            set_parameter(part, "cv", splitter)


def _routed(estimator: Any, name: str) -> list[str] | None:
    """With metadata routing on, they go only where the user has asked for them. None if it plays no part."""
    if not ((sklearn := sys.modules.get("sklearn")) and sklearn.get_config()["enable_metadata_routing"]):
        return None
    if not hasattr(estimator, "get_metadata_routing") or (
        len(list(parts(estimator))) == 1 and _takes(estimator, name)
    ):
        return [name] * _takes(estimator, name)
    return [name] * bool(estimator.get_metadata_routing().consumes("fit", [name]))


def _takes(estimator: Any, name: str) -> bool:
    return name in arguments_of(getattr(type(estimator), "fit", None))


def _splits_groups(splitter: Any) -> bool:
    """One of the user's own is taken to."""
    if isinstance(splitter, str) or not hasattr(splitter, "split"):
        return False
    if not type(splitter).__module__.startswith("sklearn."):
        return "groups" in arguments_of(type(splitter).split)
    return bool(splitter.get_metadata_routing().consumes("split", ["groups"]))
