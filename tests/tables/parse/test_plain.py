"""Reading many columns at once gives what reading each does."""

import numpy as np
import pytest

from fullrobin.common.errors import InputError
from fullrobin.tables.options import Reading
from fullrobin.tables.parse import plain
from fullrobin.tables.parse.table import Table
from fullrobin.tables.read.delimited import read_delimited

CELLS = [
    "1",
    "-2",
    "0",
    "1.5",
    "1.0",
    "1e-3",
    "1.234",
    "-0.125",
    "1,5",
    "1,234",
    "",
    "NA",
    "007",
    "20200131",
    "x",
]


def read(content):
    table, found = Table([read_delimited("t.csv", content, Reading(separator=";"), ["a"])], Reading()), []
    try:
        for name in "abc":
            kind = table.kind(name)
            found.append((kind, str(table.numbers(name)) if kind == "number" else None))
    except InputError as error:
        return str(error)
    return found, table.decimal


@pytest.mark.parametrize("first", range(0, 400, 100))
def test_both_ways_agree(first, monkeypatch):
    for seed in range(first, first + 100):
        random = np.random.default_rng(seed)
        columns = [random.choice(random.choice(CELLS, random.integers(1, 4)), 6) for _ in "abc"]
        content = "\n".join(
            ["a;b;c;d", *(";".join([*row, "5"]) for row in zip(*columns, strict=True))]
        ).encode()
        monkeypatch.setattr(plain, "LEAST_COLUMNS", 100)
        expected = read(content)
        monkeypatch.setattr(plain, "LEAST_COLUMNS", 1)
        assert read(content) == expected, content
