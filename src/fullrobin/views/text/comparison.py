"""A comparison in sentences and small tables, for the terminal, the live view and the page."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fullrobin.common.config import GUESSING_SEARCHES
from fullrobin.coordinator.compare.summary import ComparisonSummary, InputValue
from fullrobin.views.text.groups import periods_words
from fullrobin.views.text.ranking import MOST_EXPLAINED, best, choosing, chosen_words, in_every_group, table
from fullrobin.views.text.scale import Scale
from fullrobin.views.text.summary import (
    DRY_RUN_NAMES,
    MOST_COLUMNS,
    Remark,
    dry_run_opening,
    likely_time,
    print_remarks,
    remarks_text,
    table_changes,
    table_record,
    work,
)
from fullrobin.views.text.verdict import (
    Opening,
    Subject,
    evidence,
    opening,
    short_verdict,
    test_words,
    warnings,
)
from fullrobin.views.wording import (
    change,
    count,
    counted,
    listed,
    named,
    number,
    percent,
    percent_range,
    shortened,
)

if TYPE_CHECKING:
    from fullrobin.coordinator.compare.job import ComparisonJob


def comparison_text(summary: ComparisonSummary) -> str:
    return remarks_text(headline(summary), _remarks(summary), table(summary))


def print_comparison(summary: ComparisonSummary, folder: Path | None) -> None:
    report = f"{folder / 'report.html'}, beside a folder for each model's own run" if folder else ""
    print_remarks(
        headline(summary), _remarks(summary) + [Remark("Report", report)] * bool(folder), table(summary)
    )


def short_answer(summary: ComparisonSummary) -> str | None:
    """With no full stop."""
    model = f"the model chosen from {len(summary.models)}"
    return short_verdict(summary.selection, model) if summary.selection else None


def opening_of(summary: ComparisonSummary) -> Opening:
    verdict, groups = summary.selection, len(summary.groups)
    test = test_words(summary, verdict, groups, summary.tested_groups, summary.test_groups) if verdict else ""
    return opening(verdict, Subject(summary, chosen_words(summary), test))


def headline(summary: ComparisonSummary) -> str:
    return str(opening_of(summary))


def findings(summary: ComparisonSummary) -> list[Remark]:
    remarks = [
        *warnings(summary, summary.selection),
        _unfinished(summary),
        best(summary),
        _choosing(summary),
    ]
    remarks += evidence(summary, summary.selection, summary.by_series)
    remarks += [write(summary) for write in (_overfitting, _inputs, _earlier, _failures)]
    return list(filter(None, remarks))


def _remarks(summary: ComparisonSummary) -> list[Remark]:
    return [
        *findings(summary),
        *table_changes(summary),
        work(counted(summary.trainings, "training"), summary.seconds, [], 0),
    ]


def _unfinished(summary: ComparisonSummary) -> Remark | None:
    if summary.finished:
        return None
    advice = "It cannot be resumed." if summary.withheld else "Run the same job again to finish it."
    return Remark("Unfinished", f"Not every subset is trained. {advice}", True)


def input_answer(summary: ComparisonSummary, value: InputValue) -> str:
    """For a table."""
    groups = len(summary.tested_groups)
    if value.answer != "unclear" or groups < 2 or groups not in (value.groups_won, value.groups_lost):
        return value.answer
    return f"{'helps' if value.groups_won else 'harms'} in all {groups}"


def input_size(summary: ComparisonSummary, value: InputValue) -> str:
    """What becomes of the error without it."""
    error = next(model.error for model in summary.models if model.name == value.model)
    return f"{change(value.gain / error)} {'lower' if value.gain < 0 else 'higher'}" if error else ""


def _choosing(summary: ComparisonSummary) -> Remark | None:
    group, period = ("fold", "block") if summary.folds else ("group", "period")
    how = {
        "new groups": f"For each {group}, a model was chosen by cross-validation over the others",
        "later periods": f"For each {period}, a model was chosen by cross-validation over the earlier ones",
        "these test rows": "A model was chosen by cross-validation over the training groups",
    }
    return choosing(summary, how[summary.scope])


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
    errors = {model.name: model.error or 0.0 for model in summary.models}
    for model in models[:3]:
        values = sorted((each for each in summary.input_values if each.model == model), key=lambda v: -v.gain)
        everywhere = [each for each in values if input_answer(summary, each) != each.answer]
        phrases = {"matters": "needs", "harms": "does better without", "unclear": "cannot be shown to need"}
        parts = [
            f"{phrase} {listed([_sized(summary, each) for each in some])}"
            for answer, phrase in phrases.items()
            if (some := [each for each in values if each.answer == answer and each not in everywhere])
        ]
        sentences += [f"{shortened(model)} {'; it '.join(parts)}."] * bool(parts)
        for each in everywhere[:MOST_EXPLAINED]:
            lower, higher = sorted([errors[model], errors[model] + each.gain])
            case = f"{'Without' if each.gain > 0 else 'With'} {shortened(' + '.join(each.inputs))}"
            sentences.append(
                f"{case}, the error of {shortened(model)} is {in_every_group(summary, higher, lower)}."
            )
        sentences += [
            f"{shortened(' + '.join(each.inputs))} {input_answer(summary, each)}."
            for each in everywhere[MOST_EXPLAINED:][:MOST_COLUMNS]
        ]
    if len(models) > 3:
        sentences.append("The report has the other models.")
    return Remark("Inputs", " ".join(sentences)) if sentences else None


def _sized(summary: ComparisonSummary, value: InputValue) -> str:
    name, size = shortened(" + ".join(value.inputs)), input_size(summary, value)
    return f"{name} (without it, the error is {size})" if size and value.answer != "unclear" else name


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
        return (
            f"{rows}: each period of the later half, {periods_words(summary, groups)}, from all earlier ones"
        )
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
        Remark(
            "Baseline",
            f"{summary.baseline}, with {Scale(summary).error_name} {number(summary.baseline_error)}",
        ),
        *table_record(summary.decisions, summary.left_out_columns, summary.dropped_rows, summary.leaks),
        likely_time(seconds, threads),
    ]
    at_most = "at most " if summary.search in GUESSING_SEARCHES else ""
    print_remarks(
        f"Dry run: with the {summary.search} search, {len(summary.models)} models would take {at_most}"
        f"{counted(sum(job.most_trainings), 'training')}. Nothing was written.",
        remarks,
    )
