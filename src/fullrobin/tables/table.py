"""Typed columns by name. A column is typed only when asked for, so an unused one can do no harm."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache

import numpy as np

from fullrobin.common.arrays import Floats, Ints
from fullrobin.common.errors import InputError
from fullrobin.tables.categories import Categories, categorise, label_key
from fullrobin.tables.dates import Dates, read_clocks, read_dates
from fullrobin.tables.kinds import Kind, kind_of
from fullrobin.tables.missing import without_marked
from fullrobin.tables.names import shown, split_list, squeeze
from fullrobin.tables.numbers import SAMPLE_ROWS, decimal_mark, proven_mark, read_numbers
from fullrobin.tables.options import Reading
from fullrobin.tables.source import BadCell, Cells, Source, as_text, spelled
from fullrobin.tables.text import Text

_LARGEST = 1e100
"""Squares and sums of squares must not overflow."""


class Table:
    """The rows of the main source, followed by those of a test source if there is one."""

    def __init__(self, sources: Sequence[Source], reading: Reading) -> None:
        self.sources = sources
        self.reading = reading
        self.main = sources[0]
        self.in_main = np.arange(sum(len(source.row_numbers) for source in sources)) < len(
            self.main.row_numbers
        )
        self.decimal: str | None = None
        """The decimal mark last seen. Like `date_order`, it settles doubts in the sources that come after."""
        self.date_order: str | None = None
        self._numbers: dict[str, Floats] = {}
        self._dates: dict[str, Dates] = {}
        self._proven_in = cache(_proven_in)

    def __len__(self) -> int:
        return len(self.in_main)

    def main_only(self) -> "Table":
        return self if len(self.sources) == 1 else Table([self.main], self.reading)

    def find(self, wanted: str) -> str:
        """A column's own name."""
        return self.main.names[self.main.position(wanted)]

    def find_all(self, typed: str | Sequence[str]) -> list[str]:
        known = {squeeze(name) for name in self.main.names}
        return list(dict.fromkeys(map(self.find, split_list(typed, lambda name: squeeze(name) in known))))

    def place(self, row: int) -> str:
        """Where the user will find a row."""
        if self.in_main[row]:
            return f"row {self.main.row_numbers[row]} of {self.main.title}"
        return (
            f"row {self.sources[1].row_numbers[row - len(self.main.row_numbers)]} of {self.sources[1].title}"
        )

    def cells(self, name: str) -> Cells:
        """A column of the main source, untyped."""
        return self.main.columns[self.main.position(name)]

    def kind(self, name: str, rows: Ints | None = None) -> Kind:
        """Judged on these rows of the main source, or on all of it."""
        rows = np.flatnonzero(self.in_main) if rows is None else rows
        return kind_of(self.cells(name), rows, self.reading.missing)

    def numbers(self, name: str) -> Floats:
        if name not in self._numbers:
            self._numbers[name] = np.concatenate([self._numbers_in(source, name) for source in self.sources])
        return self._numbers[name]

    def _numbers_in(self, source: Source, name: str) -> Floats:
        with _cells_of(source, name) as cells:
            if isinstance(cells, Text):
                mark = self.reading.decimal or decimal_mark(
                    cells, lambda: self._proven_in(source) or self.decimal, source.separator
                )
                self.decimal = mark or self.decimal
                cells = read_numbers(cells, mark or ".", self.reading.missing)
            values = without_marked(cells, self.reading.missing) + 0.0  # Adding turns -0 into 0.
            huge = np.abs(values) > _LARGEST
            if huge.any():
                raise BadCell(
                    int(huge.argmax()),
                    "which is too large to learn from. Correct it, or give it with --missing.",
                )
            return values

    def dates(self, name: str) -> Dates:
        if name not in self._dates:
            parts = []
            for source in self.sources:
                with _cells_of(source, name) as cells:
                    parts.append(
                        read_dates(
                            as_text(cells), self.reading.missing, self.reading.date_order, self.date_order
                        )
                    )
                self.date_order = parts[-1].order or self.date_order
            days, seconds = np.hstack([(part.days, part.seconds) for part in parts])
            self._dates[name] = Dates(days, seconds, parts[0].unit)
        return self._dates[name]

    def clocks(self, name: str) -> Floats:
        parts = []
        for source in self.sources:
            with _cells_of(source, name) as cells:
                parts.append(read_clocks(as_text(cells), self.reading.missing))
        return np.concatenate(parts)

    def categories(self, name: str, key: Callable[[str], str] = label_key) -> Categories:
        spellings: list[str] = []
        codes = []
        for source in self.sources:
            labels, positions = self._labels_in(source, name)
            codes.append(positions + len(spellings))
            spellings += labels
        return categorise(spellings, np.concatenate(codes), self.reading.missing, key)

    def _labels_in(self, source: Source, name: str) -> tuple[list[str], Ints]:
        """Numbers get one spelling, so that 1990.0 is 1990, unless that would spoil codes such as 007 or 1.10."""
        text = as_text(source.columns[source.position(name)]).trimmed()
        labels, codes = text.distinct()
        distinct = Text.of(labels)
        if distinct.matches(r"^0\d|^\d{16}").any():
            return labels, codes
        try:
            mark = self.reading.decimal or decimal_mark(
                distinct, lambda: self._proven_in(source), source.separator
            )
            values = without_marked(
                read_numbers(distinct, mark or ".", self.reading.missing), self.reading.missing
            )
        except BadCell:
            return labels, codes
        fractions = values[np.isfinite(values) & (values != np.round(values))]
        decorated = distinct.where(~np.isnan(values)).matches(r"[^-+.,\deE]").any()
        if decorated or np.isnan(values).all() or len(np.unique(fractions)) < len(fractions):
            return labels, codes
        return [spelled(value) for value in values.tolist()], codes


@contextmanager
def _cells_of(source: Source, name: str) -> Iterator[Cells]:
    """A column's cells. A BadCell raised meanwhile becomes a message that says where it is."""
    position = source.position(name)
    cells = source.columns[position]
    try:
        yield cells
    except BadCell as bad:
        raise InputError(
            f"Column {shown(source.names[position])} has {shown(spelled(cells[bad.row]).strip())} "
            f"in row {source.row_numbers[bad.row]} of {source.title}, {bad.complaint}"
        ) from None


def _proven_in(source: Source) -> str | None:
    """The decimal mark on which all of a source's columns that prove one agree."""
    marks = {proven_mark(cells.head(SAMPLE_ROWS)) for cells in source.columns if isinstance(cells, Text)} - {
        None
    }
    return marks.pop() if len(marks) == 1 else None
