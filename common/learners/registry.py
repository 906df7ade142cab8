"""The learners that can be named, what each declares, and what a user says about one.

To add a learner, write a package whose `__init__` holds its `TRAITS`, and give it a line in `REGISTRY`.
`--help` reads all this, so neither this file nor those import numpy.
"""

import importlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from numbers import Real
from pathlib import PurePath
from typing import Any

from fullrobin.common.errors import InputError, did_you_mean, one_of, whole_number
from fullrobin.common.learners.program.command import is_command
from fullrobin.common.limits import MAX_REPEATS, MAX_ROWS, MAX_SEED

REGISTRY = {
    "mlp": "fullrobin.common.learners.kernels.mlp",
    "backprop": "fullrobin.common.learners.kernels.backprop",
    "linear": "fullrobin.common.learners.kernels.linear",
}

INPUTS = ("prepared", "raw")

KERNEL_VERSION = 3
"""Raise this whenever a registered learner's results change by a bit: workers compare it."""
AUTO = "auto"
"""In place of a number: the data decide."""


@dataclass(frozen=True)
class Setting:
    """A number that `--param` can set."""

    default: float | str
    """It may be `AUTO`, and only then is that a choice."""
    least: float
    most: float
    whole: bool = False

    def checked(self, name: str, value: Any) -> float | str:
        if value == AUTO == self.default:
            return AUTO
        is_number = isinstance(value, Real) and not isinstance(value, bool)
        if not is_number or not self.least <= value <= self.most or (self.whole and value % 1):
            kind = f"{AUTO} or " * (self.default == AUTO) + ("a whole number" if self.whole else "a number")
            raise InputError(
                f"The parameter {name} must be {kind} from {self.least:,} to {self.most:,}, not {value!r}."
            )
        return int(value) if self.whole else float(value)


@dataclass(frozen=True)
class Traits:
    """What a learner declares. The defaults assume the least, as they must of a user's own code."""

    fitter: str
    """`module:class` of its `Fitter`, which is made from a `Workload`."""
    settings: Mapping[str, Setting] = field(default_factory=dict)
    kernel: str | None = None
    """The module whose `main` is compiled for it."""
    runs_in_thread: bool = False
    """It releases the GIL, calls no BLAS and cannot crash. Otherwise it gets child processes."""
    same_bits: bool = False
    """On every machine, so workers that disagree are faulty."""
    has_weights: bool = False
    """Its fitter is a `WeightsFitter`, so a committee stores its members and need not fit them again."""
    seed_matters: bool = False
    """It is known to start from random weights, so a round robin measures the noise that they add."""
    has_log_link: bool = False
    """It can be told to predict the means of counts."""
    grain: int = 1
    """How many tasks are best trained in one call."""
    largest_system: int = MAX_ROWS
    """The most rows or inputs, whichever are fewer."""
    models_version: int = 2
    """The first `KERNEL_VERSION` whose models had today's bits. A stored job resumes only with the same."""

    def fitter_class(self) -> Any:
        module, _, name = self.fitter.partition(":")
        return getattr(importlib.import_module(module), name)


_USERS_OWN = Traits("fullrobin.common.learners.python.fitter:PythonFitter")


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"one is a {type(value).__name__}")


@dataclass(frozen=True)
class Learner:
    name: str = "mlp"
    """One in the registry, `module:callable`, `cmd:PROGRAM ARGS`, or the description of `estimator`."""
    params: dict[str, Any] = field(default_factory=dict)
    repeats: int = 1
    """How many trainings from different starts each model averages."""
    seed: int = 0
    """It also seeds every other random choice of a job."""
    estimator: Any = None
    """An unfitted object from the Python API. It is never stored, nor sent to a worker server."""
    inputs: str | None = None
    """One of `INPUTS`. By default, the learner's `Needs` and the data decide."""
    log_link: bool = False
    """Whether it fits Poisson's likelihood, and so predicts positive means. The metric decides."""
    depends: tuple[str, ...] = ()
    """Further files and folders that are part of it, though no import or argument shows that."""
    config: dict[str, Any] = field(default_factory=dict)
    """What the user has changed in scikit-learn's configuration."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "seed", whole_number("The seed", self.seed, 0, MAX_SEED))
        object.__setattr__(self, "repeats", whole_number("Repeats", self.repeats, 1, MAX_REPEATS))
        if self.inputs is not None:
            one_of("kind of inputs", self.inputs, INPUTS)
        if self.inputs == "raw" and self.registered:
            raise InputError(
                f"Raw inputs are for a learner of your own, and {self.name} needs prepared ones."
            )
        if self.inputs == "prepared" and self.is_program:
            raise InputError("A program gets the columns as they are, so it takes no --inputs prepared.")

    @staticmethod
    def of(
        learner: Any,
        params: Mapping[str, Any] | None = None,
        repeats: int = 1,
        seed: int = 0,
        inputs: str | None = None,
        depends: Any = None,
    ) -> "Learner":
        """From a name with its parameters, an estimator, or something to call for an estimator."""
        paths = [depends] if isinstance(depends, str | PurePath) else depends or ()
        depends = tuple(PurePath(path).as_posix() for path in paths)
        if isinstance(learner, str):
            try:
                # Named learners are stored and sent as JSON, and must be the same learner afterwards.
                params = json.loads(json.dumps(dict(params or {}), default=_plain, allow_nan=False))
            except (TypeError, ValueError) as error:
                raise InputError(
                    f"The parameters of {learner} must be numbers, text or lists of them: {error}."
                ) from error
            return Learner(learner, dict(params), repeats, seed, None, inputs, depends=depends)
        if isinstance(learner, type) or (callable(learner) and not hasattr(learner, "fit")):
            learner = learner(**(params or {}))
        elif params:
            raise InputError("Parameters are for named learners. Set them on the estimator itself.")
        # A stack of estimators may have `predict` only once it is fitted.
        if not all(hasattr(learner, name) or hasattr(type(learner), name) for name in ("fit", "predict")):
            raise InputError(
                f"A learner needs fit and predict methods, and {type(learner).__name__} lacks them."
            )
        return Learner(type(learner).__name__, {}, repeats, seed, learner, inputs, depends=depends)

    @property
    def named(self) -> "Learner":
        """As it is stored and sent."""
        return replace(self, estimator=None)

    def predicting_counts(self, counts: bool) -> "Learner":
        """A user's own is left to its own ways, and its predictions are checked."""
        if counts and self.registered and not self.traits.has_log_link:
            raise InputError(
                f"{self.name} can predict a negative count, which the Poisson deviance cannot score. "
                "Use mlp, linear, or a learner of your own."
            )
        return replace(self, log_link=counts and self.registered)

    @property
    def registered(self) -> bool:
        """Whether it is part of fullrobin, and so runs no code of the user's."""
        return self.estimator is None and self.name in REGISTRY

    @property
    def is_program(self) -> bool:
        return self.estimator is None and is_command(self.name)

    @property
    def traits(self) -> Traits:
        traits: Traits = (
            importlib.import_module(REGISTRY[self.name]).TRAITS if self.registered else _USERS_OWN
        )
        return traits

    def settings(self) -> dict[str, Any]:
        """Its parameters, checked and laid over the defaults that it declares. A user's own declares none."""
        if not self.registered:
            return self.params
        declared = self.traits.settings
        for name in self.params:
            if name not in declared:
                raise InputError(
                    f"The learner {self.name} has no parameter {name!r}.{did_you_mean(name, declared)} "
                    f"It takes {', '.join(declared) or 'none'}."
                )
        return {
            name: each.checked(name, self.params.get(name, each.default)) for name, each in declared.items()
        }
