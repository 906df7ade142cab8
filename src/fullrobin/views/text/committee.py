"""A committee's findings in sentences, for the terminal and the report."""

from pathlib import Path
from typing import Any

from fullrobin.common.text import command_line
from fullrobin.coordinator.committee.job import CommitteeJob
from fullrobin.coordinator.committee.summary import CommitteeSummary
from fullrobin.views.text.summary import (
    GAP,
    Remark,
    dry_run_closing,
    dry_run_opening,
    leak,
    print_remarks,
    table_changes,
    work,
)
from fullrobin.views.wording import count, counted, distinct_numbers, number, shortened

FUSED_BY = {
    "mean": "their mean",
    "trimmed": "their 10% trimmed mean",
    "median": "their median",
    "olc": "their optimal linear combination",
    "vote": "a vote",
}


def headline(summary: CommitteeSummary) -> str:
    error = summary.estimates["committee"]
    if error is None:
        return f"The committee has no error estimate{'' if summary.finished else ' yet'}."
    root = f" (rmse {number(error**0.5, 4)})" if summary.loss == "mse" else ""
    return f"Quote the committee's {summary.loss} on rows it never saw: {number(error, 4)}{root}."


def estimate_table(summary: CommitteeSummary) -> tuple[list[str], list[list[str]]]:
    """Its head and its rows: a name, a meaning, and then the figures."""
    unit, models = summary.resampled_unit, summary.models
    one_out = models["cv"] == summary.resampled
    meanings = {
        "resubstitution": "on its own training rows: too hopeful",
        "train_test": "one 60/40 split: noisy, and trained on less",
        "cv": f"leaving out one {unit} at a time" if one_out else f"{models['cv']} folds",
        "group_cv": f"{models['group_cv']} folds",
        "bootstrap": "resubstitution, corrected: hopeful if the model overfits",
        "b632": "0.632 held-out, 0.368 resubstitution: likewise",
        "b632_plus": "the .632 rule, allowing for overfitting",
        "committee": f"each {unit} by the members that never saw it",
        "baseline": f"predicting {summary.baseline}",
    }
    powers = {summary.loss: 1.0} | ({"rmse": 0.5} if summary.loss == "mse" else {})
    rows = [
        [name, meanings[name], *("n/a" if error is None else number(error**p, 4) for p in powers.values())]
        for name, error in losses(summary).items()
    ]
    return ["estimate", "what it is", *powers], rows


def losses(summary: CommitteeSummary) -> dict[str, float | None]:
    return summary.estimates | {"baseline": summary.baseline_error}


def findings(summary: CommitteeSummary) -> list[Remark]:
    remarks = [_unfinished(summary), leak(summary.giveaways), _skill(summary), _failures(summary)]
    return [*filter(None, remarks), _members(summary, summary.members)]


def making(summary: CommitteeSummary) -> list[Remark]:
    trained = counted(summary.trainings, "model")
    return [
        *table_changes(summary.left_out_columns, summary.dropped_rows),
        work(trained, summary.seconds, summary.workers, summary.coordinator_trained),
    ]


def print_committee(summary: CommitteeSummary, folder: Path | None) -> None:
    head, rows = estimate_table(summary)
    width = max(len(figure) for row in [head, *rows] for figure in row[2:])
    table = [
        Remark(name, "  ".join([*(figure.ljust(width) for figure in figures), meaning]))
        for name, meaning, *figures in [head, *rows]
    ]
    files = [Remark("Report", f"{folder / 'report.html'}, beside summary.json")] if folder else []
    if folder and summary.finished and summary.members:
        files.append(Remark("Predict", command_line(["predict", str(folder), "NEW.csv"])))
    print_remarks(headline(summary), [*findings(summary), GAP, *table, GAP, *making(summary), *files])


def dry_run_facts(job: CommitteeJob, seconds: float) -> dict[str, Any]:
    summary = job.conclude(job.new_store()).summary
    planned = {"members": summary.models[summary.method.replace("-", "_")], "trainings": summary.pending}
    return vars(summary) | planned | {"estimated_seconds": seconds}


def print_dry_run(job: CommitteeJob, seconds: float, threads: int) -> None:
    summary = job.conclude(job.new_store()).summary
    remarks = [
        *dry_run_opening(summary.target, summary.classes, summary.inputs),
        _members(summary, summary.models[summary.method.replace("-", "_")]),
        Remark("Baseline", f"{summary.baseline}, with {summary.loss} {number(summary.baseline_error)}"),
        *dry_run_closing(summary.left_out_columns, summary.dropped_rows, summary.giveaways, seconds, threads),
    ]
    opening = (
        f"Dry run: the committee would take {counted(summary.pending, 'training')}. Nothing was written."
    )
    print_remarks(opening, remarks)


def _unfinished(summary: CommitteeSummary) -> Remark | None:
    if summary.finished:
        return None
    text = f"{counted(summary.pending, 'training')} to go. Run the same command again to finish."
    return Remark("Unfinished", text, warns=True)


def _skill(summary: CommitteeSummary) -> Remark | None:
    skill, error = summary.skill, summary.estimates["committee"]
    if skill is None or error is None:
        return None
    errors = "{} {} against {}".format(summary.loss, *distinct_numbers(error, skill.rival_error))
    if skill.verdict == "better":
        return Remark("Baseline", f"The committee beats {skill.rival}: {errors}.")
    text = f"The committee is no better than {skill.rival}: {errors}."
    if skill.verdict == "within chance":
        text += f" With {counted(summary.resampled, summary.resampled_unit)}, such a gap could be chance."
    return Remark("Baseline", text, warns=True)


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
    unit, drawn = summary.resampled_unit, summary.models["bootstrap"]
    pool = counted(summary.resampled, unit) + ("" if unit == "row" else f" ({count(summary.rows)} rows)")
    how = "bootstrap resamples" if summary.method == "bootstrap" else "cross-validation folds"
    learner = shortened(summary.learner)
    text = f"{count(members)} of {learner}, from {how} of {pool}, fused by {FUSED_BY[summary.fuser]}."
    if summary.method == "bootstrap" and drawn > summary.members_asked:
        text += f" It took {drawn} resamples, not {summary.members_asked}, to leave every {unit} out of one."
    return Remark("Members", text)
