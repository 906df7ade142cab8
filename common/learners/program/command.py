"""`cmd:PROGRAM ARGS` as words. No shell ever sees them."""

import shlex
from collections.abc import Iterable
from contextlib import suppress

from fullrobin.common.errors import InputError

PREFIX = "cmd:"
LONGEST = 1000


def is_command(name: str) -> bool:
    return name.startswith(PREFIX)


def words_of(name: str) -> list[str]:
    """Quotes keep spaces in a word. A backslash is an ordinary character, as in a path on Windows."""
    reader = shlex.shlex(name.removeprefix(PREFIX), posix=True)
    reader.whitespace_split, reader.commenters, reader.escape = True, "", ""
    try:
        words = list(reader)
    except ValueError as error:
        raise InputError(f"The command {name[:100]!r} lacks a closing quote.") from error
    if not words or not words[0] or "\0" in name:
        raise InputError('cmd: takes a program and its arguments, as in "cmd:Rscript fit.R".')
    if len(name) > LONGEST:
        raise InputError(f"A command has at most {LONGEST:,} characters. Put the rest in a script.")
    return words


def is_among(name: str, allowed: Iterable[str]) -> bool:
    """Word for word, since one more argument can make a program do anything."""
    with suppress(InputError):
        return words_of(name) in [words_of(each) for each in allowed if is_command(each)]
    return False


def paths_in(name: str) -> list[str]:
    """What may be files: each word, and the value in one such as `--config=model.yml`."""
    return [path for word in words_of(name) for path in (word, word.partition("=")[2]) if path]
