"""Commands and messages as a page gives them. Pages are passed on, so they show nobody's folders."""

import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from pathlib import PureWindowsPath

from fullrobin.common.config import GUESSING_SEARCHES
from fullrobin.common.text import command_line
from fullrobin.coordinator.roundrobin.findings.summary import Summary

FLAGS = {"--changes", "--dry-run", "--independent-rows", "--json", "--levels", "--no-header"}
"""The options that take no value."""
LOCAL = {"--dask", "--json", "--key", "--out", "--threads", "--workers"}
"""They say where the work was done and kept, and change no result."""
_FOLDERS = re.compile(
    r"""(?<=['"])(?:~?/|[A-Za-z]:\\)[^'"]*[/\\]|(?<![^\s=(,\[])(?:~?/|[A-Za-z]:\\)[^\s'",]*[/\\]"""
)


def without_folders(text: str) -> str:
    """Each full path in it is cut to the file's name. Only a quoted one can hold spaces."""
    return _FOLDERS.sub("", text)


def shared_command(line: str) -> str:
    """To be run by anyone, in the folder that has the table."""
    return command_line(list(_shared_words(line, LOCAL)))


def reproducing(summary: Summary, asked_again: bool) -> list[str]:
    """The commands that give these very findings."""
    if summary.command is None:
        return []
    if not asked_again:
        return [shared_command(summary.command)]
    tolerance = ["--tolerance", "baseline" if summary.tolerance_is_baseline else str(summary.tolerance)]
    words = list(_shared_words(summary.command, LOCAL))
    is_single = words[0] in ("run", "demo")
    if is_single and summary.search not in GUESSING_SEARCHES:
        return [command_line([*_shared_words(summary.command, LOCAL | {"--tolerance"}), *tolerance])]
    # At another tolerance, a search that guesses would train other subsets.
    folder = "results" if is_single else "results/FOLDER"
    return [command_line([*words, "--out", "results"]), command_line(["report", folder, *tolerance])]


def _shared_words(line: str, dropped: set[str]) -> Iterator[str]:
    words = iter(_split(line)[1:])
    for word in words:
        if not word.startswith("--"):
            yield PureWindowsPath(word).name  # That takes either slash.
        elif word in FLAGS | {"--"}:
            yield from {word} - dropped
        else:
            option, equals, value = word.partition("=")
            value = value if equals else next(words, "")
            if option == "--test-file":
                value = PureWindowsPath(value).name
            elif option in ("--learner", "--model", "--param"):
                value = without_folders(value)
            if option not in dropped:
                yield from (option, value)


def _split(line: str) -> list[str]:
    """It was quoted for the system that made the run, which need not be this one."""
    with suppress(ValueError):
        if shlex.join(words := shlex.split(line)) == line:
            return words
    words = re.findall(r'(?:"(?:\\"|[^"])*"|\\"|\S)+', line)
    return [re.sub(r'(?<!\\)"', "", word).replace('\\"', '"') for word in words]
