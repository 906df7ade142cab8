"""What a user says about a table. Fields are named as the command line's options are."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal


@dataclass(frozen=True)
class Reading:
    """How to read the file."""

    missing: tuple[str, ...] = ()
    no_header: bool = False
    sheet: str | None = None
    date_order: Literal["dmy", "mdy"] | None = None
    decimal: Literal[".", ","] | None = None


@dataclass(frozen=True)
class Roles:
    """What its columns and groups are for. Lists are as typed: `A,B` or `1990..1992`."""

    target: str
    task: Literal["regression", "classification"] | None = None
    features: str | None = None
    drop: str | None = None
    group: str | None = None
    period: Literal["year", "half", "quarter", "month", "week"] | None = None
    blocks: int | None = None
    train: str | None = None
    test: str | None = None
    test_file: Path | None = None
    lags: int | None = None
    horizon: int | None = None
    time: str | None = None
    series: str | None = None
    every: Literal["week", "month"] | None = None
    changes: bool = False
