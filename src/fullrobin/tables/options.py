"""What a user says about a table. Fields are named as the command line's options are."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal


@dataclass(frozen=True)
class Reading:
    """How to read the file."""

    missing: tuple[str, ...] = ()
    no_header: bool = False
    sheet: str | None = None
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    decimal: Literal[".", ","] | None = None
    separator: str | None = None
    encoding: str | None = None


@dataclass(frozen=True)
class Roles:
    """What its columns and groups are for. Lists are as typed: `A,B` or `1990..1992`, or already split."""

    target: str
    task: Literal["regression", "classification"] | None = None
    features: str | Sequence[str] | None = None
    drop: str | Sequence[str] | None = None
    group: str | None = None
    period: Literal["year", "half", "quarter", "month", "week"] | None = None
    blocks: int | None = None
    train: str | Sequence[str] | None = None
    test: str | Sequence[str] | None = None
    test_file: Path | None = None
    lags: int | None = None
    horizon: int | None = None
    time: str | Sequence[str] | None = None
    series: str | None = None
    every: Literal["week", "month"] | None = None
    changes: bool = False
