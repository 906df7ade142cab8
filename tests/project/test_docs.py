"""The manual's examples run, its links lead somewhere, and it names every option."""

import re
import subprocess
import sys
from pathlib import Path

import click
import pytest

from fullrobin.cli import COMMANDS, cli

ROOT = Path(__file__).parents[2]
PAGES = {
    path: path.read_text(encoding="utf-8") for path in sorted([ROOT / "README.md", *ROOT.glob("docs/*.md")])
}
EXAMPLES = {path.name: re.findall(r"```python\n(.*?)```", text, re.DOTALL) for path, text in PAGES.items()}


@pytest.mark.parametrize("page", [page for page, blocks in EXAMPLES.items() if blocks])
def test_python_examples_run(page, tmp_path):
    done = subprocess.run(
        [sys.executable, "-c", "\n".join(EXAMPLES[page])], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


def test_links_lead_to_files_and_headings():
    for path, text in PAGES.items():
        for target, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
            linked = (path.parent / target).resolve() if target else path
            assert linked.exists(), f"{path.name} links to {target}"
            if heading:
                titles = re.findall(r"^#+ (.*)", PAGES[linked], re.MULTILINE)
                assert heading in [
                    re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles
                ]


def test_every_option_is_documented():
    manual = " ".join(PAGES.values())
    commands = [cli.get_command(click.Context(cli), name) for name in COMMANDS]
    options = {
        name
        for command in commands
        for option in command.params
        for name in option.opts
        if name.startswith("--")
    }
    assert {name for name in options if not re.search(rf"{name}(?![\w-])", manual)} == set()


@pytest.mark.parametrize("page", ["docs/architecture.md", "CONTRIBUTING.md"])
def test_the_paths_that_contributors_are_sent_to_exist(page):
    text = (ROOT / page).read_text(encoding="utf-8")
    paths = re.findall(r"`((?:src|common|coordinator|worker|tests)/[\w./]*)`", text)
    assert len(paths) > 10 and [path for path in paths if not (ROOT / path).exists()] == []
