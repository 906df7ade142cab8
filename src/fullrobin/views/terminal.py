"""What the terminal, if there is one, can show."""

import os
from typing import TextIO


def is_terminal(stream: TextIO) -> bool:
    """Whether the stream goes to a screen that understands escape codes."""
    return stream.isatty() and os.environ.get("TERM", "").lower() not in ("dumb", "unknown")


def has_colour() -> bool:
    return not os.environ.get("NO_COLOR")
