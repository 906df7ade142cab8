"""What a user says about a table. Fields are named as the command line's options are."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, get_args

from fullrobin.common.errors import InputError, one_of, whole_number
from fullrobin.common.limits import MAX_LAGS, MAX_ROWS

DateOrder = Literal["dmy", "mdy", "ymd"]
DecimalMark = Literal[".", ","]
Task = Literal["regression", "classification"]
Period = Literal["year", "half", "quarter", "month", "week"]
Step = Literal["week", "month"]

CHOICES: dict[str, tuple[str, ...]] = {
    "date_order": get_args(DateOrder),
    "decimal": get_args(DecimalMark),
    "task": get_args(Task),
    "period": get_args(Period),
    "every": get_args(Step),
}
_RANGES = {"lags": (1, MAX_LAGS), "horizon": (1, MAX_ROWS), "blocks": (2, MAX_ROWS)}
_NEEDS = dict.fromkeys(("period", "order"), "group")
_NEEDS |= dict.fromkeys(("horizon", "changes", "levels", "known"), "lags")


@dataclass(frozen=True)
class Reading:
    """How to read the file."""

    missing: tuple[str, ...] = ()
    no_header: bool = False
    sheet: str | None = None
    date_order: DateOrder | None = None
    decimal: DecimalMark | None = None
    separator: str | None = None
    encoding: str | None = None
    date_format: str | None = None


@dataclass(frozen=True)
class Roles:
    """What its columns and groups are for. Lists are as typed: `A,B` or `1990..1992`, or already split."""

    target: str
    task: Task | None = None
    features: str | Sequence[str] | None = None
    drop: str | Sequence[str] | None = None
    group: str | Sequence[str] | None = None
    period: Period | None = None
    order: str | Sequence[str] | None = None
    blocks: int | None = None
    train: str | Sequence[str] | None = None
    test: str | Sequence[str] | None = None
    test_file: Path | None = None
    lags: int | None = None
    horizon: int | None = None
    time: str | Sequence[str] | None = None
    series: str | None = None
    every: Step | None = None
    changes: bool = False
    real: tuple[str, ...] = ()
    vouch: str | Sequence[str] | None = None
    weights: str | None = None
    baseline: str | None = None
    event: str | Sequence[str] | None = None
    known: str | Sequence[str] | None = None
    levels: bool = False
    independent_rows: bool = False
    """These two keep a committee from differencing a forecast, and from looking for repeated subjects."""


def check_options(reading: Reading, roles: Roles, *, committee: bool, test_source: bool) -> None:
    """What can be refused before any reading."""
    if committee and (test_source or roles.test is not None):
        raise InputError(
            "A committee is tested on the rows that its members leave out, so it takes no --test."
        )
    if test_source and roles.test is not None:
        raise InputError("--test and --test-file both say what to test on. Give one of them.")
    if not (committee or roles.group or roles.blocks):
        raise InputError("Say what the groups are: a column with --group, or a number of --blocks of rows.")
    _check_given(reading, roles, _NEEDS)


def check_judging(reading: Reading, roles: Roles) -> None:
    """Predictions that were made elsewhere have no lags, and their horizon may be 0."""
    _check_given(reading, replace(roles, horizon=roles.horizon or None), ["period", "order"])


def _check_given(reading: Reading, roles: Roles, dependent: Iterable[str]) -> None:
    given = vars(reading) | vars(roles)
    if roles.event is not None and roles.task == "regression":
        raise InputError("--event names a class, so it does not go with --task regression.")
    for option, choices in CHOICES.items():
        if given[option] is not None:
            one_of(f"--{option.replace('_', '-')}", given[option], choices)
    for option, (least, most) in _RANGES.items():
        if given[option] is not None:
            whole_number(f"--{option}", given[option], least, most)
    if reading.date_format is not None:
        _check_date_format(reading.date_format)
    for option in dependent:
        if given[option] and not given[needed := _NEEDS[option]]:
            raise InputError(f"--{option} works only with --{needed}. Add that, or leave --{option} out.")


def _check_date_format(date_format: str) -> None:
    """strptime would put every date in 1900, or on the first of January."""
    codes = set(re.findall("%(.)", date_format))
    if (
        codes.isdisjoint("YyGs")
        or (codes & set("UWV") and codes.isdisjoint("aAwu"))
        or len(codes) < date_format.count("%")
    ):
        raise InputError(
            "--date-format needs a year, a weekday with any week, and each code once, as in %d.%m.%Y. "
            "For seconds since 1970, give %s."
        )
