"""The verdict on predictions that were made elsewhere, in sentences."""

from pathlib import Path
from typing import Any

from fullrobin.coordinator.judge.job import JudgeJob
from fullrobin.coordinator.judge.summary import JudgementSummary
from fullrobin.views.text import ranking
from fullrobin.views.text.groups import groups_words
from fullrobin.views.text.summary import Remark, print_remarks, remarks_text, table_changes, table_record
from fullrobin.views.text.verdict import Opening, Subject, evidence, opening, warnings, wins
from fullrobin.views.wording import counted, named, shortened


def judgement_text(summary: JudgementSummary) -> str:
    return remarks_text(str(opening_of(summary)), findings(summary), _table(summary))


def print_judgement(summary: JudgementSummary, folder: Path | None) -> None:
    files = [Remark("Report", f"{folder / 'report.html'}, beside summary.json")] if folder else []
    print_remarks(str(opening_of(summary)), findings(summary) + files, _table(summary))


def opening_of(summary: JudgementSummary) -> Opening:
    return opening(summary.verdict, Subject(summary, model_words(summary), _how(summary)))


def model_words(summary: JudgementSummary) -> str:
    name = summary.models[0].name
    if summary.selection:
        return ranking.chosen_words(summary)
    return "the model" if name in ("prediction", "the model") or ", " in name else shortened(name)


def _how(summary: JudgementSummary) -> str:
    rows = counted(summary.rows, "row")
    if summary.scope == "new groups":
        return f"{rows} in {groups_words(summary, len(summary.tested_groups))}"
    return rows if summary.scope == "later periods" else f"the {rows} given"


def tested_words(summary: JudgementSummary) -> str:
    return _how(summary) if summary.scope == "these test rows" else f"{summary.scope} ({_how(summary)})"


def held_out_words(summary: JudgementSummary) -> str:
    """What each prediction must have been made without."""
    unseen = {"new groups": "any row of its group", "later periods": "its row, or any later one"}
    return unseen.get(summary.scope, "its row, or any other row of the same subject")


def findings(summary: JudgementSummary) -> list[Remark]:
    trust = (
        "fullrobin cannot see how these predictions were made. The verdict holds only if each came from a "
    )
    trust += f"model that was neither trained nor tuned on {held_out_words(summary)}."
    if summary.scope == "later periods" and summary.horizon is None and not summary.baseline_column:
        trust += " No earlier value was tried as a guess: if these are forecasts of a series, give --time."
    elif summary.horizon and "no prediction" not in summary.dropped_rows:
        trust += (
            " If the series has seasons, add its earlier rows with blank predictions, so that they are tried."
        )
    how = "Each group got the model that did best on the others" if len(summary.tested_groups) > 1 else ""
    remarks = [
        *warnings(summary, summary.verdict),
        Remark("Held out?", trust),
        ranking.best(summary) if summary.selection else None,
        ranking.choosing(summary, how or "Each part of the rows got the model that did best on the rest"),
        wins(summary, summary.verdict, summary.by_group),
        *evidence(summary, summary.verdict, summary.by_series),
        *table_changes(summary),
    ]
    return list(filter(None, remarks))


def dry_run_facts(job: JudgeJob, _seconds: float) -> dict[str, Any]:
    return vars(job.summary)


def print_dry_run(job: JudgeJob, _seconds: float, _threads: int) -> None:
    summary = job.summary
    remarks = [
        Remark("Judged", f"{named([model.name for model in summary.models])}, on {tested_words(summary)}"),
        Remark("Baseline", summary.baseline),
        *table_record(summary.decisions, summary.left_out_columns, summary.dropped_rows, summary.leaks),
    ]
    print_remarks("Dry run: nothing was written.", remarks)


def _table(summary: JudgementSummary) -> list[str]:
    return ranking.table(summary) if summary.selection else []
