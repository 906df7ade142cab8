"""The short, plain summary that ends a round robin."""

from pathlib import Path

from fullrobin.coordinator.roundrobin.findings.summary import Summary
from fullrobin.views.answer import findings, headline, pass_rule, table_changes
from fullrobin.views.circumstances import work
from fullrobin.views.remarks import Remark, print_remarks, remarks_text
from fullrobin.views.wording import counted


def summary_text(summary: Summary) -> str:
    return remarks_text(headline(summary), _remarks(summary))


def print_summary(summary: Summary, folder: Path | None) -> None:
    files = (
        [Remark("Report", f"{folder / 'report.html'}, beside subsets.csv and summary.json")] if folder else []
    )
    print_remarks(headline(summary), [*_remarks(summary), *files])


def _remarks(summary: Summary) -> list[Remark]:
    trained = counted(summary.trainings, "subset")
    return [
        Remark("Passing", pass_rule(summary)),
        *findings(summary),
        *table_changes(summary),
        work(trained, summary.seconds, summary.workers, summary.coordinator_trained),
    ]
