"""Problems from files."""

from pathlib import Path

from fullrobin.common.dataset import Problem
from fullrobin.tables.building import build_problem
from fullrobin.tables.columns import check_options
from fullrobin.tables.encoding import Encoding
from fullrobin.tables.files import read_file
from fullrobin.tables.options import Reading, Roles
from fullrobin.tables.table import Table


def round_robin_problem(path: Path | str, reading: Reading, roles: Roles) -> Problem:
    """Training groups, and test rows unless each subset is tested on the groups that it leaves out."""
    check_options(reading, roles, committee=False, test_source=roles.test_file is not None)
    paths = [path] if roles.test_file is None else [path, roles.test_file]
    table = Table([read_file(one, reading, [roles.target]) for one in paths], reading)
    return build_problem(table, roles, committee=False)[0]


def committee_problem(path: Path | str, reading: Reading, roles: Roles) -> tuple[Problem, Encoding]:
    """Groups to resample: single rows, the user's groups, or in a forecast blocks of time."""
    check_options(reading, roles, committee=True, test_source=roles.test_file is not None)
    return build_problem(Table([read_file(path, reading, [roles.target])], reading), roles, committee=True)
