"""For each kind of job, how its store becomes findings, and those become files and text.

A kind's modules are imported only when it is asked for, since a short run's time is mostly imports.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fullrobin.common.errors import InputError
from fullrobin.views.outputs import write_report


@dataclass(frozen=True)
class Presentation:
    conclude: Callable[..., Any]
    """From a store alone."""
    write: Callable[[Any, Path], None]
    print: Callable[[Any, Path | None], None]
    """Takes the summary, and the folder if the files were written."""
    dry_run_facts: Callable[[Any, float], dict[str, Any]] = NotImplemented
    print_dry_run: Callable[[Any, float, int], None] = NotImplemented
    """Both take the job and its estimated seconds. Only commands with `--dry-run` have them."""


def presentation_of(kind: str) -> Presentation:
    if kind not in _KINDS:
        raise InputError(f"That folder holds a {kind}, from a later fullrobin. Upgrade to open it.")
    return _KINDS[kind]()


def _round_robin() -> Presentation:
    from fullrobin.coordinator.roundrobin.findings.conclude import conclude
    from fullrobin.views.outputs import write_outputs
    from fullrobin.views.text.roundrobin import dry_run_facts, print_dry_run, print_summary

    return Presentation(conclude, write_outputs, print_summary, dry_run_facts, print_dry_run)


def _comparison() -> Presentation:
    from fullrobin.coordinator.compare.summary import Compared, conclude
    from fullrobin.coordinator.engine.store import Store
    from fullrobin.views.outputs import write_comparison
    from fullrobin.views.text.comparison import dry_run_facts, print_comparison, print_dry_run

    def write(compared: Compared, folder: Path) -> None:
        write_comparison(compared, folder)
        # Its page links to the models' own, which would go on showing what is withheld.
        for model in compared.summary.models if compared.summary.withheld else ():
            with suppress(InputError):
                run, place = _round_robin(), folder / Path(model.folder).name
                if place != folder:
                    run.write(run.conclude(Store.read(place)), place)

    return Presentation(conclude, write, print_comparison, dry_run_facts, print_dry_run)


def _judgement() -> Presentation:
    from fullrobin.coordinator.judge.summary import conclude
    from fullrobin.views.outputs import write_judgement
    from fullrobin.views.text.judgement import dry_run_facts, print_dry_run, print_judgement

    return Presentation(conclude, write_judgement, print_judgement, dry_run_facts, print_dry_run)


def _committee() -> Presentation:
    from fullrobin.coordinator.committee.summary import Committee, conclude
    from fullrobin.coordinator.engine.folder import replacing
    from fullrobin.views.csv_files import write_held_out
    from fullrobin.views.html.committee import committee_html
    from fullrobin.views.text.committee import dry_run_facts, print_committee, print_dry_run

    def write(committee: Committee, folder: Path) -> None:
        if held_out := committee.held_out:
            with replacing(folder / "predictions.csv") as file:
                write_held_out(file, held_out, committee.summary.classes)
        write_report(folder, committee.summary, committee_html(committee))

    return Presentation(conclude, write, print_committee, dry_run_facts, print_dry_run)


def _study() -> Presentation:
    from fullrobin.papers.committee_study import StudySummary, summarise_study
    from fullrobin.papers.committee_study_report import print_study, study_html

    def write(summary: StudySummary, folder: Path) -> None:
        write_report(folder, summary, study_html(summary))

    return Presentation(summarise_study, write, print_study)


_KINDS = {
    "run": _round_robin,
    "compare": _comparison,
    "judge": _judgement,
    "committee": _committee,
    "study": _study,
}
