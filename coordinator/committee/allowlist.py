"""Which of a user's own learners a stored committee may run.

Predicting calls the learner that the folder names, with the folder's parameters, and the folder may be a
stranger's. So the learner must be a scikit-learn estimator, or be one that this user has trained a committee
with, or be allowed by name.
"""

import importlib
import re
import shlex
import sys
from collections.abc import Collection
from contextlib import suppress
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path

import msgspec
import platformdirs

from fullrobin.common.errors import InputError
from fullrobin.common.learners.program.command import is_among
from fullrobin.common.learners.registry import Learner
from fullrobin.common.packing import content_hash


def remember(learner: Learner) -> None:
    """Note that the user chose this learner. Where nothing can be written, they will be asked instead."""
    if not learner.registered:
        with suppress(OSError):
            note = _note_for(learner)
            note.parent.mkdir(parents=True, exist_ok=True)
            note.touch()


def check_trusted(learner: Learner, allowed_modules: Collection[str]) -> None:
    if learner.is_program:
        if is_among(learner.name, allowed_modules) or _note_for(learner).exists():
            return
        raise InputError(
            f"To predict, this committee runs a program with the parameters {learner.params!r}, and you have "
            f"not trained one with that here. If you trust it, add --allow {shlex.quote(learner.name)}."
        )
    module = learner.name.partition(":")[0]
    allowed = any(module == name or module.startswith(f"{name}.") for name in allowed_modules)
    if learner.registered or allowed or _is_sklearn_estimator(learner) or _note_for(learner).exists():
        return
    if _home(learner) is None:
        raise InputError(
            f"To predict, this committee runs {learner.name!r}, and the module {module!r} is not here. "
            "Run this in the folder that holds it, or add that folder to PYTHONPATH."
        )
    raise InputError(
        f"To predict, this committee runs the Python code {learner.name!r} with the parameters "
        f"{learner.params!r}, and you have not trained a committee with that here. "
        f"If you trust it, add --allow {module!r}."
    )


def _is_sklearn_estimator(learner: Learner) -> bool:
    module, _, name = learner.name.partition(":")
    if not re.fullmatch(r"sklearn\.[a-z][a-z_]*", module):
        return False
    try:
        from sklearn.base import BaseEstimator

        found = getattr(importlib.import_module(module), name, None)
    except ImportError as error:
        raise InputError(f"This committee needs {learner.name!r}, which cannot be had: {error}.") from error
    return isinstance(found, type) and issubclass(found, BaseEstimator)


def _note_for(learner: Learner) -> Path:
    """It depends on where the module is found, since another folder's `model.py` is other code."""
    key = content_hash(msgspec.json.encode([learner.name, learner.params, _home(learner)], order="sorted"))
    return platformdirs.user_state_path("fullrobin", appauthor=False) / "learners" / key


def _home(learner: Learner) -> str | None:
    """Where its package would be imported from, found without running it. Or where its command runs."""
    if learner.is_program:
        return str(Path.cwd().resolve())
    package = re.split(r"[.:]", learner.name)[0]
    found = PathFinder.find_spec(package, [str(Path.cwd()), *sys.path])
    if found is None and package.isidentifier() and package not in sys.modules:
        found = find_spec(package)  # An editable install is on no path.
    if found is None:
        return None
    return str(Path(next(iter(found.submodule_search_locations or []), found.origin or "")).resolve())
