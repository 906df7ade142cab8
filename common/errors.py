"""Errors that a user can act on. The command line prints their message alone and exits with 2."""

import difflib
from collections.abc import Iterable


class FullrobinError(Exception):
    """A problem outside the program, whose message says what to do about it."""


class InputError(FullrobinError, ValueError):
    """The table, the options or the output folder cannot be used as given."""


def did_you_mean(wanted: str, known: Iterable[str]) -> str:
    """A sentence offering the nearest known name, with a leading space, or nothing if none is near."""
    by_folded = {name.casefold(): name for name in known}
    nearest = difflib.get_close_matches(wanted.casefold(), by_folded, n=1, cutoff=0.5)
    return f" Did you mean {by_folded[nearest[0]]!r}?" if nearest else ""
