"""Commands, names and messages as a page gives them. Pages are passed on, so they show nobody's folders."""

import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import PureWindowsPath

from fullrobin.common.config import GUESSING_SEARCHES
from fullrobin.common.text import command_line
from fullrobin.coordinator.compare.summary import ComparisonSummary
from fullrobin.coordinator.roundrobin.findings.summary import Summary

FLAGS = {"--changes", "--dry-run", "--independent-rows", "--json", "--levels", "--no-header"}
"""The options that take no value."""
LOCAL = {"--dask", "--json", "--key", "--out", "--threads", "--workers"}
"""They say where the work was done and kept, and change no result."""
_FOLDERS = re.compile(
    r"""(?<=['"])(?:~?/|[A-Za-z]:\\)[^'"]*[/\\]|(?:(?<![^\s=(,\[])|(?<=cmd:))(?:~?/|[A-Za-z]:\\)[^\s'",]*[/\\]"""
)
UNQUOTED = "see summary.json, since a learner's message can quote the data."
"""What a page has in place of the reason why a training failed."""


def without_folders(text: str) -> str:
    """Each full path in it is cut to the file's name. Only a quoted one can hold spaces."""
    return _FOLDERS.sub("", text)


def shared_command(line: str) -> str:
    """To be run by anyone, in the folder that has the table."""
    return command_line(list(_shared_words(line, LOCAL)))


def reproducing(summary: Summary, asked_again: bool) -> list[str]:
    """The commands that give these very findings."""
    if (command := summary.run_command) is None:
        return []
    if not asked_again:
        return [shared_command(command)]
    typed = summary.tolerance if summary.tolerance_multiple is None else f"{summary.tolerance_multiple}x"
    tolerance = ["--tolerance", "baseline" if summary.tolerance_is_baseline else str(typed)]
    words = list(_shared_words(command, LOCAL))
    is_single = words[0] in ("run", "demo")
    if is_single and summary.search not in GUESSING_SEARCHES:
        return [command_line([*_shared_words(command, LOCAL | {"--tolerance"}), *tolerance])]
    # At another tolerance, a search that guesses would train other subsets.
    folder = "results" if is_single else "results/FOLDER"
    return [command_line([*words, "--out", "results"]), command_line(["report", folder, *tolerance])]


def shared_comparison(summary: ComparisonSummary) -> ComparisonSummary:
    """A model's name has its settings, and so perhaps a path. The folder of such a model is left unsaid."""
    given = [*(model.name for model in summary.models), *summary.tried_earlier]
    names: dict[str, str] = {}
    for number, name in enumerate(dict.fromkeys(given), 1):
        short = without_folders(name)
        names[name] = f"{short} ({number})" if short in names.values() else short
    selection = summary.selection
    return replace(
        summary,
        models=[
            each if names[each.name] == each.name else replace(each, name=names[each.name], folder="")
            for each in summary.models
        ],
        selection=selection and replace(selection, chosen=[names[name] for name in selection.chosen]),
        best=summary.best and names[summary.best],
        tied_with_best=[names[name] for name in summary.tied_with_best],
        behind_in_every_group=[names[name] for name in summary.behind_in_every_group],
        tried_earlier=[names[name] for name in summary.tried_earlier],
        pairs=[replace(each, a=names[each.a], b=names[each.b]) for each in summary.pairs],
        input_values=[
            replace(each, model=names[each.model], without=names.get(each.without or ""))
            for each in summary.input_values
        ],
        failures=[replace(each, model=names[each.model], reason=UNQUOTED) for each in summary.failures],
    )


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
            if option in ("--test-file", "--depends"):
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
