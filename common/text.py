"""Keeping users' text as text, wherever it ends up."""

import json
import os
import re
import shlex
import subprocess
import sys
import unicodedata
from collections.abc import Sequence
from typing import Any

_FORMULA_STARTS = ("=", "+", "-", "@")


def printable(text: str) -> str:
    """With control characters spelt out, so that a name cannot steer a terminal."""
    if text.isprintable():
        return text
    return "".join(ascii(char)[1:-1] if unicodedata.category(char)[0] == "C" else char for char in text)


def spreadsheet_text(text: str) -> str:
    """Printable, and with an apostrophe before what a spreadsheet would run as a formula."""
    text = printable(text)
    # A name such as -1 is no formula, and has to match the user's own column.
    is_formula = text.lstrip().startswith(_FORMULA_STARTS) and not re.fullmatch(r"[-+]?[\d.]+", text)
    return f"'{text}" if is_formula else text


def command_line(arguments: Sequence[str] | None = None) -> str:
    """A fullrobin command, this one by default, quoted for this system's shell."""
    words = ["fullrobin", *(sys.argv[1:] if arguments is None else arguments)]
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


def typed_value(text: str) -> Any:
    """A learner's parameter as it was typed: JSON, or else text."""
    # As text, Python's False would count as true.
    spelt_as_json = {"True": "true", "False": "false", "None": "null"}.get(text, text)
    try:
        return json.loads(spelt_as_json, parse_constant=str)
    except ValueError:
        return text
