"""Which learners and metrics a worker's owner lets coordinators run."""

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


def objection_to(learner: str, metric: str | None, allowed: tuple[str, ...]) -> str | None:
    """None if each is built in, named in full, or in a named module or package."""
    for what, code in {"learner": None if learner in REGISTRY else learner, "metric": metric}.items():
        module = (code or "").partition(":")[0]
        if code is not None and code not in allowed and not any(_holds(name, module) for name in allowed):
            return f"it does not allow the {what} {code}. Start it with --allow {module}."
    return None


def _holds(package: str, module: str) -> bool:
    # Private modules are left out, since importing a __main__ runs a program.
    inside = module.startswith(f"{package}.") and "._" not in module.removeprefix(package)
    return module == package or inside
