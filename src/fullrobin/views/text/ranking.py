"""Several models on the same rows, in sentences and a small table."""

from fullrobin.coordinator.engine.about import Ranking
from fullrobin.coordinator.evaluation.contest import Standing
from fullrobin.views.text.scale import Scale
from fullrobin.views.text.summary import Remark
from fullrobin.views.text.verdict import between, hardly_differ
from fullrobin.views.wording import change, counted, distinct_numbers, named, number, shortened, span

MOST_ROWS = 12
MOST_EXPLAINED = 2
NAME_WIDTH = 48


def chosen_words(summary: Ranking) -> str:
    """The subject of its verdict."""
    if summary.choice is None:
        return f"the model chosen from {len(summary.models)}"
    return f"{shortened(summary.choice)}, chosen from {len(summary.models)} models,"


def standing(summary: Ranking, model: Standing) -> str:
    """Against the best."""
    if model.error is None:
        return "failed" if model.answer else ""
    if summary.best is None or (_ties_withheld(summary) and model.name != summary.best):
        return ""
    if model.name not in summary.tied_with_best:
        return "best" if model.name == summary.best else "behind"
    return (
        f"behind in all {len(summary.tested_groups)}"
        if model.name in summary.behind_in_every_group
        else "tied"
    )


def _ties_withheld(summary: Ranking) -> bool:
    return bool(summary.withheld) and summary.scope == "new groups"


def model_head(summary: Ranking) -> list[str]:
    return ["model", Scale(summary).name, "95% interval", "vs the best", "vs baseline"]


def model_cells(summary: Ranking, model: Standing) -> list[str]:
    error = "" if model.error is None else number(Scale(summary).shown(model.error), 4)
    figures = [
        error,
        span(Scale(summary).interval(model.error_interval)),
        standing(summary, model),
        (model.answer or "") if error else "",
    ]
    return [shortened(model.name, NAME_WIDTH), *figures]


def aligned(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def table(summary: Ranking) -> list[str]:
    ranked = summary.ranked
    shown = ranked if len(ranked) <= MOST_ROWS + 1 else ranked[:MOST_ROWS]
    lines = aligned([model_head(summary), *(model_cells(summary, model) for model in shown)])
    return lines + [f"and {len(ranked) - len(shown)} more"] * (len(shown) < len(ranked))


def above_the_best(summary: Ranking, model: Standing) -> str:
    """How much higher its error is."""
    least = summary.ranked[0].error
    if model.error is None or not least or model.name == summary.best:
        return ""
    return (
        "too little to matter"
        if hardly_differ(model.error, least)
        else f"{change(model.error / least - 1)} higher"
    )


def best(summary: Ranking) -> Remark | None:
    if summary.best is None:
        return None
    scale, tied = Scale(summary), summary.tied_with_best
    top = f"highest {scale.name}" if scale.better == "higher" else "lowest error"
    text = f"{shortened(summary.best)} has the {top}"
    errors = {model.name: model.error for model in summary.models if model.error is not None}
    if len(errors) == 1:
        return Remark("Best", f"Only {shortened(summary.best)} has an error.")
    trailing = [name for name in tied if name in summary.behind_in_every_group]
    if close := [name for name in tied if name not in trailing]:
        which = f"any of the other {len(close)}" if len(close) == len(errors) - 1 > 3 else named(close, 3)
        text += f", but this test cannot tell it from {which}"
    elif not (tied or _ties_withheld(summary)):
        second = summary.ranked[1]
        text += f", and clearly beats {'every other model' if len(errors) > 2 else 'the other'}"
        if hardly_differ(errors[second.name], errors[summary.best]):
            text += f", though {shortened(second.name)} by too little to matter"
    sentences = [
        f"The error of {shortened(name)} is {in_every_group(summary, errors[name], errors[summary.best])}."
        for name in trailing[:MOST_EXPLAINED]
    ]
    if more := trailing[MOST_EXPLAINED:]:
        sentences.append(f"Also behind in every group: {named(more, 3)}.")
    if summary.choice not in (None, summary.best):
        sentences.append(
            f"That is with hindsight: without the test rows, the choice is {shortened(str(summary.choice))}."
        )
    return Remark("Best", " ".join([f"{text}.", *sentences]))


def in_every_group(summary: Ranking, error: float, lower: float) -> str:
    """The size, the count, and what is not yet shown."""
    size = f"{change(error / lower - 1)} higher" if lower else "higher"
    scale = Scale(summary)
    figures = f"{scale.name} " * bool(summary.score) + "{} against {}".format(
        *distinct_numbers(scale.shown(error), scale.shown(lower), 3)
    )
    if hardly_differ(error, lower):
        return f"{size} ({figures}), which is too little to matter"
    groups = counted(len(summary.tested_groups), "period" if summary.scope == "later periods" else "group")
    return f"{size} ({figures}), and higher in all {groups}, which are too few to promise the same in another"


def choosing(summary: Ranking, how: str) -> Remark | None:
    selection, best = summary.selection, summary.ranked[0]
    if selection is None or selection.error is None or best.error is None:
        return None
    scale = Scale(summary)
    error, interval = (
        f"{scale.name} {number(scale.shown(selection.error), 4)}",
        scale.interval(selection.error_interval),
    )
    error += f" ({between(interval, 3)})" if interval else ""
    picks = list(dict.fromkeys(selection.chosen))
    always = "" if summary.scope == "these test rows" else "always "
    text = f"{error}. {how}: {always}{shortened(picks[0])}." if len(picks) == 1 else f"{error}. {how}."
    if selection.error > best.error and picks != [best.name]:
        text += f" The best model's own {number(scale.shown(best.error), 4)} was picked with hindsight."
    return Remark("Figure to quote" if summary.score else "Error to quote", text)
