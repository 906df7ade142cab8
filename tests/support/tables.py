"""Small tables written to files, and what the tables package makes of them."""

from dataclasses import fields

import numpy as np

from fullrobin.tables import Reading, Roles, round_robin_problem
from fullrobin.tables.cells import Source, Text
from fullrobin.tables.parse.table import Table


def written(folder, content, name="table.csv"):
    """`content` is bytes, text, or a dictionary of columns."""
    if isinstance(content, dict):
        rows = [content, *zip(*content.values(), strict=True)]
        content = "".join(",".join(map(str, row)) + "\n" for row in rows)
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def options(target="y", **given):
    """A Reading and Roles from one set of keywords."""
    reading = {field.name: given.pop(field.name) for field in fields(Reading) if field.name in given}
    return Reading(**reading), Roles(target, **given)


def problem(folder, content, name="table.csv", **given):
    return round_robin_problem(written(folder, content, name), *options(**given))


def one_column(*cells, separator=",", **reading):
    """A table whose only column, v, starts in row 2."""
    source = Source("table.csv", ["v"], [Text.of(cells)], np.arange(len(cells)) + 2, separator)
    return Table([source], Reading(**reading))


def assert_same(found, expected):
    """The same numbers to the last bit, and the same groups and classes."""
    for name in ("x", "y", "group", "latest"):
        np.testing.assert_array_equal(
            getattr(found.dataset, name), getattr(expected.dataset, name), strict=True
        )
    for name in ("groups", "test_groups", "classes"):
        assert getattr(found.labels, name) == getattr(expected.labels, name)
