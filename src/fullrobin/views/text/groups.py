"""What groups are called. A bare label takes its column's name: "store 7"."""

import re
from collections.abc import Sequence

from fullrobin.common.dataset import IN_TIME
from fullrobin.coordinator.engine.about import About
from fullrobin.views.wording import counted, named, shortened


def part(about: About) -> str:
    """What subsets are made of."""
    return "fold" if about.folds else "group"


def _noun(about: About, label: str) -> str:
    """With a space after it. Empty for a label that speaks for itself."""
    are_no_times = any(each.role == "groups" and each.choice != IN_TIME for each in about.decisions)
    is_year = re.fullmatch(r"(1[7-9]|20)\d\d", label) and not are_no_times
    if is_year or not re.fullmatch(r"-?\d+(\.\d+)?|[^\W\d]", label):
        return ""
    column = about.grouped_by[0] if len(about.grouped_by) == 1 else ""
    noun = re.sub(r"^c\d+$|(?i:[\W_]+(id|no|nr)?)$|(?<=[a-z])(ID|Id|NR)$", "", column)
    return f"{shortened(noun, 24) or 'group'} "


def group_name(about: About, label: str) -> str:
    return _noun(about, label) + shortened(label)


def groups_named(about: About, labels: Sequence[str], most: int = 5) -> str:
    return _noun(about, labels[0]) + named(labels, most) if labels else ""


def groups_words(about: About, groups: int) -> str:
    by = f" by {named(about.grouped_by)}" if about.grouped_by not in ([], ["group"]) else ""
    return counted(about.dealt_groups or groups, "group") + by


def periods_words(about: About, tested: list[str]) -> str:
    ends = (group_name(about, label) for label in tested[:1] + tested[-1:])
    return " to ".join(dict.fromkeys(ends)) or "the later half"
