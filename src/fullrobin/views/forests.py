"""Forest plots, as rows to draw. The pages and the matplotlib figures both take them from here."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from fullrobin.coordinator.compare.summary import ComparisonSummary
from fullrobin.coordinator.engine.about import Ranking
from fullrobin.coordinator.evaluation.intervals import Interval
from fullrobin.coordinator.evaluation.verdict import GroupResult, Rival, Verdict
from fullrobin.coordinator.roundrobin.findings.caveats import value_measure, within_seed_noise
from fullrobin.coordinator.roundrobin.findings.summary import GroupValue, Summary
from fullrobin.views.small_groups import with_pool
from fullrobin.views.text.comparison import input_answer
from fullrobin.views.text.groups import group_name
from fullrobin.views.text.ranking import standing
from fullrobin.views.text.scale import Scale
from fullrobin.views.text.verdict import AnySummary
from fullrobin.views.wording import shortened

Colour: TypeAlias = Literal["blue", "orange", "grey", "ink"]
ByGroup: TypeAlias = Summary | Ranking

MOST_ROWS = 60
VALUES = {
    "banzhaf": "Average fall in error when the group joins a subset",
    "shapley": "Shapley value: fall in error when the group joins",
    "leave_one_out": "Fall in error when the group joins all the others",
}


@dataclass(frozen=True)
class Row:
    label: str
    value: float
    interval: Interval | None
    colour: Colour
    group: int | None = None
    """Its number, if it is one of the groups that subsets are made of."""


@dataclass(frozen=True)
class Forest:
    rows: list[Row]
    axis: str
    meanings: dict[Colour, str]
    reference: float = 0.0
    reference_meaning: str | None = None
    bars: bool = False
    """Whether the values are bars from the reference, and not dots."""
    left_off: int = 0
    """Rows with middling values, if there were too many."""

    @property
    def legend(self) -> list[tuple[str, str]]:
        """The looks and the meaning of each key."""
        used, shape = {row.colour for row in self.rows}, "box" if self.bars else "dot"
        keys = [(f"{shape} {colour}", meaning) for colour, meaning in self.meanings.items() if colour in used]
        keys += [("line grey", "95% interval")] * any(row.interval for row in self.rows)
        return keys + ([("line dashed ink", self.reference_meaning)] if self.reference_meaning else [])


def gains(summary: ByGroup, verdict: Verdict | None, groups: Sequence[str] = ()) -> Forest | None:
    """Over the baseline, in all and in each tested group. `groups` are those that subsets are made of."""
    numbers = {name: number for number, name in enumerate(groups)}
    parts = with_pool(summary.by_group, verdict.small_groups) if verdict and len(summary.by_group) > 1 else []
    return _gains(
        summary, verdict, [(group_name(summary, each.group), each, numbers.get(each.group)) for each in parts]
    )


def series(summary: ByGroup, verdict: Verdict | None) -> Forest | None:
    if verdict is None or len(summary.by_series) < 2:
        return None
    parts = with_pool(summary.by_series, verdict.small_series)
    return _gains(summary, verdict, [(shortened(each.group), each, None) for each in parts])


def _gains(
    summary: ByGroup, verdict: Verdict | None, parts: Sequence[tuple[str, GroupResult, int | None]]
) -> Forest | None:
    if verdict is None or verdict.gain is None:
        return None
    rows = [
        Row(name, each.gain, each.gain_interval, _by_side(each.gain_interval), number)
        for name, each, number in parts
        if each.gain is not None
    ]
    kept, scale = _extremes(rows), Scale(summary)
    return Forest(
        [Row("All tested rows", verdict.gain, verdict.gain_interval, "ink"), *kept],
        f"Gain over the {scale.guess}, in {scale.words}",
        {"ink": "All together", **_by_side_meanings(summary)},
        reference_meaning="No gain",
        left_off=len(rows) - len(kept),
    )


def rivals(summary: AnySummary, verdict: Verdict | None) -> Forest | None:
    """The gain over each guess, which is what decides a verdict."""
    if verdict is None or verdict.gain is None:
        return None
    each = verdict.rivals or [Rival(verdict.baseline, 0, verdict.gain, verdict.gain_interval, verdict.answer)]
    rows = [
        Row(shortened(one.name), one.gain or 0, one.gain_interval, _by_side(one.gain_interval))
        for one in each
    ]
    return Forest(
        rows,
        f"Gain over it, in {Scale(summary).words}",
        _by_side_meanings(summary),
        reference_meaning="No gain",
    )


def _by_side_meanings(summary: AnySummary) -> dict[Colour, str]:
    ahead = "Ahead, with a leak" if summary.leaks else "Ahead"
    return {"blue": ahead, "grey": "Unclear, or no interval", "orange": "Behind"}


def group_values(summary: Summary) -> Forest | None:
    values, measure = summary.group_values, value_measure(summary)
    if measure is None:
        return None
    rows = []
    for number, each in enumerate(values):
        if (value := getattr(each, measure)) is not None:
            interval = getattr(each, f"{measure}_interval", None)
            is_luck = measure == "leave_one_out" and within_seed_noise(summary, value)
            colour = "grey" if is_luck else _by_effect(each, value, interval)
            rows.append(Row(group_name(summary, each.group), value, interval, colour, number))
    kept = _extremes(sorted(rows, key=lambda row: -row.value))
    meanings: dict[Colour, str] = {
        "blue": "Lowers the error",
        "grey": "Mixed or unclear",
        "orange": "Raises the error",
    }
    return Forest(kept, VALUES[measure], meanings, bars=True, left_off=len(rows) - len(kept))


def models(summary: Ranking) -> Forest | None:
    scale = Scale(summary)
    rows = [
        Row(
            shortened(model.name),
            scale.shown(model.error),
            scale.interval(model.error_interval),
            "grey" if is_behind else "blue",
        )
        for model in summary.ranked
        for is_behind in [standing(summary, model).startswith("behind")]
        if model.error is not None
    ]
    if (selection := summary.selection) and selection.error is not None:
        rows.insert(
            0,
            Row(
                "After choosing",
                scale.shown(selection.error),
                scale.interval(selection.error_interval),
                "ink",
            ),
        )
    meanings: dict[Colour, str] = {
        "ink": "Allowing for the choice",
        "blue": "The best, or tied with it" if summary.best else "A model",
        "grey": "Behind it, clearly or in every group",
    }
    axis, guess = (
        scale.words[0].upper() + scale.words[1:],
        f"{scale.guess.capitalize()}: {shortened(summary.baseline, 100)}",
    )
    return Forest(rows, axis, meanings, scale.shown(summary.baseline_error), guess) if rows else None


def inputs(summary: ComparisonSummary) -> Forest | None:
    colours: dict[str, Colour] = {"matters": "blue", "unclear": "grey", "harms": "orange"}
    several = len({each.model for each in summary.input_values}) > 1
    rows = [
        Row(
            shortened(" + ".join(each.inputs), 30) + (f", in {shortened(each.model)}" if several else ""),
            each.gain,
            each.gain_interval,
            colours.get(input_answer(summary, each), "ink"),
        )
        for each in sorted(summary.input_values, key=lambda each: -each.gain)
    ]
    meanings = {colour: answer.capitalize() for answer, colour in colours.items()}
    meanings["ink"] = "The same way in every group, but these are too few"
    return Forest(rows, f"Rise in {Scale(summary).error_words} without it", meanings) if rows else None


def _by_side(interval: Interval | None) -> Colour:
    if interval is None or interval[0] <= 0 <= interval[1]:
        return "grey"
    return "blue" if interval[0] > 0 else "orange"


def _by_effect(group: GroupValue, value: float, interval: Interval | None) -> Colour:
    """A few small subsets can make the average, and then most subsets tell the opposite."""
    if group.hurts_share is not None and (value > 0) == (group.hurts_share > 0.5):
        return "grey"
    return _by_side(interval or (value, value))


def _extremes(rows: Sequence[Row]) -> list[Row]:
    """In their order."""
    ranked = sorted(range(len(rows)), key=lambda place: rows[place].value)
    middling = set(ranked[MOST_ROWS // 2 : -MOST_ROWS // 2])
    return [row for place, row in enumerate(rows) if place not in middling]
