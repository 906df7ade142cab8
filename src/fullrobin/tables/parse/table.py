"""Typed columns by name. A column is typed only when asked for, so an unused one can do no harm.

Its kind is judged on a sample. Reading it as that kind then checks every cell.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Literal, TypeAlias

import numpy as np

from fullrobin.common.arrays import Floats, Ints
from fullrobin.common.errors import InputError
from fullrobin.tables.cells import BadCell, Cells, Declared, Source, Text, as_text, refuse, spelled
from fullrobin.tables.names import shown, split_list
from fullrobin.tables.options import Reading
from fullrobin.tables.parse.categories import Categories, categorise, label_key
from fullrobin.tables.parse.dates import Dates, clock_seconds, is_date, read_clocks, read_dates, with_format
from fullrobin.tables.parse.missing import is_missing, without_marked
from fullrobin.tables.parse.numbers import (
    SAMPLE_ROWS,
    decimal_mark,
    is_number,
    proven_mark,
    read_numbers,
    shared_unit,
    without_unit,
)
from fullrobin.tables.parse.plain import plain_numbers
from fullrobin.tables.parse.stamps import with_whole_years

Kind: TypeAlias = Literal["number", "date", "clock", "duration", "text", "empty"]

_MOST_GRADES = 12
_GRADES = (r"^\d+([A-Z]|th)$", r"^\d+( ?\+| ?(or )?more)?$")
"""A few labels such as 2D and 3D, or 1, 2 and 3+."""


_COUNTLESS = 2_000
_EARLIEST_DATE = 19_000_000
"""Of those that are written as eight digits."""
_LARGEST = 1e100
"""Squares and sums of squares must not overflow."""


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
    seconds = clock_seconds(distinct)
    if np.isnan(seconds)[codes].mean() < 0.5:
        return "duration" if distinct.matches(r"^(2[5-9]|[3-9]\d|\d{3,}):|day").any() else "clock"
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


class Table:
    """The rows of the main source, followed by those of a test source if there is one."""

    def __init__(self, sources: Sequence[Source], reading: Reading) -> None:
        self.sources = sources
        self.reading = reading
        self.main = sources[0]
        self.in_main = np.concatenate([np.full(len(one.row_numbers), one is self.main) for one in sources])
        self.row_numbers = np.concatenate([source.row_numbers for source in sources])
        self.decimal: str | None = None
        """The decimal mark last seen. Like `date_order`, it settles doubts in the sources that come after."""
        self.date_order: str | None = None
        self.marks: dict[tuple[Source, str], str] = {}
        """A column that was read with each decimal mark, in each source."""
        self._numbers: dict[str, Floats] = {}
        self._dates: dict[str, Dates] = {}
        self._categories: dict[tuple[str, object], Categories] = {}
        self._kinds: dict[tuple[str, int], Kind] = {}
        self.proven_in = cache(_proven_in)
        # Only a sheet has numbers as text, and other sources unpack a column only when it is asked for.
        self._plain_in = cache(lambda source: plain_numbers(source.columns) if source.is_sheet else {})

    def __len__(self) -> int:
        return len(self.in_main)

    def main_only(self) -> "Table":
        return self if len(self.sources) == 1 else Table([self.main], self.reading)

    def find(self, wanted: str) -> str:
        """A column's own name."""
        return self.main.names[self.main.position(wanted)]

    def find_all(self, typed: str | Sequence[str]) -> list[str]:
        return list(dict.fromkeys(map(self.find, split_list(typed, self.main.has))))

    def place(self, row: int) -> str:
        """Where the user will find a row."""
        return f"row {self.row_numbers[row]} of {self.sources[0 if self.in_main[row] else 1].title}"

    def cells(self, name: str) -> Cells:
        """A column of the main source, untyped."""
        return self.main.columns[self.main.position(name)]

    def is_categorical(self, name: str) -> bool:
        """Whether its source says so. Its numbers are then labels, though they may still tell the time."""
        cells = self.cells(name)
        return isinstance(cells, Declared) and not cells.is_scale

    def declared_order(self, name: str) -> tuple[str, ...]:
        cells = self.cells(name)
        return cells.order if isinstance(cells, Declared) else ()

    def plain(self, name: str, source: Source | None = None) -> Floats | None:
        """A column's numbers, if they need no reading. Default: in the main source."""
        source = source or self.main
        cells = source.columns[position := source.position(name)]
        if not isinstance(cells, Text):
            return cells
        if isinstance(cells, Declared):
            return cells.codes if cells.is_scale else None
        found = None if self.reading.decimal == "," else self._plain_in(source).get(position)
        return None if found is None else found[0]

    def kind(self, name: str, rows: Ints | None = None) -> Kind:
        """Judged on these rows of the main source, or on all of it."""
        rows = self.main.every_row if rows is None else rows
        key = name, hash(rows.tobytes())  # A comparison asks again for each of its sets of inputs.
        if key not in self._kinds:
            self._kinds[key] = self._kind(name, rows)
        return self._kinds[key]

    def _kind(self, name: str, rows: Ints) -> Kind:
        if (values := self.plain(name)) is not None:
            known = values[spread(rows, SAMPLE_ROWS)]
            if (np.abs(without_marked(known, self.reading.missing)) < _EARLIEST_DATE).any():
                return "number"
        sample = sample_of(self.cells(name), rows, self.reading.missing)
        kind = kind_of(sample)
        if kind == "text" and self.reading.date_format:
            return "date" if is_date(with_format(sample.head(1), self.reading.date_format))[0] else kind
        return kind

    def numbers(self, name: str) -> Floats:
        if name not in self._numbers:
            parts = [self._numbers_in(source, name) for source in self.sources]
            self._numbers[name] = np.concatenate(parts) if len(parts) > 1 else parts[0]
        return self._numbers[name]

    def _numbers_in(self, source: Source, name: str) -> Floats:
        markers = self.reading.missing
        with _cells_of(source, name) as cells:
            if isinstance(cells, Declared) and cells.codes is not None:
                values = cells.codes.copy()
            elif (plain := self.plain(name, source)) is not None:
                values = plain.copy()  # It may be the user's own array.
                if isinstance(cells, Text) and self._plain_in(source)[source.position(name)][1]:
                    self.decimal, self.marks[source, "."] = ".", name
            else:
                assert isinstance(cells, Text)
                if cells.head(SAMPLE_ROWS).as_floats() is None:
                    # Under a name such as "Change %", the sign only repeats the unit.
                    unit = shared_unit(sample_of(cells, source.every_row, markers))
                    cells = without_unit(cells, unit or ("%" if "%" in name else None))
                mark = self._decimal_mark(cells, source)
                self.decimal = mark or self.decimal
                self.marks |= {(source, mark): name} if mark else {}
                values = read_numbers(cells, mark or ".", markers)
            values += 0.0  # This turns -0 into 0.
            values = without_marked(values, markers)
            huge = (values > _LARGEST) | (values < -_LARGEST)
            refuse(huge, "which is too large to learn from. Correct it, or give it with --missing.")
            return values

    def _decimal_mark(self, text: Text, source: Source) -> str | None:
        def elsewhere() -> set[str]:
            return self.proven_in(source) or set(self.decimal or "")

        return self.reading.decimal or decimal_mark(text, elsewhere, source.separator)

    def dates(self, name: str) -> Dates:
        if name not in self._dates:
            parts = []
            for source in self.sources:
                with _cells_of(source, name) as cells:
                    text = with_whole_years(with_format(as_text(cells), self.reading.date_format))
                    if re.search("(?i)week|wk", name):  # Then 202012 is no December.
                        text = text.substitute(r"^(\d{4})[-/]?(\d\d)$", r"\1-W\2")
                    parts.append(
                        read_dates(text, self.reading.missing, self.reading.date_order, self.date_order)
                    )
                self.date_order = parts[-1].order or self.date_order
            days, seconds, zone, local = np.hstack(
                [(one.days, one.seconds, one.zone, one.local) for one in parts]
            )
            self._dates[name] = Dates(days, seconds, zone, local, parts[0].unit)
        return self._dates[name]

    def clocks(self, name: str) -> Floats:
        parts = []
        for source in self.sources:
            with _cells_of(source, name) as cells:
                parts.append(
                    read_clocks(cells, self.reading.missing) if isinstance(cells, Text) else cells * 3600
                )
        return np.concatenate(parts)

    def has_countless_labels(self, name: str, rows: Ints | None = None) -> bool:
        """Whether a sample shows far more than any limit. To sort and merge them all would be slow."""
        cells, rows = self.cells(name), spread(self.main.every_row if rows is None else rows, 2 * _COUNTLESS)
        sample = cells.take(rows) if isinstance(cells, Text) else as_text(cells[rows])
        return len(sample.distinct()[0]) > _COUNTLESS

    def count_spellings(self, name: str) -> int:
        cells = self.cells(name)
        return cells.count_distinct() if isinstance(cells, Text) else len(np.unique(cells))

    def categories(self, name: str, key: Callable[[str], str] = label_key) -> Categories:
        """Labels with the same `key` are one category."""
        if (name, key) not in self._categories:
            spellings: list[str] = []
            codes = []
            for source in self.sources:
                labels, positions = as_text(source.columns[source.position(name)]).distinct()
                codes.append(positions + len(spellings))
                spellings += self._respelled(Text.of(labels).trimmed(), source)
            self._categories[name, key] = categorise(
                spellings, np.concatenate(codes), self.reading.missing, key
            )
        return self._categories[name, key]

    def _respelled(self, labels: Text, source: Source) -> list[str]:
        """Numbers get one spelling, so 1990.0 is 1990, unless that would spoil codes like 007 or 1.10."""
        try:
            values = read_numbers(labels, self._decimal_mark(labels, source) or ".", self.reading.missing)
        except BadCell:
            return labels.tolist()
        fractions = values[np.isfinite(values) & (values != np.round(values))]
        are_codes = labels.where(~np.isnan(values)).matches(r"^0\d|^\d{16}|[^-+.,\deE]").any()
        if are_codes or len(np.unique(fractions)) < len(fractions):
            return labels.tolist()
        marked = without_marked(values, self.reading.missing)
        cells = zip(labels.tolist(), np.isnan(values).tolist(), marked.tolist(), strict=True)
        return [label if is_word else spelled(value) for label, is_word, value in cells]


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


def _proven_in(source: Source) -> set[str]:
    """The decimal marks that a source's columns prove."""
    marks = (proven_mark(cells.head(SAMPLE_ROWS)) for cells in source.columns if isinstance(cells, Text))
    return {mark for mark in marks if mark}
