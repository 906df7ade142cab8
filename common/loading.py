"""Importing what a user names as `module:callable`."""

import importlib
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from fullrobin.common.errors import InputError, describe_failure, did_you_mean


def names_code(name: str) -> bool:
    module, _, attribute = name.partition(":")
    return all(part.isidentifier() for part in [*module.split("."), attribute])


def load_callable(name: str, whose: str) -> Callable[..., Any]:
    """The current folder is searched first."""
    module_name, _, attribute = name.partition(":")
    if str(Path.cwd()) not in sys.path:
        sys.path.insert(0, str(Path.cwd()))
    try:
        with redirect_stdout(sys.stderr):
            module = importlib.import_module(module_name)
    except (Exception, SystemExit) as error:
        raise InputError(
            f"Cannot import {whose} module {module_name!r}: {describe_failure(error)}"
        ) from error
    found: Callable[..., Any] | None = getattr(module, attribute, None)
    if found is None or not callable(found):
        nearest = did_you_mean(attribute, (known for known, value in vars(module).items() if callable(value)))
        raise InputError(f"The module {module_name!r} has no callable {attribute!r}.{nearest}")
    return found
