"""A comparison in sentences and small tables, for the terminal, the live view and the page."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fullrobin.common.config import GUESSING_SEARCHES
from fullrobin.coordinator.compare.summary import ComparisonSummary, ModelResult
from fullrobin.views.text.summary import (
    DRY_RUN_NAMES,
    Remark,
    dry_run_closing,
    dry_run_opening,
    leak,
    print_remarks,
    remarks_text,
    table_changes,
    withheld,
    work,
)
from fullrobin.views.text.verdict import (
    Subject,
    between,
    periods_words,
    short_verdict,
    test_words,
    verdict_sentence,
)
from fullrobin.views.wording import (
    count,
    counted,
    listed,
    named,
    number,
    percent,
    percent_range,
    shortened,
    span,
)

if TYPE_CHECKING:
    from fullrobin.coordinator.compare.job import ComparisonJob

MOST_ROWS = 12
NAME_WIDTH = 48


def comparison_text(summary: ComparisonSummary) -> str:
    return remarks_text(headline(summary), _remarks(summary), _table(summary))


def print_comparison(summary: ComparisonSummary, folder: Path | None) -> None:
    report = f"{folder / 'report.html'}, beside a folder for each model's own run" if folder else ""
    print_remarks(
        headline(summary), _remarks(summary) + [Remark("Report", report)] * bool(folder), _table(summary)
    )


def short_answer(summary: ComparisonSummary) -> str | None:
    """With no full stop."""
    return short_verdict(summary.selection, _chosen(summary)) if summary.selection else None


def verdict_parts(summary: ComparisonSummary) -> tuple[str, str]:
    verdict, groups = summary.selection, len(summary.groups)
    test = test_words(summary, verdict, groups, summary.tested_groups, summary.test_groups) if verdict else ""
    return verdict_sentence(verdict, Subject(summary, _chosen(summary), test))


def headline(summary: ComparisonSummary) -> str:
    return " ".join(verdict_parts(summary))


def _chosen(summary: ComparisonSummary) -> str:
    return f"the model chosen from {len(summary.models)}"


def findings(summary: ComparisonSummary) -> list[Remark]:
    writers = (_unfinished, _best, _choosing, _overfitting, _inputs, _earlier, _failures)
    return list(
        filter(None, [withheld(summary), leak(summary.giveaways), *(write(summary) for write in writers)])
    )


def standing(summary: ComparisonSummary, model: ModelResult) -> str:
    """Against the best."""
    if model.error is None:
        return "failed" if model.answer else ""
    if summary.best is None or (_ties_withheld(summary) and model.name != summary.best):
        return ""
    return (
        "best" if model.name == summary.best else "tied" if model.name in summary.tied_with_best else "behind"
    )


def _ties_withheld(summary: ComparisonSummary) -> bool:
    return bool(summary.withheld) and summary.scope == "new groups"


def model_head(summary: ComparisonSummary) -> list[str]:
    return ["model", summary.metric, "95% interval", "vs the best", "vs baseline"]


def model_cells(summary: ComparisonSummary, model: ModelResult) -> list[str]:
    error = "" if model.error is None else number(model.error, 4)
    figures = [
        error,
        span(model.error_interval),
        standing(summary, model),
        (model.answer or "") if error else "",
    ]
    return [shortened(model.name, NAME_WIDTH), *figures]


def aligned(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _table(summary: ComparisonSummary) -> list[str]:
    ranked = summary.ranked
    shown = ranked if len(ranked) <= MOST_ROWS + 1 else ranked[:MOST_ROWS]
    lines = aligned([model_head(summary), *(model_cells(summary, model) for model in shown)])
    return lines + [f"and {len(ranked) - len(shown)} more"] * (len(shown) < len(ranked))


def _remarks(summary: ComparisonSummary) -> list[Remark]:
    return [
        *findings(summary),
        *table_changes(summary.left_out_columns, summary.dropped_rows),
        work(counted(summary.trainings, "training"), summary.seconds, [], 0),
    ]


def _unfinished(summary: ComparisonSummary) -> Remark | None:
    if summary.finished:
        return None
    advice = "It cannot be resumed." if summary.withheld else "Run the same job again to finish it."
    return Remark("Unfinished", f"Not every subset is trained. {advice}", True)


def _best(summary: ComparisonSummary) -> Remark | None:
    if summary.best is None:
        return None
    text, tied = f"{shortened(summary.best)} has the lowest error", summary.tied_with_best
    others = sum(model.error is not None for model in summary.models) - 1
    if not others:
        return Remark("Best", f"Only {shortened(summary.best)} has an error.")
    if _ties_withheld(summary):
        return Remark("Best", f"{text}.")
    if not tied:
        return Remark(
            "Best", f"{text}, and clearly beats {'every other model' if others > 1 else 'the other'}."
        )
    who = f"any of the other {others}" if len(tied) == others > 3 else named(tied, 3)
    return Remark("Best", f"{text}, but this test cannot tell it from {who}.")


def _choosing(summary: ComparisonSummary) -> Remark | None:
    selection, best = summary.selection, summary.ranked[0]
    if selection is None or selection.error is None or best.error is None:
        return None
    error = f"{summary.metric} {number(selection.error, 4)}"
    error += f" ({between(selection.error_interval, 3)})" if selection.error_interval else ""
    how = {
        "new groups": "For each group, a model was chosen by cross-validation over the others",
        "later periods": "For each period, a model was chosen by cross-validation over the earlier ones",
        "these test rows": "A model was chosen by cross-validation over the training groups",
    }[summary.scope]
    picks = list(dict.fromkeys(selection.chosen))
    always = "" if summary.scope == "these test rows" else "always "
    text = f"{error}. {how}: {always}{shortened(picks[0])}." if len(picks) == 1 else f"{error}. {how}."
    if selection.error > best.error and picks != [best.name]:
        text += f" The best model's own {number(best.error, 4)} was picked with hindsight."
    return Remark("Error to quote", text)


def _overfitting(summary: ComparisonSummary) -> Remark | None:
    selection = summary.selection
    if selection is None or selection.overfit_probability is None:
        return None
    share, halves = percent(selection.overfit_probability, 0), counted(selection.halves, "half-size subset")
    if selection.overfit_interval:
        halves = f"a sample of {halves} (95% interval {percent_range(selection.overfit_interval)})"
    else:
        halves = f"the {halves}"
    text = f"In {share} of {halves}, the model chosen inside ranks in the worse half outside."
    return Remark("Overfitting", f"{text} Choosing at random would give 50%.")


def _inputs(summary: ComparisonSummary) -> Remark | None:
    sentences = []
    models = list(dict.fromkeys(value.model for value in summary.input_values))
    for model in models[:3]:
        values = sorted((each for each in summary.input_values if each.model == model), key=lambda v: -v.gain)
        phrases = {"matters": "needs", "harms": "does better without", "unclear": "cannot be shown to need"}
        parts = [
            f"{phrase} {named(inputs)}"
            for answer, phrase in phrases.items()
            if (inputs := [" + ".join(each.inputs) for each in values if each.answer == answer])
        ]
        sentences.append(f"{shortened(model)} {'; it '.join(parts)}.")
    if len(models) > 3:
        sentences.append("The report has the other models.")
    return Remark("Inputs", " ".join(sentences)) if sentences else None


def _earlier(summary: ComparisonSummary) -> Remark | None:
    if not summary.tried_earlier:
        return None
    text = f"This folder also holds {counted(len(summary.tried_earlier), 'earlier model')}: "
    text += f"{named(summary.tried_earlier, 3)}. These figures allow only for the models of this comparison."
    return Remark("Tried before", text, warns=True)


def _tested(summary: ComparisonSummary) -> str:
    rows, groups = counted(summary.rows, "row"), summary.tested_groups
    if summary.scope == "new groups":
        return f"{rows}: each of the {len(groups)} groups, from all the others"
    if summary.scope == "later periods":
        return f"{rows}: each period of the later half, {periods_words(groups)}, from all earlier ones"
    source = named(summary.test_groups) if summary.test_groups else "the test file"
    return f"{rows} of {source}"


def _failures(summary: ComparisonSummary) -> Remark | None:
    if not summary.failures:
        return None
    worst = max(summary.failures, key=lambda failure: failure.trainings)
    text = f"{counted(sum(each.trainings for each in summary.failures), 'training')} failed, of "
    text += (
        f"{named([each.model for each in summary.failures], 3)}. One reason: {shortened(worst.reason, 300)}"
    )
    return Remark("Failures", text, warns=True)


def dry_run_facts(job: "ComparisonJob", seconds: float) -> dict[str, Any]:
    """For `--json`: summary.json as it stands before any training."""
    return asdict(job.summary) | {"trainings": sum(job.most_trainings), "estimated_seconds": seconds}


def print_dry_run(job: "ComparisonJob", seconds: float, threads: int) -> None:
    summary = job.summary
    remarks = [
        Remark("Models", listed([shortened(model.name) for model in summary.models], len(summary.models))),
        *dry_run_opening(summary.target, summary.classes, summary.inputs),
        Remark("Groups", f"{count(len(summary.groups))}: {named(summary.groups, DRY_RUN_NAMES)}"),
        Remark("Testing", _tested(summary)),
        Remark("Baseline", f"{summary.baseline}, with {summary.metric} {number(summary.baseline_error)}"),
        *dry_run_closing(summary.left_out_columns, summary.dropped_rows, summary.giveaways, seconds, threads),
    ]
    at_most = "at most " if summary.search in GUESSING_SEARCHES else ""
    print_remarks(
        f"Dry run: with the {summary.search} search, {len(summary.models)} models would take {at_most}"
        f"{counted(sum(job.most_trainings), 'training')}. Nothing was written.",
        remarks,
    )
