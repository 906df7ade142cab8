"""What a stored model must remember about its table to make the same inputs from new rows."""

from dataclasses import dataclass

from fullrobin.tables.inputs import Input
from fullrobin.tables.timeline import Timing


@dataclass(frozen=True)
class Encoding:
    """msgspec turns this to JSON and back."""

    target: str
    classes: tuple[str, ...]
    inputs: tuple[Input, ...]
    """In a forecast, the first is the target itself."""
    timing: Timing
    missing: tuple[str, ...] = ()
    decimal: str | None = None
    date_order: str | None = None
    """Like `decimal`, what the table was found to use. It settles what new rows leave in doubt."""
    headerless_columns: int | None = None
    """How many columns the table had, if it had no header."""
