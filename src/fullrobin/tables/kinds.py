"""What kind of thing a column holds, judged on a sample. Reading it as that kind then checks every cell."""

from collections.abc import Sequence
from typing import Literal, TypeAlias

import numpy as np

from fullrobin.common.arrays import Ints
from fullrobin.tables.categories import FLAGS
from fullrobin.tables.dates import is_clock, is_date
from fullrobin.tables.missing import is_missing, without_marked
from fullrobin.tables.names import fold
from fullrobin.tables.numbers import SAMPLE_ROWS, is_number
from fullrobin.tables.source import Cells, as_text
from fullrobin.tables.text import Text

Kind: TypeAlias = Literal["number", "flag", "date", "clock", "text", "empty"]


def kind_of(cells: Cells, rows: Ints, markers: Sequence[str]) -> Kind:
    sample = _present(cells, spread(rows, SAMPLE_ROWS), markers)
    if len(sample) < SAMPLE_ROWS / 10 and len(rows) > SAMPLE_ROWS:
        sample = _present(cells, rows, markers).head(SAMPLE_ROWS)
    if not len(sample):
        return "empty"
    spellings, codes = sample.distinct()
    distinct = Text.of(spellings)
    numbers = is_number(distinct)
    if numbers.all():
        return "date" if distinct.matches(r"^(19|20)\d{6}$").all() and is_date(distinct).all() else "number"
    # By the second test, a column of measurements is not taken for text because most were "not done".
    if numbers[codes].mean() > 0.5 or numbers.sum() > 2 * (~numbers).sum():
        return "number"
    if all(fold(spelling) in FLAGS for spelling in spellings):
        return "flag"
    if is_date(distinct)[codes].mean() > 0.5:
        return "date"
    return "clock" if is_clock(distinct)[codes].mean() > 0.5 else "text"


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
