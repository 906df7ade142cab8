"""Finding a user's learner, and what it expects to be given."""

import copy
import inspect
import re
import sys
from collections.abc import Callable
from contextlib import redirect_stdout, suppress
from dataclasses import dataclass, replace
from typing import Any, Literal

from fullrobin.common.errors import InputError, describe_failure, did_you_mean
from fullrobin.common.learners.program.program import program_factory
from fullrobin.common.learners.python.conventions import (
    changed_config,
    is_estimator,
    is_from,
    is_instance,
    is_pipeline,
    is_search,
    is_sklearns_own,
    parameters,
    parts,
)
from fullrobin.common.learners.python.routing import group_keywords, needs_routing, weight_keywords
from fullrobin.common.learners.registry import REGISTRY, Learner
from fullrobin.common.loading import load_callable, names_code

_NEVER_GIVEN_X = ("transformer", "final_estimator")
"""Parameters whose estimators get the target, or the predictions of others."""
_NAMING_COLUMNS = ("cat_features", "text_features", "embedding_features")
"""CatBoost's."""


@dataclass(frozen=True)
class Needs:
    inputs: Literal["raw", "prepared", "either"]
    """With "either", it gets an X from Python as it is, if it can take that."""
    must_be_prepared: bool = False
    """The user has said so."""
    takes_gaps: bool = False
    takes_categories: bool = False
    """Those of pandas, though not plain text."""
    wants_categories: bool = False
    """Some model in it that meets the columns does."""
    takes_text: bool = False
    """A list of it is no category to this learner, but documents or the names of files."""
    is_pairwise: bool = False
    """It takes the similarities between rows, such as a kernel."""
    named: frozenset[str] = frozenset()
    """The columns that it picks."""
    by_position: bool = False
    """It counts columns, so leaving one out would shift the rest."""
    selects_text: bool = False
    """It picks columns by the type of text, which categories do not have."""
    has_steps: bool = False
    """Something comes before the model."""
    is_classifier: bool = False
    """It says so itself, and so takes any labels."""
    has_probabilities: bool = False
    wants_groups: bool = False
    is_program: bool = False


def needs_of(learner: Learner | None) -> Needs | None:
    """None for a built-in one."""
    if learner is None or learner.registered:
        return None
    if learner.is_program:
        return Needs("raw", selects_text=True, has_steps=True, is_program=True)
    estimator = _specimen(learner)
    meeting_x = list(parts(estimator, _NEVER_GIVEN_X))
    model = estimator
    while is_search(model):
        model = model.estimator
    choices = [
        columns
        for part in meeting_x
        if is_instance(part, "compose", "ColumnTransformer")
        for _, _, columns in part.transformers
    ]
    own = [parameters(part).get(name) for part in meeting_x for name in _NAMING_COLUMNS]
    choices += [columns for columns in own if columns is not None]
    selectors = [vars(one) for one in choices if is_instance(one, "compose", "make_column_selector")]
    types = str([(one["dtype_include"], one["dtype_exclude"]) for one in selectors])
    keys = [key for one in choices if not callable(one) for key in _keys(one)]
    tags, is_booster = _tags(model), any(is_from(name, model) for name in ("lightgbm", "xgboost", "catboost"))
    is_pairwise = bool(tags and tags.input_tags.pairwise)
    prepares = (
        bool(choices)
        or is_pairwise
        or any(is_pipeline(part) or is_instance(part, "frozen", "FrozenEstimator") for part in meeting_x)
    )
    has_steps = any(len(part.steps) > 1 for part in meeting_x if is_pipeline(part))
    usual: Any = "raw" if prepares else "either" if is_estimator(estimator) else "prepared"
    return Needs(
        inputs=learner.inputs or usual,  # type: ignore[arg-type]
        must_be_prepared=learner.inputs == "prepared",
        takes_gaps=is_booster or bool(tags and tags.input_tags.allow_nan),
        takes_categories=_takes_categories(model),
        wants_categories=not has_steps and any(map(_takes_categories, meeting_x)),
        takes_text=learner.inputs != "prepared" and (prepares or not (is_sklearns_own(model) or is_booster)),
        is_pairwise=is_pairwise,
        named=frozenset(key for key in keys if isinstance(key, str)),
        by_position=not all(isinstance(key, str) for key in keys),
        selects_text=bool(re.search("object|str|'O'", types)) and "ategor" not in types,
        has_steps=has_steps,
        is_classifier=bool(tags and tags.estimator_type == "classifier")
        or is_instance(model, "base", "ClassifierMixin"),
        has_probabilities=hasattr(estimator, "predict_proba"),
        wants_groups=bool(group_keywords(estimator)) or needs_routing(estimator),
    )


def load_factory(learner: Learner) -> Callable[..., Any]:
    """Import `module:callable` or find the program, and check that it takes the learner's parameters."""
    if learner.is_program:
        return program_factory(learner.name, learner.params)
    if not names_code(learner.name):
        raise InputError(
            f"There is no learner {learner.name!r}.{did_you_mean(learner.name, REGISTRY)} Choose "
            f'{", ".join(REGISTRY)}, module:callable such as sklearn.linear_model:Ridge, or "cmd:PROGRAM".'
        )
    factory = load_callable(learner.name, "the learner's")
    try:
        inspect.signature(factory).bind(**learner.params)
    except TypeError as error:
        raise InputError(f"The parameters do not suit {learner.name}: {error}.") from error
    except ValueError:
        pass  # Compiled callables may have no signature. They will object when called.
    return factory


def as_configured(learner: Learner, is_weighted: bool) -> Learner:
    """With scikit-learn's settings as they are here. Raises InputError if it takes no weights, but must."""
    if learner.registered:
        return learner
    estimator = _specimen(learner)
    if is_weighted and not weight_keywords(estimator):
        raise InputError(
            f"{learner.name} cannot be trained with --weights: its fit, or that of a model inside it, is "
            "not known to take sample_weight. Choose another learner, or leave the weights out."
        )
    routing = {"enable_metadata_routing": True} if needs_routing(estimator) else {}
    return replace(learner, config=changed_config() | routing)


def _specimen(learner: Learner) -> Any:
    """An unfitted estimator to look at."""
    if learner.estimator is not None:
        return learner.estimator
    factory = load_factory(learner)
    try:
        with redirect_stdout(sys.stderr):
            return factory(**copy.deepcopy(learner.params))
    except (Exception, SystemExit) as error:
        raise InputError(f"Calling {learner.name} failed: {describe_failure(error)}") from error


def _tags(estimator: Any) -> Any:
    """None if it has none, or none that work."""
    with suppress(Exception):
        return estimator.__sklearn_tags__()


def _takes_categories(model: Any) -> bool:
    given = parameters(model) if is_estimator(model) else {}
    from_types = isinstance(chosen := given.get("categorical_features"), str) and chosen == "from_dtype"
    return from_types or bool(given.get("enable_categorical")) or is_from("lightgbm", model)


def _keys(columns: Any) -> list[Any]:
    if isinstance(columns, slice):
        return [columns.start, columns.stop, None]  # It also takes whatever lies between.
    return list(columns) if hasattr(columns, "__iter__") and not isinstance(columns, str) else [columns]
