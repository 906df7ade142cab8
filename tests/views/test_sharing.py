import shlex
import subprocess

import click
import pytest

from fullrobin.cli import committee, compare, papers, run
from fullrobin.views.sharing import FLAGS, shared_command, without_folders

pytestmark = pytest.mark.usefixtures("posix_quoting")


@pytest.fixture
def posix_quoting(monkeypatch):
    monkeypatch.setattr("fullrobin.views.sharing.command_line", shlex.join)


@pytest.mark.parametrize(
    ("join", "folder"),
    [
        (shlex.join, "/home/o'neil/my trial/"),
        (shlex.join, "../x/"),
        (subprocess.list2cmdline, "C:\\Users\\o'neil\\my trial\\"),
    ],
)
def test_a_command_loses_its_folders_and_machines_and_nothing_else(join, folder):
    kept = ["--target", 'a/b "c"', "--date-format", "%d/%m/%Y", "--missing", "-9"]
    local = ["--out", f"{folder}out", f"--key={folder}key", "--json", "--workers", f"@{folder}hosts"]
    typed = ["fullrobin", "run", "--changes", f"{folder}a b.csv", *local, f"--test-file={folder}t.csv", *kept]
    assert shlex.split(shared_command(join(typed))) == [
        "run",
        "--changes",
        "a b.csv",
        "--test-file",
        "t.csv",
        *kept,
    ]


def test_the_flags_are_those_of_the_commands():
    commands = (run.run, compare.compare, committee.committee, papers.paper, papers.study)
    options = [each for command in commands for each in command.params if isinstance(each, click.Option)]
    assert {name for each in options if each.is_flag for name in each.opts} == FLAGS


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("No such file: '/home/a b/w.pt'", "No such file: 'w.pt'"),
        ("weights=/home/a/w.pt", "weights=w.pt"),
        ("in C:\\Users\\a\\m.py, line 3", "in m.py, line 3"),
        ("mg/dl, 1/2/2020 and a / b", "mg/dl, 1/2/2020 and a / b"),
    ],
)
def test_a_message_loses_its_folders(text, shown):
    assert without_folders(text) == shown
