"""How names of columns, groups and categories are compared, ordered, listed and quoted."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence

_INVISIBLE = dict.fromkeys([0, 0x200B, 0x200E, 0x200F, 0xFEFF])
_SINGLE_QUOTED = re.compile(r"'([^']*)'")


def tidy(name: str) -> str:
    """Without stray spaces, invisible characters or single quotes around it."""
    name = " ".join(unicodedata.normalize("NFC", name).translate(_INVISIBLE).split())
    quoted = _SINGLE_QUOTED.fullmatch(name)
    return quoted[1].strip() if quoted else name


def fold(name: str) -> str:
    """The same for two names that a reader would take to be the same."""
    return unicodedata.normalize("NFKC", tidy(name)).casefold()


def squeeze(name: str) -> str:
    """The same for `heart_disease`, `Heart Disease` and `# HeartDisease`."""
    return fold(name).removeprefix("#").replace(" ", "").replace("_", "") or name


_FORMS = (tidy, fold, squeeze)


class Names:
    """Known names, to be looked up however the user spelled them."""

    def __init__(self, known: Sequence[str]) -> None:
        self._positions: dict[tuple[object, str], list[int]] = {}
        for position, name in enumerate(known):
            for form in _FORMS:
                self._positions.setdefault((form, form(name)), []).append(position)

    def matching(self, wanted: str) -> list[int]:
        """The positions of those that match, by the strictest comparison that finds any."""
        return next(filter(None, (self._positions.get((form, form(wanted))) for form in _FORMS)), [])


def natural_key(name: str) -> tuple[list[str | tuple[int, str]], str]:
    """Sorts `site 2` before `Site 10`."""
    parts = re.split(r"([0-9]+)", fold(name))
    return [
        (len(part.lstrip("0")), part.lstrip("0")) if odd % 2 else part for odd, part in enumerate(parts)
    ], name


def split_list(typed: str | Sequence[str], is_known: Callable[[str], bool]) -> list[str]:
    """The items of `A,B`. A comma stays inside an item where that makes a known one."""
    if not isinstance(typed, str):
        return list(typed)
    pieces = typed.split(",")
    items = []
    while pieces:
        # Names seldom hold more commas than this, and a long list must stay quick.
        lengths = range(min(len(pieces), 6), 1, -1)
        length = next((count for count in lengths if is_known(",".join(pieces[:count]))), 1)
        items.append(",".join(pieces[:length]).strip())
        del pieces[:length]
    return [item for item in items if item]


def shown(text: str) -> str:
    """Quoted for a message: short, and with nothing that a terminal would act on."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listing(names: Iterable[str], most: int = 12) -> str:
    names = list(names)
    if len(names) <= most:
        return ", ".join(map(shown, names))
    return f"{listing(names[: most - 1])}, ... {shown(names[-1])}"
