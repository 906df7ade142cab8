"""The files that are derived from a store."""

from pathlib import Path

import msgspec

from fullrobin.coordinator.compare.summary import Compared
from fullrobin.coordinator.engine.folder import replacing
from fullrobin.coordinator.judge.summary import Judged
from fullrobin.coordinator.roundrobin.findings.conclude import Findings
from fullrobin.views.csv_files import write_held_out, write_subsets
from fullrobin.views.html.comparison import comparison_html
from fullrobin.views.html.judgement import judgement_html
from fullrobin.views.html.roundrobin import report_html


def summary_json(summary: object) -> str:
    return msgspec.json.format(msgspec.json.encode(summary), indent=1).decode() + "\n"


def write_report(folder: Path, summary: object, html: str) -> None:
    for name, text in {"summary.json": summary_json(summary), "report.html": html}.items():
        with replacing(folder / name) as file:
            file.write(text)


def write_outputs(findings: Findings, folder: Path) -> None:
    summary, subsets = findings.summary, findings.subsets
    with replacing(folder / "subsets.csv") as file:
        write_subsets(file, subsets, summary.groups)
    if findings.held_out is not None:
        with replacing(folder / "predictions.csv") as file:
            write_held_out(file, findings.held_out, summary.classes)
    write_report(folder, summary, report_html(findings))


def write_comparison(compared: Compared, folder: Path) -> None:
    if compared.held_out is not None:
        with replacing(folder / "predictions.csv") as file:
            write_held_out(file, compared.held_out, compared.summary.classes)
    write_report(folder, compared.summary, comparison_html(compared.summary))


def write_judgement(judged: Judged, folder: Path) -> None:
    write_report(folder, judged.summary, judgement_html(judged.summary))
