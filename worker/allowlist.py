"""Which learners and metrics a worker's owner lets coordinators run."""

import shlex
from collections.abc import Sequence

from fullrobin.common.errors import InputError
from fullrobin.common.learners.program.command import is_among, is_command, words_of
from fullrobin.common.learners.registry import REGISTRY


def parse_allowed(given: Sequence[str]) -> tuple[str, ...]:
    """Modules, several to a text, and then commands."""
    commands = tuple(text.strip() for text in given if is_command(text.strip()) and words_of(text.strip()))
    names = tuple(
        name for text in given if text.strip() not in commands for name in text.replace(",", " ").split()
    )
    for name in names:
        module, colon, attribute = name.partition(":")
        parts = [*module.split("."), *([attribute] if colon else [])]
        if not all(part.isidentifier() for part in parts) or module.endswith(".py"):
            raise InputError(
                f"--allow takes a module as Python imports it, such as sklearn.linear_model, not {name!r}."
            )
    return names + commands


def objection_to(learner: str, metric: str | None, allowed: tuple[str, ...]) -> str | None:
    """None if each is built in, named in full, or in a named module or package."""
    if is_command(learner) and not is_among(learner, allowed):
        return f"it does not allow that command. Start it with --allow {shlex.quote(learner)}."
    imported = None if learner in REGISTRY or is_command(learner) else learner
    for what, code in {"learner": imported, "metric": metric}.items():
        module = (code or "").partition(":")[0]
        if code is not None and code not in allowed and not any(_holds(name, module) for name in allowed):
            return f"it does not allow the {what} {code}. Start it with --allow {module}."
    return None


def _holds(package: str, module: str) -> bool:
    # Private modules are left out, since importing a __main__ runs a program.
    inside = module.startswith(f"{package}.") and "._" not in module.removeprefix(package)
    return module == package or inside
