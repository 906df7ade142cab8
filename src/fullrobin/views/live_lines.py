"""What the live view is made of: lines of styled text, and the styles."""

from typing import TypeAlias

Span: TypeAlias = tuple[str, str]
"""Some text and its style, in rich's words."""
Line: TypeAlias = list[Span]

# Both can be read on light and dark backgrounds, and by the colour-blind.
BLUE, ORANGE = "color(33)", "color(208)"
ALARM = "bold magenta"

ASCII_STAND_INS = str.maketrans("■□▼▽·━─", "#oxv.=-")
