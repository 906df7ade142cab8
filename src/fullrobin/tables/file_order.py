"""With no time given, lags follow the file's order. This refuses a file that shows it to be another."""

import re

import numpy as np

from fullrobin.common.errors import InputError
from fullrobin.tables.columns import Columns
from fullrobin.tables.names import shown
from fullrobin.tables.table import Table
from fullrobin.tables.timeline import Timeline

_YEAR = re.compile(r"(?i)year|yr")
_TIME = re.compile(r"(?i)quarter|month|week|day|date|hour|time([ _]?stamp)?|period|step|t")


def check_file_order(table: Table, columns: Columns, timeline: Timeline) -> None:
    main = table.main_only()
    following = np.flatnonzero((timeline.depth > 0) & table.in_main[timeline.rows])
    rows, before = timeline.rows[following], timeline.rows[following - 1]
    for name in main.main.names:
        telling = name == columns.group or _YEAR.fullmatch(name) or _TIME.fullmatch(name)
        if not telling or name == columns.target or main.kind(name) != "number":
            continue
        try:
            values = main.numbers(name)
        except InputError:  # The job does not need this column to be numbers.
            continue
        steps = values[rows] - values[before]
        # Months and days start again, and subjects come in any order. Years only go forwards.
        if (steps < 0).any() and (_YEAR.fullmatch(name) or not (steps > 0).any()):
            raise InputError(
                f"Column {shown(name)} runs backwards in {table.place(rows[(steps < 0).argmax()])}, so the "
                "rows may be newest first, or of several series. Give --time, and for a panel --series."
            )
