"""The built-in learners' parameters: their defaults and their bounds."""

from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

from fullrobin.common.errors import InputError, did_you_mean
from fullrobin.common.learners.registry import Learner

KERNEL_VERSION = 1
"""Raise this whenever a built-in learner's results change by a bit: workers and stores compare it."""


@dataclass(frozen=True)
class Settings:
    hidden: int
    epochs: int
    decay: float
    rate: float
    momentum: float


DEFAULTS = {
    "mlp": Settings(hidden=8, epochs=300, decay=1.0, rate=0.5, momentum=0.85),
    "backprop": Settings(hidden=8, epochs=50, decay=0.0, rate=0.1, momentum=0.9),
}
BOUNDS: dict[str, tuple[float, float]] = {
    "hidden": (1, 1_024),
    "epochs": (1, 10_000_000),
    "decay": (0, 1_000_000),
    "rate": (1e-9, 1_000),
    "momentum": (0, 0.999),
}
WHOLE = ("hidden", "epochs")


def resolve_settings(learner: Learner) -> Settings:
    """A built-in learner's defaults, with its parameters laid over them."""
    if learner.name not in DEFAULTS:
        raise InputError(f"{learner.name!r} is not a built-in learner.{did_you_mean(learner.name, DEFAULTS)}")
    for name, value in learner.params.items():
        _check(learner.name, name, value)
    given = {name: int(value) if name in WHOLE else float(value) for name, value in learner.params.items()}
    return replace(DEFAULTS[learner.name], **given)  # type: ignore[arg-type]


def _check(learner: str, name: str, value: Any) -> None:
    if name not in BOUNDS:
        raise InputError(
            f"The learner {learner} has no parameter {name!r}.{did_you_mean(name, BOUNDS)} "
            f"It takes {', '.join(BOUNDS)}."
        )
    least, most = BOUNDS[name]
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if not is_number or not least <= value <= most or (name in WHOLE and value % 1):
        kind = "a whole number" if name in WHOLE else "a number"
        raise InputError(f"The parameter {name} must be {kind} from {least:,} to {most:,}, not {value!r}.")
