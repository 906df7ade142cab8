"""The files that are derived from a round robin's store."""

from pathlib import Path

import msgspec

from fullrobin.coordinator.findings.conclude import Findings
from fullrobin.coordinator.folder import replacing
from fullrobin.views.report import report_html
from fullrobin.views.subsets_csv import write_subsets


def summary_json(summary: object) -> str:
    return msgspec.json.format(msgspec.json.encode(summary), indent=1).decode() + "\n"


def write_outputs(findings: Findings, folder: Path) -> None:
    summary, subsets = findings.summary, findings.subsets
    with replacing(folder / "subsets.csv") as file:
        write_subsets(file, subsets, summary.groups)
    with replacing(folder / "summary.json") as file:
        file.write(summary_json(summary))
    with replacing(folder / "report.html") as file:
        file.write(report_html(summary, subsets))
