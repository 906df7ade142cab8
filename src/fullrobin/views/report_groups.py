"""The report's sections that name groups: what each is worth, and which sets of them suffice."""

import math
from collections.abc import Callable
from itertools import accumulate
from operator import attrgetter

from markupsafe import Markup

from fullrobin.coordinator.inference import Interval
from fullrobin.coordinator.roundrobin.findings.summary import GroupValue, Summary
from fullrobin.views.markup import element, figure_cell, folded, joined, note, paragraph, section, table
from fullrobin.views.wording import count, counted, percent, shortened

MOST_GROUPS_UNFOLDED = 24
SETS_UNFOLDED, MOST_SETS = 6, 60
FEW_NAMES, MOST_LETTERS_IN_A_SET = 5, 240

MEASURES = {
    "banzhaf": (
        "Average gain",
        "the fall in error when the group joins a subset, averaged over all subsets (its Banzhaf value)",
    ),
    "hurts_share": ("Hurts", "the share of subsets whose error rises when the group joins"),
    "shapley": ("Shapley", "the same fall with every size weighted alike, which tiny subsets can sway"),
    "leave_one_out": ("Added last", "the fall in error when it joins all the other groups (leave-one-out)"),
}


def group_values(summary: Summary) -> Markup:
    title, values = "Which groups help, and which hurt?", summary.group_values
    known = [name for name in MEASURES if any(getattr(value, name) is not None for value in values)]
    lead = next((name for name in known if name != "hurts_share"), None)
    if not lead:
        why = "A group's value needs measured errors with and without it, and this run has too few of them."
        if summary.testing == "complement":
            why = "This run cannot tell, since a group that joins a subset also leaves its test rows."
        return section("groups", title, paragraph(why))
    ranked = [value for value in values if getattr(value, lead) is not None]
    ranked.sort(key=attrgetter(lead), reverse=True)
    unranked = len(values) - len(ranked)
    bar = _bar_drawer([getattr(value, lead) for value in ranked])
    head = ["Group", "", *(MEASURES[name][0] for name in known), "Rows"]
    rows = [
        [
            element("b" if value.group in summary.harmful_groups else "span", shortened(value.group)),
            bar(getattr(value, lead)),
            *cells,
            count(value.rows),
        ]
        for value, *cells in zip(ranked, *(_column(ranked, name) for name in known), strict=True)
    ]
    tables = table(head, rows)
    if len(rows) > MOST_GROUPS_UNFOLDED:
        end = MOST_GROUPS_UNFOLDED // 3
        gap = ["⋮", *[""] * (len(head) - 1)]
        tables = table(head, [*rows[:end], gap, *rows[-end:]]) + folded(
            f"Show all {len(rows)} groups", tables
        )
    return section(
        "groups",
        title,
        paragraph(
            f"A bar to the right means that the group lowers the test {summary.metric}, and one to the left ",
            "that it raises it. A group with many rows can look valuable for its size alone.",
        ),
        tables,
        note(
            *(joined([element("b", MEASURES[name][0]), f": {MEASURES[name][1]}. "]) for name in known),
            f"Too little was measured to value {counted(unranked, 'other group')}. " if unranked else None,
            "Small figures are 95% intervals." if any(value.banzhaf_interval for value in values) else None,
        ),
    )


def _column(values: list[GroupValue], measure: str) -> list[Markup]:
    """Its cells, all with the same number of decimals."""
    figures = [getattr(value, measure) for value in values]
    intervals: list[Interval | None] = [getattr(value, f"{measure}_interval", None) for value in values]
    largest = max(abs(figure or 0) for figure in figures) or 1
    decimals = 2 - math.floor(math.log10(largest))
    form = f"+z,.{max(decimals, 0)}f" if -9 < decimals < 9 else "+.2e"

    def written(figure: float) -> str:
        return (
            percent(figure) if measure == "hurts_share" else f"{figure:{form}}".replace("-", "\N{MINUS SIGN}")
        )

    return [
        figure_cell(figure, written, interval and " to ".join(map(written, interval)))
        for figure, interval in zip(figures, intervals, strict=True)
    ]


def _bar_drawer(values: list[float]) -> Callable[[float], Markup]:
    """Bars that share a scale and a zero."""
    low = min(*values, 0)
    span = max(*values, 0) - low or 1

    def bar(value: float) -> Markup:
        place = f"left:{(min(value, 0) - low) / span:.1%};width:{abs(value) / span:.1%}"
        filling = element("i", class_="blue" if value > 0 else "orange", style=place)
        return element("span", filling, class_="bar", style=f"--zero:{-low / span:.1%}")

    return bar


def sufficient_sets(summary: Summary) -> Markup:
    caveat = "These lists rest partly on verdicts that were not measured or are not known. "
    if summary.passed_share_basis == "sampled":
        caveat = "These lists cover only the sampled subsets. "
    enough = _sets("Just enough", "Each passes, and no part of it does.", summary.minimal_passing, summary)
    lacking = _sets(
        "Not enough", "Each fails, and nothing that contains it does.", summary.maximal_failing, summary
    )
    return section(
        "sets",
        "Which sets of groups are sufficient?",
        paragraph(
            "The minimal passing sets and the maximal failing sets mark the border between the two. ",
            "They are not advice on what to train on: ",
            "a subset picked for its test error owes part of that error to luck.",
        ),
        element("div", enough, lacking, class_="pair"),
        note(None if summary.borders_measured else caveat, "summary.json has the full lists."),
    )


def _sets(title: str, meaning: str, sets: list[list[str]], summary: Summary) -> Markup:
    def listing(some: list[list[str]]) -> Markup:
        return element("ul", *(element("li", subset_chips(names, summary.groups)) for names in some))

    more = sets[SETS_UNFOLDED:MOST_SETS]
    return element(
        "div",
        element("h3", f"{title}: {counted(len(sets), 'set') if sets else 'none'}"),
        note(meaning) + listing(sets[:SETS_UNFOLDED]) if sets else None,
        folded(f"Show {len(more)} more", listing(more)) if more else None,
    )


def subset_chips(names: list[str], groups: list[str]) -> Markup:
    """A subset by its groups or, where that is much shorter, by those that it lacks."""
    members = set(names)
    lacking = [name for name in groups if name not in members]
    if len(names) <= max(len(lacking) + 2, FEW_NAMES):
        return chips(names)
    return joined(["All but ", chips(lacking)]) if lacking else joined([f"All {len(groups)} groups"])


def chips(names: list[str]) -> Markup:
    shown = [shortened(name) for name in names]
    ends = accumulate(len(name) + 3 for name in shown)
    shown = shown[: sum(end <= MOST_LETTERS_IN_A_SET for end in ends)]
    written = Markup(" ").join(element("span", name, class_="chip") for name in shown)
    return joined([written, f" and {len(names) - len(shown)} more" if len(shown) < len(names) else None])
