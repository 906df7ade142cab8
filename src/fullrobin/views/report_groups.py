"""The report's sections that name groups: what each is worth, and which sets of them suffice."""

from collections.abc import Callable

from markupsafe import Markup

from fullrobin.coordinator.findings.summary import GroupValue, Interval, Summary
from fullrobin.views.markup import element, figure_cell, folded, joined, note, paragraph, section, table
from fullrobin.views.wording import count, counted, number, percent, percent_range, shortened

MOST_GROUPS_UNFOLDED = 24
SETS_UNFOLDED, MOST_SETS = 5, 100
MOST_NAMES_IN_A_SET = 24

MEASURES = {
    "banzhaf": (
        "Average gain",
        "the fall in error when the group joins a subset, averaged over all subsets (its Banzhaf value)",
    ),
    "hurts_share": ("Hurts", "the share of subsets whose error rises when the group joins"),
    "shapley": ("Shapley", "the same fall with every size weighted alike, which tiny subsets can sway"),
    "leave_one_out": ("Added last", "the fall when it joins all the other groups (leave-one-out)"),
}


def group_values(summary: Summary) -> Markup:
    title, values = "Which groups help, and which hurt?", summary.group_values
    known = [name for name in MEASURES if any(getattr(value, name) is not None for value in values)]
    lead = next((name for name in known if name != "hurts_share"), None)
    if not lead:
        why = "A group's value needs measured errors with and without it, and this run has too few of them."
        return section("groups", title, paragraph(why))
    ranked = sorted(values, key=lambda value: (getattr(value, lead) is None, -(getattr(value, lead) or 0)))
    bar = _bar_drawer([getattr(value, lead) or 0 for value in values])
    head = ["Group", "", *(MEASURES[name][0] for name in known), "Rows"]
    rows = [
        [
            element("b" if value.group in summary.harmful_groups else "span", shortened(value.group)),
            bar(getattr(value, lead) or 0),
            *(_measure_cell(value, name) for name in known),
            count(value.rows),
        ]
        for value in ranked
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
            "Small figures are 95% intervals." if any(value.banzhaf_interval for value in values) else None,
        ),
    )


def _measure_cell(value: GroupValue, name: str) -> Markup:
    interval: Interval | None = getattr(value, f"{name}_interval", None)
    if name == "hurts_share":
        return figure_cell(value.hurts_share, percent, interval and percent_range(interval))
    return figure_cell(getattr(value, name), _signed, interval and " to ".join(map(_signed, interval)))


def _signed(value: float) -> str:
    return ("+" if value > 0 else "\N{MINUS SIGN}" if value < 0 else "") + number(abs(value), 3)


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
    caveat = "These lists rest partly on verdicts that were not measured or are not yet known. "
    if summary.search == "sample":
        caveat = "These lists cover only the sampled subsets. "
    enough = _sets(
        "Just enough", summary.minimal_passing, "Each passes, and no part of it does.", "passes", "blue"
    )
    lacking = _sets(
        "Not enough",
        summary.maximal_failing,
        "Each fails, and no larger set that holds it does.",
        "fails",
        "orange",
    )
    return section(
        "sets",
        "Which sets of groups are sufficient?",
        paragraph(
            "These sets mark the border between passing and failing. ",
            "They are not advice on what to train on: ",
            "a subset picked for its test error owes part of that error to luck.",
        ),
        element("div", enough, lacking, class_="pair"),
        note(None if summary.borders_measured else caveat, "summary.json has the full lists."),
    )


def _sets(title: str, sets: list[list[str]], meaning: str, verb: str, colour: str) -> Markup:
    if not sets:
        return element("div", element("h3", title), note(f"No subset is known that {verb}."))

    def listing(some: list[list[str]]) -> Markup:
        return element("ul", *(element("li", group_chips(names)) for names in some), class_=f"sets {colour}")

    more = sets[SETS_UNFOLDED:MOST_SETS]
    return element(
        "div",
        element("h3", f"{title}: {counted(len(sets), 'set')}"),
        note(meaning),
        listing(sets[:SETS_UNFOLDED]),
        folded(f"Show {len(more)} more", listing(more)) if more else None,
    )


def group_chips(names: list[str]) -> Markup:
    shown, rest = names[:MOST_NAMES_IN_A_SET], len(names) - MOST_NAMES_IN_A_SET
    chips = Markup(" ").join(element("span", shortened(name), class_="chip") for name in shown)
    return joined([chips, f" and {rest} more" if rest > 0 else None])
