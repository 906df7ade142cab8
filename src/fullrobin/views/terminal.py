"""What the terminal, if there is one, can show."""

import os
import textwrap
from typing import TextIO

from fullrobin.common.text import printable


def is_terminal(stream: TextIO | None) -> bool:
    """Whether the stream goes to a screen that understands escape codes."""
    if stream is None:  # It was closed before the command began.
        return False
    return stream.isatty() and os.environ.get("TERM", "").lower() not in ("dumb", "unknown")


def has_colour() -> bool:
    return not os.environ.get("NO_COLOR")


def wrapped(text: str, width: int) -> list[str]:
    # A path or a name that is split over two lines cannot be copied.
    return textwrap.wrap(printable(text), max(width, 20), break_long_words=False, break_on_hyphens=False)
