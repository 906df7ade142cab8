"""What the commands do alike with a job: carry it out or time it, show its findings, and exit."""

import errno
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fullrobin.cli import options
from fullrobin.common.config import BackendConfig
from fullrobin.common.errors import FullrobinError, InputError
from fullrobin.common.text import command_line, printable

if TYPE_CHECKING:
    from fullrobin.coordinator.engine.lifecycle import BaseJob

BAD_INPUT = 2
SOME_FAILED = 3
INTERRUPTED = 130
_READ_ONLY = (errno.EACCES, errno.EPERM, errno.EROFS)


def complain(message: str) -> None:
    click.echo("\n".join(map(printable, message.split("\n"))), err=True)


def execute(job: "BaseJob[Any]", name: Path, given: dict[str, Any]) -> int:
    """The exit status. The default folder is called after `name`."""
    from fullrobin.coordinator.engine.folder import default_folder
    from fullrobin.coordinator.engine.lifecycle import carry_out
    from fullrobin.presentation import presentation_of
    from fullrobin.views.live.choice import make_watcher

    backend, presentation = options.filled(BackendConfig, given), presentation_of(job.kind)
    if given.get("dry_run"):
        job.check(backend)
        seconds, threads = job.estimate(backend, complain)
        if given["as_json"]:
            _print_json(presentation.dry_run_facts(job, seconds))
        else:
            presentation.print_dry_run(job, seconds, threads)
        return 0
    folder = given["out"] or default_folder(name, job.identity)
    try:
        findings = carry_out(job, backend, make_watcher(), folder, presentation.write)
    except KeyboardInterrupt:
        report = command_line(["report", str(folder)])
        complain(f"Interrupted. The same command resumes, and `{report}` shows the answer so far.")
        return INTERRUPTED
    return _show(job.kind, findings, folder, given["as_json"])


@click.command()
@click.argument("folder", metavar="DIR", type=options.PATH)
@click.option(
    "--tolerance",
    metavar="Q",
    help="Count the subsets that pass at another tolerance: 0.03, 3%, 0.9x or baseline.",
)
@options.json_option
def report(folder: Path, tolerance: str | None, as_json: bool) -> int:
    """Write a stored run's summary and report again. It need not be finished, and nothing is trained."""
    from fullrobin.coordinator.engine.store import Store
    from fullrobin.presentation import presentation_of

    store = Store.read(folder)
    if tolerance is not None and store.kind != "run":
        if store.kind == "compare":
            raise InputError(
                f"{folder} holds a comparison. Give --tolerance one of the models' folders in it."
            )
        raise InputError(f"{folder} holds a {store.kind}, which has no tolerance.")
    presentation = presentation_of(store.kind)
    findings = presentation.conclude(store, *(() if tolerance is None else (tolerance, command_line())))
    try:
        presentation.write(findings, folder)
    except FullrobinError as error:
        if not isinstance(error.__cause__, OSError) or error.__cause__.errno not in _READ_ONLY:
            raise
        complain(f"{folder} is read-only, so its files are left as they are.")
        return _show(store.kind, findings, None, as_json)
    return _show(store.kind, findings, folder, as_json)


def _show(kind: str, findings: Any, folder: Path | None, as_json: bool) -> int:
    from fullrobin.presentation import presentation_of

    summary = getattr(findings, "summary", findings)
    if as_json:
        _print_json(summary)
    else:
        presentation_of(kind).print(summary, folder)
    return SOME_FAILED if getattr(summary, "failures", None) else 0


def _print_json(facts: object) -> None:
    from fullrobin.views.outputs import summary_json

    click.echo(summary_json(facts).encode(), nl=False)
