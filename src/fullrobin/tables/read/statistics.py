"""SPSS, Stata and SAS files, which ReadStat parses."""

import codecs
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from fullrobin.common.errors import InputError
from fullrobin.tables.cells import Cells, Source, Text, as_text, cells_of, check_size, declared, spelled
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
    options = {"output_format": "dict"}
    try:
        if encoding and read is not pyreadstat.read_por:
            options["encoding"] = codecs.lookup(encoding).name
        _, about = read(str(path), metadataonly=True, **options)
        rows, width = about.number_rows or 0, about.number_columns
        check_size(path.name, rows, width, 8 * rows * width)
        columns, about = read(str(path), **options)
    except (
        pyreadstat.ReadstatError,
        pyreadstat.PyreadstatError,
        LookupError,
        UnicodeError,
        OverflowError,
    ) as error:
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
    names = {spelled(code): tidy(labels[code]) for code in in_order if tidy(labels[code])}
    codes, places = as_text(cells).distinct()
    if len({name.casefold() for name in names.values()}) < len(names):
        names = {code: f"{name} ({code})" for code, name in names.items()}
    column = declared(Text.of(names.get(code, code) for code in codes).take(places), names.values())
    if not isinstance(cells, Text):
        # Both are kept, since new rows must be read as the training's were.
        column.codes, column.is_scale = cells, any(code and code not in names for code in codes)
    return column
