"""Numbers, counts and lists of names, written for people."""

import math
from collections.abc import Callable, Sequence

from fullrobin.common.text import printable

LONGEST_NAME = 60


def number(value: float, digits: int = 5) -> str:
    """To that many significant digits, or to the last whole one. Only an unwieldy figure has an exponent."""
    if not 1e-9 <= abs(value) < 1e15:
        return f"{value:z.{digits}g}"
    written = f"{value:,.{max(digits - 1 - math.floor(math.log10(abs(value))), 0)}f}"
    return written.rstrip("0").rstrip(".") if "." in written else written


def change(share: float) -> str:
    """The size of a rise or a fall, as in "21%"."""
    size = abs(share)
    return percent(size, 1 if size < 0.0095 else 0) if size < 1 else f"{size:,.0%}"


def distinct_numbers(first: float, second: float, least: int = 5) -> tuple[str, str]:
    """Both, with as many digits as it takes to tell them apart."""
    digits = next((more for more in range(least, 10) if number(first, more) != number(second, more)), least)
    return number(first, digits), number(second, digits)


def signed_alike(column: Sequence[float | None]) -> Callable[[float], str]:
    """A way to write those figures with a sign, and all with the same number of decimals."""
    decimals = 2 - math.floor(math.log10(max(abs(figure or 0) for figure in column) or 1))
    form = f"+z,.{max(decimals, 0)}f" if -13 < decimals < 12 else "+.2e"
    return lambda figure: f"{figure:{form}}".replace("-", "\N{MINUS SIGN}")


def percent(share: float, decimals: int = 1) -> str:
    """Only none is 0% and only all is 100%."""
    if share in (0, 1):
        return f"{share:.0%}"
    step = 10.0 ** -(decimals + 2)
    if share < step / 2:
        return f"under {step:.{decimals}%}"
    if share >= 1 - step / 2:
        return f"over {1 - step:.{decimals}%}"
    return f"{share:.{decimals}%}"


def percent_range(interval: tuple[float, float]) -> str:
    """Rounded outwards, so that it promises no more than the interval does."""
    low, high = math.floor(round(interval[0] * 1000, 6)), math.ceil(round(interval[1] * 1000, 6))
    return f"{percent(low / 1000)} to {percent(high / 1000)}"


def span(interval: tuple[float, float] | None, digits: int = 3) -> str:
    return "" if interval is None else f"{number(interval[0], digits)} to {number(interval[1], digits)}"


def count(amount: int) -> str:
    return f"{amount:,}" if amount < 10**15 else f"{amount:.1e}"


def counted(amount: int, noun: str) -> str:
    """As in "1 row" and "1,200 rows"."""
    return f"{count(amount)} {noun}{'' if amount == 1 else 's'}"


def time_left(seconds: float) -> str:
    return f"about {duration(max(seconds, 0.1))} left"


def duration(seconds: float) -> str:
    if 0 < seconds < 0.05:
        return "under 0.1 s"
    if seconds < 9.95:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    if minutes < 60:
        return f"{minutes} min {rest} s" if minutes else f"{rest} s"
    return f"{minutes // 60:,} h {minutes % 60} min"


def shortened(text: str, most: int = LONGEST_NAME) -> str:
    """Printable, and without its middle if it is too long: like names tend to differ at their ends."""
    text = printable(text)
    if len(text) <= most:
        return text
    tail = (most - 3) // 2
    return f"{text[: most - 3 - tail]}...{text[-tail:]}"


def listed(names: Sequence[str], most: int = 5) -> str:
    """As in "a, b and c", or "a, b and 7 more"."""
    shown = list(names) if len(names) <= most + 1 else [*names[:most], f"{len(names) - most:,} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def named(names: Sequence[str], most: int = 5) -> str:
    """A list of the user's own names. One that would read as two is quoted."""
    shown = [shortened(name) for name in names[: most + 1]]
    if len(names) > 1:
        shown = [f'"{name}"' if ", " in name or " and " in name else name for name in shown]
    return listed(shown + list(names[most + 1 :]), most)
