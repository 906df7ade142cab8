"""The groups that --train or --test names: lists, ranges, and years that stand for their periods."""

import re
from collections.abc import Sequence

from fullrobin.common.arrays import Bools
from fullrobin.common.errors import InputError, did_you_mean
from fullrobin.tables.names import fold, listing, shown, split_list

Selection = str | Sequence[str]


def chosen_groups(selection: Selection, names: list[str], has_rows: Bools, option: str) -> set[int]:
    spans = _spans(names)
    chosen: set[int] = set()
    for item in split_list(selection, lambda item: _span(item, spans) is not None):
        span = _span(item, spans)
        if span is None:
            unknown = next((end for end in item.split("..") if end and _span(end, spans) is None), item)
            advice = "" if unknown.strip()[:1].isdigit() else did_you_mean(unknown, names)
            raise InputError(
                f"{option} names {shown(unknown.strip())}, which is not a group."
                + (advice or f" The groups are {listing(names, 6)}.")
            )
        if span[0] > span[1]:
            raise InputError(
                f"The range {shown(item)} in {option} runs backwards. The groups are {listing(names, 6)}."
            )
        members = {code for code in range(span[0], span[1] + 1) if has_rows[code]}
        if not members:
            raise InputError(f"{option} names {shown(item)}, but no row there has a target that can be used.")
        chosen |= members
    if not chosen:
        raise InputError(f"{option} names no group. The groups are {listing(names, 6)}.")
    return chosen


def _spans(names: list[str]) -> dict[str, tuple[int, int]]:
    """The first and last group that each word stands for. A year stands for all its periods."""
    spans: dict[str, tuple[int, int]] = {}
    for code, name in enumerate(names):
        if year := re.fullmatch(r"(\d{4})(?:[HQ]\d|-W?\d\d|-\d\d-\d\d)", name):
            spans[year[1]] = (spans.get(year[1], (code,))[0], code)
    for key in (_number_key, fold):
        spans |= {key(name): (code, code) for code, name in enumerate(names)}
    return spans


def _number_key(name: str) -> str:
    """The same for 7, 07 and 7.0."""
    return re.sub(r"^0*(\d+?)(\.0*)?$", r"\1", fold(name))


def _span(item: str, spans: dict[str, tuple[int, int]]) -> tuple[int, int] | None:
    """What a name or a range stands for. A name that holds `..` is a name first."""

    def lookup(name: str) -> tuple[int, int] | None:
        return spans.get(fold(name)) or spans.get(_number_key(name))

    if whole := lookup(item):
        return whole
    for dots in re.finditer(r"(?=\.\.)", item):
        first, last = lookup(item[: dots.start()]), lookup(item[dots.start() + 2 :])
        if first and last:
            return first[0], last[1]
    return None
