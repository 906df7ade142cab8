"""Reading many columns of plain numbers at once. One at a time, 50,000 would take minutes."""

from collections.abc import Sequence

import numpy as np

from fullrobin.common.arrays import Floats
from fullrobin.tables.cells import Cells, Text

LEAST_COLUMNS = 100
CELLS_AT_ONCE = 1_000_000
_BLANKS = ("", "NA", "NaN", "nan")
_NUMBER = r"^-?(0|[1-9]\d{0,6})(\.\d+)?([eE][-+]?\d{1,2})?$"
"""Eight digits may be a date."""
_DOUBTFUL = r"^-?[1-9]\d{0,2}\.\d{3}$"


def plain_numbers(columns: Sequence[Cells]) -> dict[int, tuple[Floats, bool]]:
    """By position, the columns that can only be read one way, and whether each has a decimal point."""
    texts = [(position, cells) for position, cells in enumerate(columns) if type(cells) is Text]
    if len(texts) < LEAST_COLUMNS:
        return {}
    found: dict[int, tuple[Floats, bool]] = {}
    step = max(CELLS_AT_ONCE // len(columns[0]), 1)
    for first in range(0, len(texts), step):
        positions, some = zip(*texts[first : first + step], strict=True)
        cells = Text.joined(some)
        is_number, values = cells.matches(_NUMBER), np.full(len(cells), np.nan)
        values[is_number] = cells.where(is_number).as_floats()
        readable, doubtful, pointed, numbers = (
            each.reshape(len(some), -1)
            for each in (
                is_number | cells.among(_BLANKS),
                cells.matches(_DOUBTFUL),
                cells.matches(r"\."),
                values,
            )
        )
        # 1.234 may be thousands, unless another cell's point cannot be.
        has_point = np.asarray((pointed & ~doubtful).any(axis=1))
        is_plain = readable.all(axis=1) & (~doubtful.any(axis=1) | has_point)
        for place in np.flatnonzero(is_plain).tolist():
            found[positions[place]] = numbers[place], bool(has_point[place])
    return found
