"""The manual's examples run and print what it shows, its links lead somewhere, and it names every option.

A page's Python blocks run as one script, and then its `sh` blocks in order. A `text` block straight after
an `sh` block is that block's output, where "..." stands for anything. A block that starts with "# name.py" is
saved as that file, and one that starts with "# Needs ..." cannot be run here.
"""

import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import click
import pytest

from fullrobin.cli import COMMANDS, cli

from support.workers import unused_address

ROOT = Path(__file__).parents[2]
PAGES = {
    path: path.read_text(encoding="utf-8")
    for path in sorted([ROOT / "README.md", ROOT / "CHANGELOG.md", *ROOT.glob("docs/*.md")])
}
BLOCKS = {path: re.findall(r"(?ms)^```(\w*)\n(.*?)^```", text) for path, text in PAGES.items()}
NEEDS = re.compile(r"# Needs (other machines|Docker|root|a clone of this repository|the S&P 500's prices)")
INSTALL = "python3 -m venv .venv && .venv/bin/pip install . && .venv/bin/"
TESTS = 'python3 -m venv .venv && .venv/bin/pip install -e ".[test]" && .venv/bin/pytest\n'


def blocks(page, kind):
    return [text for its_kind, text in BLOCKS[page] if its_kind == kind]


def commands(page):
    """Each script that can be run here, with the output that is shown. `.ci/run` runs the README's tests."""
    following = [text if kind == "text" else "" for kind, text in [*BLOCKS[page][1:], ("", "")]]
    return [
        (text.removeprefix(INSTALL), shown)
        for (kind, text), shown in zip(BLOCKS[page], following, strict=False)
        if kind == "sh" and not NEEDS.match(text) and text != TESTS
    ]


def extras(page):
    """Those that a page tells its reader to install."""
    return sorted(map("".join, re.findall(r"`(\w+)` extra|extra `(\w+)`", PAGES[page])))


def run_python(page, python, folder, env=None):
    for _, block in BLOCKS[page]:
        if named := re.match(r"# (\w+\.(py|R))\n", block):
            (folder / named[1]).write_text(block, encoding="utf-8")
    script = "\n".join(blocks(page, "python"))
    done = subprocess.run([python, "-c", script], cwd=folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def run_shell(script, folder, env):
    """Its stdout. Any workers that it leaves are stopped."""
    for port in ("7421", "7422"):
        script = script.replace(port, unused_address().partition(":")[2])
    with (folder.parent / "stdout").open("w+", encoding="utf-8") as stdout:
        shell = subprocess.Popen(["sh", "-ec", script], cwd=folder, env=env, stdout=stdout, process_group=0)
        try:
            assert shell.wait(300) == 0, script
        finally:
            with suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGTERM)
        stdout.seek(0)
        return stdout.read()


@pytest.fixture(scope="module")
def install(tmp_path_factory):
    """Installs the wheel, with some extras, in a new environment. Gives that one's folder of programs."""
    folder = tmp_path_factory.mktemp("install")
    for name in ("src", "common", "coordinator", "worker"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("*.egg-info"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, folder)
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--no-isolation", folder], check=True)
    subprocess.run([sys.executable, "-m", "venv", folder / "venv"], check=True)
    (wheel,), programs = (folder / "dist").iterdir(), folder / "venv/bin"

    def with_extras(names):
        wanted = f"{wheel}[{','.join(names)}]" if names else wheel
        subprocess.run([programs / "pip", "install", "--quiet", "--no-compile", wanted], check=True)
        return programs

    return with_extras


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=lambda p: p.name)
def test_python_examples_run(page, tmp_path):
    run_python(page, sys.executable, tmp_path)


# The pages that name no extra come first, so that they run without any.
EXAMPLES = sorted((page for page in PAGES if commands(page) or blocks(page, "python")), key=extras)


@pytest.mark.slow
@pytest.mark.parametrize("page", EXAMPLES, ids=lambda page: page.name)
def test_examples_run_from_a_fresh_install_and_print_what_is_shown(page, install, tmp_path):
    programs, folder = install(extras(page)), tmp_path / "empty"
    folder.mkdir()
    env = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "FULLROBIN"))}
    env |= {"PATH": f"{programs}:{os.defpath}", "XDG_CONFIG_HOME": tmp_path, "XDG_STATE_HOME": tmp_path}
    run_python(page, programs / "python", folder, env)
    for script, shown in commands(page):
        printed = " ".join(run_shell(script, folder, env).split())
        for part in (" ".join(part.split()) for part in shown.split("...")):
            assert part in printed
            printed = printed.partition(part)[2] if part else printed


def test_commands_that_cannot_be_run_here_are_at_least_well_formed():
    scripts = [text for page in PAGES for text in blocks(page, "sh") if NEEDS.match(text)]
    lines = re.findall(r"(?m)^(?:fullrobin|docker compose run .* coordinator) (.*)", "".join(scripts))
    assert len(lines) > 5
    for line in lines:
        command, words = cli, shlex.split(line, comments=True)
        while isinstance(command, click.Group):
            command = command.get_command(click.Context(command), words.pop(0))
        command.make_context("fullrobin", words)


def test_no_command_hides_in_a_block_that_is_not_run():
    others = [text for page in PAGES for kind, text in BLOCKS[page] if kind != "sh"]
    assert [text for text in others if re.search(rf"(?m)^fullrobin ({'|'.join(COMMANDS)})\b", text)] == []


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
    manual = " ".join(text for path, text in PAGES.items() if path.name != "CHANGELOG.md")
    every = [cli.get_command(click.Context(cli), name) for name in COMMANDS]
    options = {
        name
        for command in every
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
