"""Errors that a user can act on. The command line prints their message alone and exits with 2."""

import difflib
from collections.abc import Iterable, Sequence
from numbers import Integral

LONGEST_REASON = 500


class FullrobinError(Exception):
    """A problem outside the program, whose message says what to do about it."""


class InputError(FullrobinError, ValueError):
    """The table, the options or the output folder cannot be used as given."""


class Malformed(ValueError):
    """What came off the wire or out of a store is not sound."""


def whole_number(what: str, count: object, least: int, most: int, why: str = "") -> int:
    """As a plain int, whichever kind of integer it came as."""
    if not isinstance(count, Integral) or not least <= int(count) <= most:
        raise InputError(f"{what} must be a whole number from {least} to {most:,}{why}, not {count!r}.")
    return int(count)


def one_of(what: str, name: object, known: Sequence[str]) -> None:
    if name not in known:
        raise InputError(
            f"There is no {what} {name!r}.{did_you_mean(str(name), known)} Choose from {', '.join(known)}."
        )


def did_you_mean(wanted: str, known: Iterable[str]) -> str:
    """A sentence offering the nearest known name, with a leading space, or nothing if none is near."""
    by_folded = {name.casefold(): name for name in known}
    nearest = difflib.get_close_matches(wanted.casefold(), by_folded, n=1, cutoff=0.5)
    return f" Did you mean {by_folded[nearest[0]]!r}?" if nearest else ""


def describe_failure(error: BaseException, ending: str = "") -> str:
    """Of the user's own code."""
    return (f"{type(error).__name__}: {error}"[: LONGEST_REASON - len(ending)] + ending)[:LONGEST_REASON]
