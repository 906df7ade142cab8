"""Finding the column that says which rows are of one subject, when the user has named no groups.

A committee that resampled such rows one by one would be tested on near-copies of its training rows. A column
is taken for an identifier by its name, or because rows that share a value are alike in other columns. An
ordinary category has few values with many rows each. With a quantity such as age, rows of neighbouring values
are as alike as rows of the same one.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fullrobin.common.arrays import Bools, Floats, Ints
from fullrobin.common.errors import InputError
from fullrobin.common.limits import MAX_COMMITTEE_ROWS
from fullrobin.tables.design.inputs import has_fractions
from fullrobin.tables.design.naming import naming
from fullrobin.tables.design.roles import Columns
from fullrobin.tables.names import fold
from fullrobin.tables.parse.categories import Categories
from fullrobin.tables.parse.table import Table, spread

MOST_WITNESSES = 30
MOST_ROWS = 5_000
CONVINCING_Z, SUPPORTING_Z = 4.5, 3.0
"""The second is for a sign that counts only beside a convincing one."""
TRAIT, NAMED_TRAIT = 0.02, 0.2
"""A target is a subject's trait if less of its variance lies within one. A telling name allows more."""
FIXED = 0.002
"""A panel is meant to have the same subjects in every period, so only a fixed target counts."""
LEADING_COLUMNS = 30
"""Beyond so many inputs, only an identifier's name gets a column read for a leak. Wide tables stay quick."""
LEAST_SHARED = 0.05
"""Of the rows."""


@dataclass(frozen=True, eq=False)
class _Candidate:
    name: str
    codes: Ints
    """By row, from 0 in the order of the values. -1 where it has none."""
    values: Floats | list[str]

    @property
    def is_text(self) -> bool:
        return isinstance(self.values, list)

    @property
    def is_number(self) -> bool:
        return not self.is_text and len(self.values) > 0

    @property
    def is_measurement(self) -> bool:
        return not isinstance(self.values, list) and bool((self.values % 1).any())

    @property
    def is_numbering(self) -> bool:
        """Such as 1, 2, 3 or 110, 120, 130."""
        if isinstance(self.values, list) or self.is_measurement:
            return False
        steps = np.diff(self.values)
        return bool((steps == steps.min()).mean() >= 0.75)

    def has_digits(self, count: int) -> bool:
        if isinstance(self.values, list):
            return all(sum(map(str.isdigit, label)) >= count for label in self.values)
        return count == 1 or bool(self.values[0] >= 10 ** (count - 1))


def with_subjects(table: Table, columns: Columns, y: Floats) -> Columns:
    """The columns as they are, unless one of them identifies subjects that have several rows."""
    rows = np.flatnonzero(~np.isnan(y))
    if len(rows) > MAX_COMMITTEE_ROWS:  # It is about to be refused.
        return columns
    # Whichever of them are inputs, so that the choice of those cannot change the test.
    names = [
        name for name in table.main.names if name not in (columns.target, columns.weights, columns.baseline)
    ]
    readable = [one for name in names if (one := _read(table, name, rows))]
    witnesses = _Witnesses(readable, y[rows])
    found = [
        (naming(one.name).is_of_subjects, evidence, not one.is_measurement, one)
        for one in readable
        if (evidence := witnesses.evidence(one)) is not None
    ]
    if not found:
        return columns
    best = max(found, key=lambda each: each[:3])[3]
    # Where there is no true identifier, a subject's weight or age may stand in. It is still an input.
    is_label = best.is_text or best.is_numbering or _is_named(best)
    candidates = [name for name in columns.candidates if name != best.name or not is_label]
    return replace(
        columns, candidates=candidates, identifier=best.name, subjects=_subjects(best, rows, len(y))
    )


def shared_subjects(
    table: Table, columns: Columns, inputs: Sequence[str], rows: Ints, y: Floats, side: Ints, is_panel: bool
) -> list[str]:
    """Columns whose subjects lie on several sides of a split, with one target and telltale inputs.

    `y` and `side` are of those rows of the table. A crossed design is no leak: a subject's target varies.
    """
    found, witnesses, target = [], None, _ranked([np.unique(y, return_inverse=True)[1]], len(y))[:, 0]
    for name in table.main.names:
        is_named = naming(name).is_of_subjects
        is_likely = name in columns.candidates[:LEADING_COLUMNS] or is_named or naming(name).is_identifier
        if name == columns.target or not is_likely or not all(source.has(name) for source in table.sources):
            continue
        is_measured = table.kind(name) == "number" and has_fractions(table, name, table.main.every_row)
        if is_measured or not (one := _read(table, name, rows)):
            continue
        most = FIXED if is_panel else NAMED_TRAIT if is_named else TRAIT
        if _share_of_target_within(one.codes, side, target) > most:
            continue
        if witnesses is None:
            some = (inputs[place] for place in spread(np.arange(len(inputs)), MOST_WITNESSES))
            witnesses = _Witnesses(list(filter(None, (_read(table, each, rows) for each in some))), y)
        if witnesses.evidence(one) is not None and (
            (is_named and name in inputs) or witnesses.recognise(one)
        ):
            found.append(name)
    return found


def _share_of_target_within(codes: Ints, side: Ints, target: Floats) -> float:
    """Of its variance, between one subject's sides. 1 unless enough subjects show it beyond chance."""
    known, sides = codes >= 0, int(side.max()) + 1
    cells, cell = np.unique(codes[known] * sides + side[known], return_inverse=True)
    spans = np.bincount(cells // sides)[cells // sides] > 1
    if len(np.unique(cells[spans] // sides)) < 5 or spans[cell].sum() < LEAST_SHARED * len(codes):
        return 1.0
    means = np.bincount(cell, target[known]) / np.bincount(cell)
    subject = np.unique(cells[spans] // sides, return_inverse=True)[1]
    within, alike = _likeness(subject, means[spans, None], ordered=False, z=SUPPORTING_Z)
    return float(within[0]) if alike[0] else 1.0


class _Witnesses:
    """The columns in which the rows of one subject would be alike."""

    def __init__(self, inputs: list[_Candidate], y: Floats) -> None:
        numbers = [one for one in inputs if one.is_number]
        self._numbers = [numbers[position] for position in spread(np.arange(len(numbers)), MOST_WITNESSES)]
        self._inputs = _ranked([one.codes for one in self._numbers], len(y))
        self._target = _ranked([np.unique(y, return_inverse=True)[1]], len(y))

    def evidence(self, one: _Candidate) -> float | None:
        if len(one.values) == (one.codes >= 0).sum():
            return None
        some = _some_rows(one.codes)
        return _evidence(one, one.codes[some], self._others(one, some), self._target[some])

    def recognise(self, one: _Candidate) -> bool:
        """Whether some input is alike within its subjects."""
        some = _some_rows(one.codes)
        return bool(
            _likeness(
                np.unique(one.codes[some], return_inverse=True)[1], self._others(one, some), ordered=False
            )[1].any()
        )

    def _others(self, one: _Candidate, rows: Ints) -> Floats:
        return self._inputs[rows][:, [other.name != one.name for other in self._numbers]]


def _read(table: Table, name: str, rows: Ints) -> _Candidate | None:
    kind, named = table.kind(name), naming(name)
    if kind == "empty" or ((kind in ("date", "clock") or named.unit) and not named.is_of_subjects):
        return None
    try:
        if kind == "number":
            column = table.numbers(name)[rows]
            values, codes = np.unique(column, return_inverse=True)
            # Longer numbers have lost digits, and with them the difference between two subjects.
            if not (np.abs(values) >= 2**53).any():
                return _Candidate(name, np.where(np.isnan(column), -1, codes), values[~np.isnan(values)])
    except InputError:  # Labels such as 17 and 18b.
        pass
    labels = table.categories(name, fold).seen_in(rows)
    return _Candidate(name, labels.codes[rows], labels.names)


def _is_named(one: _Candidate) -> bool:
    return (naming(one.name).is_of_subjects or naming(one.name).is_identifier) and not one.is_measurement


def _some_rows(codes: Ints) -> Ints:
    """Enough to judge by: of a long table, some rows of each of some values that repeat."""
    present = np.flatnonzero(codes >= 0)
    if len(present) <= MOST_ROWS:
        return present
    rows = present[np.argsort(codes[present], kind="stable")]
    sizes = np.bincount(codes[rows])
    repeated = spread(np.flatnonzero(sizes > 1), MOST_ROWS // 10)
    place = np.arange(len(rows)) - (np.cumsum(sizes) - sizes)[codes[rows]]
    stride = sizes[codes[rows]] * len(repeated) // MOST_ROWS + 1
    return np.asarray(rows[np.isin(codes[rows], repeated) & (place % stride == 0)])


def _evidence(one: _Candidate, codes: Ints, inputs: Floats, target: Floats) -> float | None:
    """How strongly its rows cluster, or None if it is no identifier. It is given some of its rows."""
    sizes = np.bincount(one.codes[one.codes >= 0])
    count, rows = len(sizes), int(sizes.sum())
    named = _is_named(one) and count >= (3 if naming(one.name).is_of_subjects and one.has_digits(1) else 5)
    if not named and (count < 5 or sizes.max() > rows / 3):
        return None
    # What the inputs explain can hide a subject's own effect.
    rest = (
        target - inputs @ np.linalg.lstsq(inputs, target)[0] if len(codes) > 5 * inputs.shape[1] else target
    )
    witnesses = np.column_stack([inputs, target, rest / (rest.std() or 1)])
    within, alike = _likeness(np.unique(codes, return_inverse=True)[1], witnesses, ordered=not one.is_text)
    traits, same_target = alike[:-2], (alike & (within < 0.8))[-2:].any()

    def inputs_alike(most_within: float) -> bool:
        return bool(traits.size and (traits & (within[:-2] < most_within)).mean() >= 0.5)

    many = count >= 15 and count**2 >= rows if one.has_digits(1) else count >= 20 and count**2 >= 2 * rows
    if one.is_measurement:
        clusters = many and same_target and inputs_alike(0.2)
    elif many or (count >= 8 and one.has_digits(3)):
        clusters = same_target or inputs_alike(0.5)
    elif count >= 15 and one.has_digits(1) and len(traits) >= 3:
        clusters = inputs_alike(0.9)
    else:
        clusters = same_target and inputs_alike(0.2 if count >= 8 else 0.05)
    serial = one.is_text and one.has_digits(1) and count > max(rows / 2, 15)
    return float((count - rows) * np.log(within[:-1]).sum()) if named or clusters or serial else None


def _likeness(codes: Ints, witnesses: Floats, ordered: bool, z: float = CONVINCING_Z) -> tuple[Floats, Bools]:
    """By witness: the share of its variance that is left within a value, and whether that shows clusters."""
    sizes = np.bincount(codes)
    rows, count, firsts = len(codes), len(sizes), np.cumsum(sizes) - sizes
    deviation = witnesses.std(axis=0, ddof=1)
    grouped = witnesses[np.argsort(codes)] / np.where(deviation > 1e-6, deviation, np.inf)
    means = np.add.reduceat(grouped, firsts) / sizes[:, None]
    within = ((grouped - np.repeat(means, sizes, axis=0)) ** 2).sum(axis=0) / (rows - count)
    within = np.where(deviation > 1e-6, np.maximum(within, 1e-3), 1)
    # Where many rows tie anyhow, a perfect match says less.
    ties = [((np.unique(column, return_counts=True)[1] / rows) ** 2).sum() for column in witnesses.T]
    chance = np.sqrt(2 * (count - 1) / ((rows - count) * (rows + 1)))
    alike = _z(np.maximum(within, ties), chance) < -z
    if ordered:  # The means of a quantity change smoothly, and those of an identifier jump.
        steps, noise = np.diff(means, axis=0) ** 2, (1 / sizes[1:] + 1 / sizes[:-1])[:, None] * within
        alike &= _z((steps / noise).mean(axis=0), np.sqrt(3 / count + 2 / (rows - count))) > z
        alike &= (steps - noise).mean(axis=0) > 1 - within
    return within, alike


def _z(variance_ratio: Floats, deviation: float) -> Floats:
    """Wilson and Hilferty's normal form of an F test, for a ratio that is 1 by chance."""
    return np.asarray(3 * (np.cbrt(variance_ratio) - 1) / deviation)


def _ranked(columns: list[Ints], rows: int) -> Floats:
    """Rows by columns: standardised ranks, so that no outlier decides. A missing cell is at the middle."""
    ranked = np.zeros((rows, len(columns)))
    for position, codes in enumerate(columns):
        sizes = np.bincount(codes[codes >= 0])
        ranks = (np.cumsum(sizes) - sizes / 2 - sizes.sum() / 2)[codes[codes >= 0]]
        ranked[codes >= 0, position] = ranks / (ranks.std() or 1)
    return ranked


def _subjects(one: _Candidate, rows: Ints, size: int) -> Categories:
    """A row with no identifier is a subject of its own."""
    unknown = one.codes < 0
    codes = np.full(size, -1)
    codes[rows] = np.where(unknown, len(one.values) + np.cumsum(unknown) - 1, one.codes)
    known = one.values if isinstance(one.values, list) else [f"{value:.15g}" for value in one.values]
    return Categories([*known, *(f"unknown {number}" for number in range(1, unknown.sum() + 1))], codes)
