"""SPSS, Stata and SAS files, which ReadStat parses."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from fullrobin.common.errors import InputError
from fullrobin.tables.cells import Cells, Source, as_text, cells_of, check_size, declared, spelled
from fullrobin.tables.names import tidy

READERS = {
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".por": "read_por",
    ".dta": "read_dta",
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
}


def read_statistics(path: Path, encoding: str | None) -> Source:
    """The codes that the file declares missing are blank."""
    try:
        import pyreadstat
    except ImportError:
        raise InputError(
            f'{path.name} is a statistics file, which needs pyreadstat: pip install "fullrobin[stats]"'
        ) from None
    read = getattr(pyreadstat, READERS[path.suffix.lower()])
    options = {"output_format": "dict"} | ({"encoding": encoding} if encoding else {})
    try:
        _, about = read(str(path), metadataonly=True, **options)
        rows, width = about.number_rows or 0, about.number_columns
        check_size(path.name, rows, width, 8 * rows * width)
        columns, about = read(str(path), **options)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError, OverflowError) as error:
        raise InputError(
            f"{path.name} cannot be read as a {path.suffix} file. ReadStat says: {tidy(str(error))[:200]!r}"
        ) from None
    labels = about.variable_value_labels
    cells = [_labelled(cells_of(list(values)), labels.get(name, {})) for name, values in columns.items()]
    return Source(path.name, [*map(tidy, columns)], cells, np.arange(1, len(cells[0]) + 1 if cells else 1))


def _labelled(cells: Cells, labels: Mapping[Any, str]) -> Cells:
    """Categories, if each value has a label of its own. A scale with labels at its ends stays numbers."""
    if not labels:
        return cells
    in_order = sorted(labels, key=lambda code: (isinstance(code, str), code))
    names, (codes, places) = {spelled(code): labels[code] for code in in_order}, as_text(cells).distinct()
    used = [names.get(code, "").strip() for code in codes if code]
    if not all(used):
        return cells
    if len({name.casefold() for name in used}) < len(used):
        names = {code: f"{name} ({code})" for code, name in names.items()}
    shown = as_text(cells_of([names[code] if code else "" for code in codes]))
    return declared(shown.take(places), names.values())
