"""The learners that can be named, and what a user says about one. It imports no numpy, for `--help`."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from fullrobin.common.errors import InputError, whole_number
from fullrobin.common.limits import MAX_REPEATS, MAX_SEED

BUILT_IN_LEARNERS = ("mlp", "backprop")


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"one is a {type(value).__name__}")


@dataclass(frozen=True)
class Learner:
    name: str = "mlp"
    """A built-in learner, `module:callable`, or the description of `estimator`."""
    params: dict[str, Any] = field(default_factory=dict)
    repeats: int = 1
    """How many trainings from different starts each model averages."""
    seed: int = 0
    """It also seeds every other random choice of a job."""
    estimator: Any = None
    """An unfitted object from the Python API. It is never stored, nor sent to a worker server."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "seed", whole_number("The seed", self.seed, 0, MAX_SEED))
        object.__setattr__(self, "repeats", whole_number("Repeats", self.repeats, 1, MAX_REPEATS))

    @staticmethod
    def of(
        learner: Any, params: Mapping[str, Any] | None = None, repeats: int = 1, seed: int = 0
    ) -> "Learner":
        """From a name with its parameters, an estimator, or something to call for an estimator."""
        if isinstance(learner, str):
            try:
                # Named learners are stored and sent as JSON, and must be the same learner afterwards.
                params = json.loads(json.dumps(dict(params or {}), default=_plain, allow_nan=False))
            except (TypeError, ValueError) as error:
                raise InputError(
                    f"The parameters of {learner} must be numbers, text or lists of them: {error}."
                ) from error
            return Learner(learner, dict(params), repeats, seed)
        if isinstance(learner, type) or (callable(learner) and not hasattr(learner, "fit")):
            learner = learner(**(params or {}))
        elif params:
            raise InputError("Parameters are for named learners. Set them on the estimator itself.")
        if not (hasattr(learner, "fit") and hasattr(learner, "predict")):
            raise InputError(
                f"A learner needs fit and predict methods, and {type(learner).__name__} lacks them."
            )
        return Learner(type(learner).__name__, {}, repeats, seed, learner)

    @property
    def named(self) -> "Learner":
        """As it is stored and sent."""
        return replace(self, estimator=None)

    @property
    def built_in(self) -> bool:
        return self.estimator is None and self.name in BUILT_IN_LEARNERS
