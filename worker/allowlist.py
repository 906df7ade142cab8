"""Which learners a worker's owner lets coordinators run."""

from collections.abc import Iterable

from fullrobin.common.errors import InputError
from fullrobin.common.learners.registry import REGISTRY


def parse_allowed(given: Iterable[str]) -> tuple[str, ...]:
    names = tuple(name for text in given for name in text.replace(",", " ").split())
    for name in names:
        module, colon, attribute = name.partition(":")
        parts = [*module.split("."), *([attribute] if colon else [])]
        if not all(part.isidentifier() for part in parts) or module.endswith(".py"):
            raise InputError(
                f"--allow takes a module as Python imports it, such as sklearn.linear_model, not {name!r}."
            )
    return names


def objection_to(learner: str, allowed: tuple[str, ...]) -> str | None:
    """None for a built-in learner, one named in full, or one in a named module or package."""
    module = learner.partition(":")[0]
    if learner in REGISTRY or learner in allowed or any(_holds(name, module) for name in allowed):
        return None
    return f"it does not allow the learner {learner}. Start it with --allow {module}."


def _holds(package: str, module: str) -> bool:
    # Private modules are left out, since importing a __main__ runs a program.
    inside = module.startswith(f"{package}.") and "._" not in module.removeprefix(package)
    return module == package or inside
