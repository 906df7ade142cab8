"""A committee's findings in sentences, for the terminal and the report."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from fullrobin.common.metrics import metric_named
from fullrobin.common.metrics.metric import mean
from fullrobin.common.text import command_line
from fullrobin.coordinator.committee.job import CommitteeJob
from fullrobin.coordinator.committee.summary import CommitteeSummary
from fullrobin.coordinator.evaluation.verdict import Verdict
from fullrobin.views.text.groups import groups_words
from fullrobin.views.text.scale import Scale
from fullrobin.views.text.summary import (
    GAP,
    MOST_COLUMNS,
    Remark,
    dry_run_opening,
    likely_time,
    print_remarks,
    table_changes,
    table_record,
    work,
)
from fullrobin.views.text.verdict import Opening, Subject, evidence, opening, warnings
from fullrobin.views.wording import count, counted, named, number, percent, shortened, span

FUSED_BY = {
    "mean": "their mean",
    "trimmed": "their 10% trimmed mean",
    "median": "their median",
    "olc": "their optimal linear combination",
    "vote": "a vote",
}
WHOLE_ESTIMATES = ("resubstitution", "train_test", "cv", "group_cv")
"""The others mix the losses of single rows, which some metrics do not have."""
LEARNER_WORDS = {
    "mlp": "small neural networks",
    "backprop": "small neural networks",
    "linear": "linear models",
}


def opening_of(summary: CommitteeSummary) -> Opening:
    verdict, how = summary.verdict, ""
    if verdict and summary.forward_stages:
        how = f"the last {counted(verdict.rows, 'row')}" + ", in shares of the series' level" * _is_relative(
            summary
        )
    elif summary.resampled_unit != "row":
        groups = (
            counted(summary.resampled, "subject")
            if summary.identifier
            else groups_words(summary, summary.resampled)
        )
        how = f"{groups}, each predicted without its own rows"
    return opening(verdict, Subject(summary, "the committee", how))


def _is_relative(summary: CommitteeSummary) -> bool:
    return summary.changes and summary.forward_stages > 0 and metric_named(summary.loss).loss is not None


def headline(summary: CommitteeSummary) -> str:
    return str(opening_of(summary))


def estimate_table(summary: CommitteeSummary) -> tuple[list[str], list[list[str]]]:
    """For one model trained on all rows. Its head and its rows: a method, its failing, and the figures."""
    models = summary.models
    one_out = models["cv"] == summary.resampled
    methods = {
        "resubstitution": ("its own training rows", "too low"),
        "train_test": ("one 60/40 split", "noisy, and high"),
        "cv": (
            f"leaving out one {_unit(summary)} at a time"
            if one_out
            else f"{models['cv']}-fold cross-validation",
            "about right",
        ),
        "group_cv": (f"{models['group_cv']}-fold cross-validation", "a little high"),
        "bootstrap": ("the bootstrap", "low if the model overfits"),
        "b632": ("the .632 bootstrap", "low if the model overfits"),
        "b632_plus": ("the .632+ bootstrap", "about right"),
    }
    if summary.forward_stages:
        methods |= {
            name: (methods[name][0], "hopeful, since it trains on later rows")
            for name in methods.keys() - {"resubstitution", "train_test"}
        }
    if Scale(summary).better == "higher":
        other_way = {
            "too low": "too high",
            "noisy, and high": "noisy, and low",
            "a little high": "a little low",
        }
        methods = {name: (method, other_way.get(bias, bias)) for name, (method, bias) in methods.items()}
    rows = [
        [
            *words,
            "n/a" if (error := summary.estimates[name]) is None else number(Scale(summary).shown(error), 4),
        ]
        for name, words in methods.items()
        if metric_named(summary.loss).loss or name in WHOLE_ESTIMATES
    ]
    return ["estimated from", "tends to be", Scale(summary).name], rows


def findings(summary: CommitteeSummary) -> list[Remark]:
    remarks = [_unfinished(summary), *warnings(summary, summary.verdict), _failures(summary)]
    if summary.verdict:
        remarks += [_error(summary, summary.verdict), *evidence(summary, summary.verdict)]
        remarks.append(_testing(summary, summary.verdict))
    inputs = Remark("Inputs", named(summary.inputs, MOST_COLUMNS))
    return [*filter(None, remarks), *_choices(summary), inputs, _members(summary, summary.members)]


def making(summary: CommitteeSummary) -> list[Remark]:
    trained = counted(summary.trainings, "model")
    return [
        *table_changes(summary),
        work(trained, summary.seconds, summary.workers, summary.coordinator_trained),
    ]


def print_committee(summary: CommitteeSummary, folder: Path | None) -> None:
    _, rows = estimate_table(summary)
    width = max(len(figure) for *_, figure in rows)
    how = "were it trained on all rows, estimated from:"
    table = [
        Remark("One model", f"Its {metric_named(summary.loss).title}, {how}"),
        *(Remark("", f"{figure:<{width}}  {method}: {failing}") for method, failing, figure in rows),
        *(Remark("", text) for text in [other_rows(summary)] if text),
    ]
    files = [Remark("Report", f"{folder / 'report.html'}, beside summary.json")] if folder else []
    if folder and summary.finished and summary.members:
        files.append(Remark("Predict", command_line(["predict", str(folder), "NEW.csv"])))
    print_remarks(headline(summary), [*findings(summary), GAP, *table, GAP, *making(summary), *files])


def other_rows(summary: CommitteeSummary) -> str:
    """A committee that walks forward is tested on the later rows alone, and the single models on all."""
    if not (summary.forward_stages and summary.verdict):
        return ""
    units = " and in the target's own units" * _is_relative(summary)
    tested = summary.verdict.rows
    return f"These are on all {summary.rows:,} rows{units}, and the committee's on the last {tested:,}."


def members_sentence(summary: CommitteeSummary) -> str:
    return _members(summary, summary.members).text


def unlike_notice(reasons: Sequence[str]) -> str:
    """`reasons` has one for each predicted row, and some are not empty."""
    found = list(filter(None, reasons))
    return (
        f"Unlike the training rows: {count(len(found))} of {counted(len(reasons), 'row')}. Such a row gets "
        f"no interval, and the quoted error does not hold for it. In the first, {shortened(found[0], 200)}."
    )


def dry_run_facts(job: CommitteeJob, seconds: float) -> dict[str, Any]:
    summary = job.conclude(job.new_store()).summary
    planned = {"members": summary.models[summary.method.replace("-", "_")], "trainings": summary.pending}
    return vars(summary) | planned | {"estimated_seconds": seconds}


def print_dry_run(job: CommitteeJob, seconds: float, threads: int) -> None:
    summary = job.conclude(job.new_store()).summary
    remarks = [
        *dry_run_opening(summary.target, summary.classes, summary.inputs),
        *_choices(summary),
        _members(summary, summary.models[summary.method.replace("-", "_")]),
        Remark(
            "Testing", "the later half, from earlier rows only" if summary.forward_stages else "every row"
        ),
        Remark(
            "Baseline",
            f"{summary.baseline}, with {Scale(summary).error_name} {number(summary.baseline_error)}"
            + " in shares of the level" * _is_relative(summary),
        ),
        *table_record(summary.decisions, summary.left_out_columns, summary.dropped_rows, summary.leaks),
        likely_time(seconds, threads),
    ]
    first = f"Dry run: the committee would take {counted(summary.pending, 'training')}. Nothing was written."
    print_remarks(first, remarks)


def _unfinished(summary: CommitteeSummary) -> Remark | None:
    if summary.finished:
        return None
    text = f"{counted(summary.pending, 'training')} to go. Run the same command again to finish."
    return Remark("Unfinished", text, warns=True)


def _unit(summary: CommitteeSummary) -> str:
    if summary.resampled_unit == "block" and not summary.forward_stages:
        return "group"  # They may be whole series.
    return "subject" if summary.identifier else summary.resampled_unit


def _error(summary: CommitteeSummary, verdict: Verdict) -> Remark | None:
    metric = metric_named(verdict.metric)
    if verdict.error is None:
        return None
    scale = Scale(summary)
    is_relative = _is_relative(summary)
    text = f"Expect {'an' if metric.title[0].lower() in 'aeiou' else 'a'} {metric.title} of "
    text += number(scale.shown(verdict.error), 3)
    if interval := scale.interval(verdict.error_interval):
        text += f" (95% interval {span(interval)})."
    else:
        text += ". There is too little independent data to say how sure that is."
    if metric.power == 2 and metric.pool is mean:
        miss = percent(verdict.error**0.5, 2) if is_relative else number(verdict.error**0.5, 4)
        text += f" Its root, the size of a typical miss, is {miss}."
    if is_relative and (now := summary.estimates["committee"]) is not None:
        text += " Misses grow with the series' level, so they are measured as shares of it."
        text += f" At the latest level, the {metric.title} is {number(now, 4)}."
    return Remark("Error", text)


def _testing(summary: CommitteeSummary, verdict: Verdict) -> Remark:
    if summary.forward_stages:
        text = f"The last {counted(verdict.rows, 'row')}, each predicted from earlier rows only."
        return Remark("Tested on", text)
    text = f"All {counted(verdict.rows, 'row')}, each predicted by the members that never saw "
    text += "it." if summary.resampled_unit == "row" else f"its {_unit(summary)}."
    if summary.resampled_unit == "block":
        text += " They were not kept to earlier rows, so the error on later periods may be larger."
    return Remark("Tested on", text, warns=summary.resampled_unit == "block")


def _choices(summary: CommitteeSummary) -> list[Remark]:
    """What was decided from the table itself, and how to decide otherwise."""
    remarks = []
    if summary.identifier:
        text = (
            f"Rows with the same {shortened(summary.identifier)} seem to be of one subject, so they are "
            "resampled together. If they are not, add --independent-rows, or give the right --group."
        )
        remarks.append(Remark("Subjects", text))
    if summary.differenced:
        wander, its = ("wanders", "its") if len(summary.differenced) == 1 else ("wander", "their")
        text = (
            f"{named(summary.differenced)} {wander}, so the members learn from differences to {its} latest "
            "value, which takes 2 or more --lags. To learn the levels, add --levels."
        )
        remarks.append(Remark("Differences", text))
    if summary.changes:
        text = f"The members learn {shortened(summary.target)} as a relative change from its latest value."
        remarks.append(Remark("Changes", text))
    return remarks


def _failures(summary: CommitteeSummary) -> Remark | None:
    if not summary.failed:
        return None
    text = (
        f"{counted(summary.failed, 'training')} failed. The members and the estimates are from the rest, "
        "and an estimate that would miss a row is not given. "
        f"The commonest reason: {shortened(next(iter(summary.failures)), 300)}"
    )
    return Remark("Failures", text, warns=True)


def _members(summary: CommitteeSummary, members: int) -> Remark:
    unit, drawn = _unit(summary), summary.models["bootstrap"]
    pool = counted(summary.resampled, unit) + ("" if unit == "row" else f" ({count(summary.rows)} rows)")
    how = "bootstrap resamples" if summary.method == "bootstrap" else "cross-validation folds"
    models = f"{LEARNER_WORDS.get(summary.learner, 'models')} ({shortened(summary.learner)})"
    text = f"{count(members)} {models}, trained on {how} of {pool} and combined by {FUSED_BY[summary.fuser]}."
    if summary.method == "bootstrap" and drawn > summary.members_asked:
        text += f" It took {drawn} resamples, not {summary.members_asked}, to leave every {unit} out of one."
    return Remark("Members", text)
