"""What kind of thing a column holds, judged on a sample. Reading it as that kind then checks every cell."""

import re
from collections.abc import Sequence
from typing import Literal, TypeAlias

import numpy as np

from fullrobin.common.arrays import Ints
from fullrobin.tables.dates import is_clock, is_date
from fullrobin.tables.missing import is_missing, without_marked
from fullrobin.tables.numbers import SAMPLE_ROWS, is_number, shared_unit
from fullrobin.tables.source import Cells, as_text
from fullrobin.tables.text import Text

Kind: TypeAlias = Literal["number", "date", "clock", "text", "empty"]

_MOST_GRADES = 12
_GRADES = (r"^\d+([A-Z]|th)$", r"^\d+( ?\+| ?(or )?more)?$")
"""A few labels such as 2D and 3D, or 1, 2 and 3+."""


def kind_of(sample: Text) -> Kind:
    if not len(sample):
        return "empty"
    spellings, codes = sample.distinct()
    distinct = Text.of(spellings)
    numbers = is_number(distinct)
    if numbers.all():
        compact_dates = all(len(spelling) == 8 and spelling[:2] in ("19", "20") for spelling in spellings)
        return "date" if compact_dates and is_date(distinct).all() else "number"
    if _are_grades(distinct) or all(map(_is_season, spellings)):
        return "text"
    # By the second test, a column of measurements is not taken for text because most were "not done".
    if numbers[codes].mean() > 0.5 or numbers.sum() > 2 * (~numbers).sum():
        return "number"
    if is_date(distinct)[codes].mean() > 0.5:
        return "date"
    if is_clock(distinct)[codes].mean() > 0.5:
        return "clock"
    return "number" if shared_unit(distinct) else "text"


def _are_grades(distinct: Text) -> bool:
    return len(distinct) <= _MOST_GRADES and any(distinct.matches(pattern).all() for pattern in _GRADES)


def _is_season(spelling: str) -> bool:
    """Such as 2011-12, which would otherwise be a December."""
    years = re.fullmatch(r"\d\d(\d\d)[-/](\d\d)", spelling)
    return bool(years and (int(years[1]) + 1) % 100 == int(years[2]))


def sample_of(cells: Cells, rows: Ints, markers: Sequence[str]) -> Text:
    """Some of the cells in these rows that are not missing."""
    sample = _present(cells, spread(rows, SAMPLE_ROWS), markers)
    if len(sample) < SAMPLE_ROWS / 10 and len(rows) > SAMPLE_ROWS:
        return _present(cells, rows, markers).head(SAMPLE_ROWS)
    return sample


def spread(rows: Ints, count: int) -> Ints:
    """At most `count` of the rows, from all over the table and with no stride that could match a cycle."""
    if len(rows) <= count:
        return rows
    golden = (np.arange(count) * 0.6180339887498949) % 1
    return rows[((np.arange(count) + golden) * (len(rows) / count)).astype(np.int64)]


def _present(cells: Cells, rows: Ints, markers: Sequence[str]) -> Text:
    text = (
        cells.take(rows).trimmed()
        if isinstance(cells, Text)
        else as_text(without_marked(cells[rows], markers))
    )
    return text.where(~is_missing(text, markers))
