"""Keeping users' text as text, wherever it ends up."""

import re
import unicodedata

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
