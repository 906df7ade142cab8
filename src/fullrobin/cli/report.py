"""`fullrobin report`: the outputs again, from a store."""

from pathlib import Path

import click

from fullrobin.cli.options import PATH, json_option
from fullrobin.cli.run import present
from fullrobin.common.errors import InputError


@click.command()
@click.argument("folder", metavar="DIR", type=PATH)
@click.option("--tolerance", metavar="Q", help="Ask again at this tolerance: 0.03, 3% or baseline.")
@json_option
def report(folder: Path, tolerance: str | None, as_json: bool) -> int:
    """Rewrite a stored run's outputs. It need not be finished, and nothing is trained."""
    from fullrobin.cli.committee import report_committee
    from fullrobin.cli.study import report_study
    from fullrobin.coordinator.engine.store import Store
    from fullrobin.coordinator.roundrobin.findings.conclude import conclude

    with Store.existing(folder) as store:
        if store.kind == "run":
            return present(conclude(store, tolerance), folder, as_json)
        if tolerance is not None:
            raise InputError(f"{folder} holds a {store.kind}, which has no tolerance.")
        return {"committee": report_committee, "study": report_study}[store.kind](store, folder, as_json)
