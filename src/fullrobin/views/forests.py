"""Forest plots, as rows to draw. The pages and the matplotlib figures both take them from here."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from fullrobin.coordinator.compare.summary import ComparisonSummary
from fullrobin.coordinator.engine.about import Ranking
from fullrobin.coordinator.evaluation.intervals import Interval
from fullrobin.coordinator.evaluation.verdict import GroupResult, Verdict
from fullrobin.coordinator.roundrobin.findings.caveats import within_seed_noise
from fullrobin.coordinator.roundrobin.findings.summary import GroupValue, Summary
from fullrobin.views.sharing import may_show
from fullrobin.views.text.ranking import standing
from fullrobin.views.text.scale import Scale
from fullrobin.views.wording import shortened

Colour: TypeAlias = Literal["blue", "orange", "grey", "ink"]
ByGroup: TypeAlias = Summary | Ranking

MOST_ROWS = 60
VALUES = {
    "banzhaf": "Average fall in error when the group joins a subset",
    "shapley": "Shapley value: fall in error when the group joins",
    "leave_one_out": "Fall in error when the group joins all the others",
}
"""The first of these that is known is drawn."""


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
    """Over the baseline, in each tested group and in all. `groups` are those that subsets are made of."""
    return _gains(summary, verdict, summary.by_group, {name: number for number, name in enumerate(groups)})


def series(summary: ByGroup, verdict: Verdict | None) -> Forest | None:
    return _gains(summary, verdict, summary.by_series, {}) if len(summary.by_series) > 1 else None


def _gains(
    summary: ByGroup, verdict: Verdict | None, parts: Sequence[GroupResult], numbers: dict[str, int]
) -> Forest | None:
    if verdict is None or verdict.gain is None:
        return None
    rows = [
        Row(
            shortened(each.group),
            each.gain,
            each.gain_interval,
            _by_side(each.gain_interval),
            numbers.get(each.group),
        )
        for each in parts
        if each.gain is not None and len(parts) > 1 and may_show(each)
    ]
    kept, scale = _extremes(rows), Scale(summary)
    return Forest(
        [*kept, Row("All tested rows", verdict.gain, verdict.gain_interval, "ink")],
        f"Gain over the {scale.guess}, in {scale.words}",
        {
            "blue": "Ahead, with a leak" if summary.leaks else "Better",
            "grey": "Unclear",
            "orange": "Worse",
            "ink": "The verdict",
        },
        reference_meaning="No gain",
        left_off=len(rows) - len(kept),
    )


def group_values(summary: Summary) -> Forest | None:
    values = summary.group_values
    measure = next((name for name in VALUES if any(getattr(each, name) is not None for each in values)), None)
    if measure is None:
        return None
    rows = []
    for number, each in enumerate(values):
        if (value := getattr(each, measure)) is not None:
            interval = getattr(each, f"{measure}_interval", None)
            is_luck = measure == "leave_one_out" and within_seed_noise(summary, value)
            colour = "grey" if is_luck else _by_effect(each, value, interval)
            rows.append(Row(shortened(each.group), value, interval, colour, number))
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
        "ink": f"The {'figure' if summary.score else 'error'} to quote",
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
            colours[each.answer],
        )
        for each in sorted(summary.input_values, key=lambda each: -each.gain)
    ]
    meanings = {colour: answer.capitalize() for answer, colour in colours.items()}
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
