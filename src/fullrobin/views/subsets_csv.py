"""subsets.csv. It holds no times or host names, so it is the same on every back end."""

import csv
from itertools import compress
from typing import Any, TextIO

import numpy as np

from fullrobin.common.text import spreadsheet_text
from fullrobin.coordinator.findings.subsets import Subsets
from fullrobin.coordinator.search.verdicts import FAIL, PASS, UNKNOWN, Status

CHUNK = 16_384

_STATUS_TEXT = {status.value: status.name.lower() for status in Status}
_PASSED = {PASS: 1, FAIL: 0, UNKNOWN: None}


def subset_columns(subsets: Subsets, names: list[str], rows: slice = slice(None)) -> dict[str, list[Any]]:
    """Those rows by column, with None for an empty cell."""
    members = subsets.members(rows)
    digits = members.view(np.uint8) + np.uint8(ord("0"))
    errors = {"train_error": subsets.train_error[rows], "test_error": subsets.test_error[rows]}
    return {
        "vector": digits.view(f"S{len(names)}").ravel().astype(str).tolist(),
        "groups": [" | ".join(compress(names, row)) for row in members.tolist()],
        "size": subsets.sizes[rows].tolist(),
        "rows": (members @ subsets.group_rows).tolist(),
        "status": list(map(_STATUS_TEXT.get, subsets.status[rows].tolist())),
        "passed": list(map(_PASSED.get, subsets.passed[rows].tolist())),
        **{name: np.where(np.isnan(column), None, column).tolist() for name, column in errors.items()},  # type: ignore[call-overload]
    }


def write_subsets(file: TextIO, subsets: Subsets, names: list[str]) -> None:
    """A piece at a time, so that a million rows never stand in memory as text. Errors keep every digit."""
    safe_names = [spreadsheet_text(name) for name in names]
    writer = csv.writer(file, lineterminator="\n")
    for first in range(0, len(subsets), CHUNK):
        columns = subset_columns(subsets, safe_names, slice(first, first + CHUNK))
        if any(name.startswith(("-", "+")) for name in safe_names):  # A number alone, but not in a list.
            columns["groups"] = list(map(spreadsheet_text, columns["groups"]))
        if not first:
            writer.writerow(columns)
        writer.writerows(zip(*columns.values(), strict=True))
